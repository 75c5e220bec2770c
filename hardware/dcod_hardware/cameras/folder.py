"""A camera that has its own software, which saves each picture into a folder."""

import math
import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dcod_core.errors import InputError
from dcod_core.files.images import SUFFIXES, read_frame
from dcod_core.frame import Frame
from dcod_hardware.cameras.sensor import Sensor
from dcod_hardware.cameras.settings import FolderSettings
from dcod_hardware.protocols import CameraInfo, DeviceError, Exposure

_POLL_S = 0.1
_QUIET_S = 0.4  # a file that has not changed for this long is taken to be whole


class _Version(NamedTuple):
    """A program may save every picture under the same name."""

    modified_ns: int
    path: str
    size: int


class FolderSensor(Sensor):
    def __init__(self, settings: FolderSettings) -> None:
        super().__init__(settings)
        self._folder, self._wait_s = Path(settings.path), settings.wait_s
        self._shown: tuple[_Version, Frame | None] | None = None
        self._versions()
        self.info = CameraInfo(name=f"camera that saves into {self._folder}", shape=None)

    def set_exposure(self, exposure: Exposure) -> None:
        """The camera's own software does that."""

    def fresh_frame(self) -> Frame:
        """The first picture that is saved after this call."""
        known = self._versions()
        began_at = time.monotonic()
        # A file that was still being written at the call holds an earlier exposure.
        changed_at = {version.path: began_at for version in known}
        first_seen: dict[_Version, float] = {}
        problem = "take one with the camera's own software after pressing Capture."
        while not self.abandoned.wait(_POLL_S) and (now := time.monotonic()) < began_at + self._wait_s:
            for version in sorted(self._versions() - known):
                if now - changed_at.get(version.path, -math.inf) < _QUIET_S:
                    changed_at[version.path] = now
                    known.add(version)
                elif now - first_seen.setdefault(version, now) >= _QUIET_S:
                    try:
                        return _read(version)
                    except InputError as error:  # its writer may only be pausing
                        problem = str(error)
        raise DeviceError(f"No new picture arrived in {self._folder} within {self._wait_s:g} s: {problem}")

    def next_frame(self) -> Frame | None:
        self.abandoned.wait(_POLL_S)
        newest = max(self._versions(), default=None)
        if newest and (self._shown is None or self._shown[0] != newest):
            try:
                self._shown = newest, _read(newest)
            except InputError:  # half written, most likely
                self._shown = newest, self._shown and self._shown[1]
        return self._shown and self._shown[1]

    def patience_s(self, exposure: Exposure) -> float:
        return self._wait_s + 30

    def close(self) -> None:
        self._shown = None

    def _versions(self) -> set[_Version]:
        versions = set()
        try:
            with os.scandir(self._folder) as entries:
                for entry in entries:
                    if entry.name.lower().endswith(SUFFIXES) and not entry.name.startswith("."):
                        with suppress(FileNotFoundError):  # renamed meanwhile
                            status = entry.stat()
                            versions.add(_Version(status.st_mtime_ns, entry.path, status.st_size))
        except OSError as error:
            raise DeviceError(
                f"The watched folder {self._folder} cannot be read: {error.strerror}."
            ) from error
        return versions


def _read(version: _Version) -> Frame:
    return replace(read_frame(version.path), origin=None)
