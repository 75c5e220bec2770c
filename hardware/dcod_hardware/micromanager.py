"""Any camera and stage that Micro-Manager has an adapter for, through pymmcore-plus."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from dcod_core.frame import Frame
from dcod_hardware.cameras.sensor import Sensor
from dcod_hardware.cameras.settings import MicroManagerSettings
from dcod_hardware.protocols import CameraInfo, DeviceError, Exposure, Position

if TYPE_CHECKING:
    from pymmcore_plus import CMMCorePlus

_POLL_S = 0.01
_STALLED_S = 8.0
_CORE_ERRORS = (RuntimeError, OSError, ValueError)


def adapter_folder() -> str | None:
    # Beside a window, pymmcore-plus would otherwise look for qtpy and make Qt objects on this thread.
    os.environ.setdefault("PYMM_SIGNALS_BACKEND", "psygnal")
    try:
        from pymmcore_plus import find_micromanager
    except ImportError as error:
        raise DeviceError(
            "Micro-Manager needs pymmcore-plus: run pip install pymmcore-plus, then mmcore install."
        ) from error
    return find_micromanager()


@contextmanager
def loaded_core(configuration: str) -> Iterator["CMMCorePlus"]:
    folder = adapter_folder()
    from pymmcore_plus import CMMCorePlus

    core = CMMCorePlus(folder)
    try:
        with _explaining(f"could not load {configuration}"):
            core.loadSystemConfiguration(configuration)
        yield core
    finally:
        with suppress(*_CORE_ERRORS):
            core.unloadAllDevices()


@contextmanager
def _explaining(what: str) -> Iterator[None]:
    try:
        yield
    except _CORE_ERRORS as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise DeviceError(
            f"Micro-Manager {what} ({cause}): check its devices, then connect again."
        ) from error


class MicroManagerSensor(Sensor):
    def __init__(self, settings: MicroManagerSettings, core: "CMMCorePlus") -> None:
        super().__init__(settings)
        self._settings, self._core = settings, core
        label = core.getCameraDevice()
        if not label:
            raise DeviceError("The Micro-Manager configuration has no camera: add one with its wizard.")
        limits_ms = (0.001, 60_000.0)
        if core.hasProperty(label, "Exposure") and core.hasPropertyLimits(label, "Exposure"):
            lowest_ms = max(core.getPropertyLowerLimit(label, "Exposure"), limits_ms[0])
            limits_ms = lowest_ms, core.getPropertyUpperLimit(label, "Exposure")
        self.info = CameraInfo(
            name=f"Micro-Manager camera ({core.getDeviceName(label)})",
            shape=(core.getImageHeight(), core.getImageWidth()),
            exposure_range_ms=limits_ms,
        )

    def set_exposure(self, exposure: Exposure) -> None:
        with _explaining("could not set the exposure"):
            self._core.setExposure(exposure.time_ms)

    def fresh_frame(self) -> Frame:
        with _explaining("got no picture from the camera"):
            counts = self._core.snap()
            return Frame(
                counts=counts,
                black_level=self._settings.black_level,
                white_level=None if counts.dtype.kind == "f" else 2 ** self._core.getImageBitDepth() - 1,
                bayer=self._settings.bayer if counts.ndim == 2 else None,
                exposure_ms=self._core.getExposure(),
            )

    def close(self) -> None:
        """The rig unloads the core, which the stage shares."""


class MicroManagerStage:
    """The configuration's default XY stage and focus drive. An axis that it lacks stays at 0."""

    def __init__(self, core: "CMMCorePlus") -> None:
        self._core = core
        self._xy, self._z = core.getXYStageDevice(), core.getFocusDevice()
        if not (self._xy or self._z):
            raise DeviceError("The Micro-Manager configuration has no stage: add one with its wizard.")

    def position_um(self) -> Position:
        with _explaining("could not read the stage's position"):
            x, y = self._core.getXYPosition(self._xy) if self._xy else (0.0, 0.0)
            return x, y, self._core.getPosition(self._z) if self._z else 0.0

    def move_to(self, position: Position, stopped: threading.Event) -> None:
        here = self.position_um()
        moves_xy, moves_z = position[:2] != here[:2], position[2] != here[2]
        if (moves_xy and not self._xy) or (moves_z and not self._z):
            raise DeviceError("The Micro-Manager configuration has no drive for that axis.")
        labels: list[str] = [label for label, moves in ((self._xy, moves_xy), (self._z, moves_z)) if moves]
        try:
            with _explaining("could not move the stage"):
                if moves_xy:
                    self._core.setXYPosition(self._xy, *position[:2])
                if moves_z:
                    self._core.setPosition(self._z, position[2])
                self._wait_for(labels, stopped)
        except BaseException:
            self._halt(labels)
            raise

    def close(self) -> None:
        """The rig unloads the core, which the camera shares."""

    def _wait_for(self, labels: list[str], stopped: threading.Event) -> None:
        last, moved_at = self.position_um(), time.monotonic()
        while any(self._core.deviceBusy(label) for label in labels):
            if stopped.is_set():
                self._halt(labels)
            time.sleep(_POLL_S)
            if (now := self.position_um()) != last:
                last, moved_at = now, time.monotonic()
            elif time.monotonic() - moved_at > _STALLED_S:
                raise DeviceError("The stage says that it is busy but does not move: check that it is free.")

    def _halt(self, labels: list[str]) -> None:
        for label in labels:
            with suppress(*_CORE_ERRORS):  # many focus drives have no way to stop
                self._core.stop(label)
