"""An experiment: a plain folder of captures, backgrounds and results, each an OME-TIFF that describes itself.

Every method may be called from any thread, and several programs may have one experiment open.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from os import PathLike
from pathlib import Path

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from dcod_core.errors import DcodError, InputError
from dcod_core.files import atomic, thumbnails
from dcod_core.files.captures import Capture, choose_background, load_capture, store_capture
from dcod_core.files.frames import FramesRecord, Label, Membership, write_frames
from dcod_core.files.images import read_frame
from dcod_core.files.ome import FORMAT, check_format
from dcod_core.files.readers.base import explaining_damage
from dcod_core.files.results import RESULT_SUFFIX, write_result
from dcod_core.frame import Frame
from dcod_core.optics import Optics
from dcod_core.reconstruction import Reconstruction

MARKER = "experiment.json"
LOCK_WAIT_S = 60

_CAPTURES, _BACKGROUNDS, _RESULTS, _DELETED = "captures", "backgrounds", "results", "deleted"
_NUMBERED = re.compile(r"([0-9]{4}|[1-9][0-9]{4,8})(?:-([0-9]{1,9}))?\.ome\.tif")


def is_experiment(path: Path) -> bool:
    return (path / MARKER).is_file()


def find_capture(path: Path) -> tuple["Experiment", Capture] | None:
    """If the file is a capture in an experiment, that experiment and what it knows about it."""
    path = path.resolve()
    match = _NUMBERED.fullmatch(path.name)
    if not match or path.parent.name != _CAPTURES or not is_experiment(path.parent.parent):
        return None
    experiment = Experiment(path.parent.parent)
    return experiment, experiment.capture(int(match[1]))


class Experiment:
    """Captures are known by their numbers, which start at 1 and are never used twice."""

    def __init__(self, folder: str | PathLike[str], *, create: bool = False) -> None:
        """Open the experiment in `folder`. With `create`, start one if there is none."""
        self.folder = Path(folder).resolve()
        self.problems: dict[Path, str] = {}  # the files that a listing had to leave out, and why
        self._numbers: dict[str, int] = {}  # where the search for a free one starts
        self._is_swept = False
        marker = self.folder / MARKER
        if create and not is_experiment(self.folder):
            atomic.make_folder(self.folder)
            with suppress(atomic.ExistsError):
                atomic.write_bytes(marker, json.dumps({"format": FORMAT}).encode())
        if not is_experiment(self.folder):
            raise InputError(f"{folder} is not an experiment: there is no {MARKER} in it.")
        with explaining_damage(marker):
            check_format(json.loads(marker.read_bytes()).get("format"), self.folder)

    def add_capture(
        self,
        frame: Frame,
        optics: Optics,
        *,
        name: str = "",
        note: str = "",
        sequence: Membership | None = None,
    ) -> Capture:
        """Once this returns, the frame is on the disk. After a StorageError it can be saved elsewhere."""
        return self._add(_CAPTURES, frame, optics, Label(name=name, note=note, sequence=sequence))

    def add_background(self, frame: Frame, optics: Optics, *, only_for: Iterable[int] = ()) -> Capture:
        """With `only_for`, it belongs to the captures with those numbers and is never chosen for others."""
        return self._add(_BACKGROUNDS, frame, optics, Label(only_for=tuple(only_for)))

    def add_result(self, number: int, result: Reconstruction) -> Reconstruction:
        """Keep a result beside the capture's earlier ones. Returns it with its `origin` set."""
        with self._writing(_RESULTS):
            folders = (_RESULTS, f"{_DELETED}/{_RESULTS}")
            taken = [nth for part in folders for (_, nth), _ in self._list(part, number)]
            path = self.folder / _RESULTS / f"{number:04}-{max(taken, default=0) + 1}{RESULT_SUFFIX}"
            return write_result(result, path, moves_alone=False)

    def captures(self) -> list[Capture]:
        """Oldest first. No pixels are read."""
        return self._load_all(_CAPTURES)

    def backgrounds(self) -> list[Capture]:
        return self._load_all(_BACKGROUNDS)

    def capture(self, number: int) -> Capture:
        if not self.path(number).is_file():
            raise InputError(f"{self.folder} has no capture {number:04}: it may have been deleted.")
        return load_capture(self.path(number), self._index_path(_CAPTURES, number), number)

    def path(self, number: int) -> Path:
        return self._image_path(_CAPTURES, number)

    def frame(self, number: int) -> Frame:
        return read_frame(self.path(number))

    def background_path(self, capture: Capture) -> Path | None:
        """The background that suits the capture. One taken with other camera settings never does."""
        background = choose_background(capture, self.backgrounds())
        return self._image_path(_BACKGROUNDS, background.number) if background else None

    def background_for(self, frame: Frame, optics: Optics) -> Frame | None:
        """The background that suits a live frame, or one that came from `frame`."""
        stored = frame.origin and find_capture(Path(frame.origin.path))
        is_own = stored and stored[0].folder == self.folder
        live = Capture.of(0, frame.counts.shape, FramesRecord.of([frame], optics))
        path = self.background_path(stored[1] if stored and is_own else live)
        return read_frame(path) if path else None

    def results(self) -> dict[int, list[Path]]:
        """The result files of each capture that has any, oldest first."""
        results = defaultdict(list)
        for (number, _), name in self._list(_RESULTS):
            results[number].append(self.folder / _RESULTS / name)
        return dict(results)

    def thumbnail(self, number: int) -> NDArray[np.uint8]:
        """A small grey picture of the capture."""
        cache = self._index_path(_CAPTURES, number).with_suffix(".png")
        return thumbnails.cached(cache, lambda: self.frame(number))

    def relabel(
        self, number: int, *, name: str | None = None, note: str | None = None, optics: Optics | None = None
    ) -> Capture:
        """Change what is given. The capture's own file is never written again."""
        changes = {"name": name, "note": note, "optics": optics}
        with self._writing(f"index/{_CAPTURES}"):
            capture = structs.replace(
                self.capture(number), **{k: v for k, v in changes.items() if v is not None}
            )
            store_capture(capture, self._index_path(_CAPTURES, number), is_edited=True)
            return capture

    def delete(self, number: int) -> None:
        """Move a capture and its results to the folder `deleted`, from which `restore` brings them back."""
        self._move(number, ".", _DELETED)

    def restore(self, number: int) -> Capture:
        self._move(number, _DELETED, ".")
        return self.capture(number)

    def _add(self, part: str, frame: Frame, optics: Optics, label: Label) -> Capture:
        frame = replace(frame, taken_at=frame.taken_at or datetime.now().astimezone())
        with self._writing(part, f"index/{part}"):
            number = self._free_number(part)
            record = write_frames([frame], self._image_path(part, number), optics, label=label)
            capture = Capture.of(number, frame.counts.shape, record)
            with suppress(atomic.StorageError):  # the capture is safe, and its entry can be rebuilt
                store_capture(capture, self._index_path(part, number))
            return capture

    def _free_number(self, part: str) -> int:
        """The index remembers captures whose files the operator has removed; results may still name them."""
        folders = {part: ".ome.tif", f"{_DELETED}/{part}": ".ome.tif", f"index/{part}": ".json"}
        if part not in self._numbers:
            stems = (name.partition(".")[0] for folder in folders for name in self._names(folder))
            self._numbers[part] = max(
                (int(stem) for stem in stems if stem.isdecimal() and len(stem) < 9), default=1
            )
        while any(
            (self.folder / folder / f"{self._numbers[part]:04}{end}").exists()
            for folder, end in folders.items()
        ):
            self._numbers[part] += 1
        return self._numbers[part]

    def _move(self, number: int, source: str, target: str) -> None:
        with self._writing(_DELETED, f"{target}/{_CAPTURES}", f"{target}/{_RESULTS}"):
            for part in (_CAPTURES, _RESULTS):
                for _, name in self._list(f"{source}/{part}", number):
                    new = self.folder / target / part / name
                    if new.exists():
                        raise atomic.ExistsError(new)
                    (self.folder / source / part / name).rename(new)

    def _load_all(self, part: str) -> list[Capture]:
        captures = []
        self.problems = {path: why for path, why in self.problems.items() if path.parent.name != part}
        for (number, nth), name in self._list(part):
            if nth:
                continue
            path = self.folder / part / name
            try:
                captures.append(load_capture(path, self._index_path(part, number), number))
            except DcodError as error:
                self.problems[path] = str(error)
        return captures

    @contextmanager
    def _writing(self, *parts: str) -> Iterator[None]:
        """Shut other writers out. A vanished folder is not made again: its disk may be unplugged."""
        import filelock

        with atomic.explaining_failure(self.folder):
            (self.folder / MARKER).stat()
            try:
                lock = filelock.FileLock(self.folder / ".lock").acquire(LOCK_WAIT_S, poll_interval=0.005)
            except filelock.Timeout as error:
                raise atomic.StorageError(
                    f"Another program has been writing to {self.folder} for a minute: close it and try again."
                ) from error
            with lock:
                for part in parts:
                    if not (self.folder / part).is_dir():
                        atomic.make_folder(self.folder / part)
                if not self._is_swept:
                    self._sweep()
                yield

    def _sweep(self) -> None:
        """Remove the half-written images of a program that was killed. With the lock held, none is in use."""
        for part in (_CAPTURES, _BACKGROUNDS, _RESULTS):
            for path in (self.folder / part).glob(f".*{atomic.PART_SUFFIX}"):
                path.unlink()
        self._is_swept = True

    def _list(self, part: str, number: int | None = None) -> list[tuple[tuple[int, int], str]]:
        """A subfolder's files in order: the capture's number, the result's or 0, and the name."""
        start = "" if number is None else (f"{number:04}.", f"{number:04}-")
        matches = filter(
            None, (_NUMBERED.fullmatch(name) for name in self._names(part) if name.startswith(start))
        )
        return sorted(((int(match[1]), int(match[2] or 0)), match[0]) for match in matches)

    def _names(self, part: str) -> list[str]:
        with explaining_damage(self.folder / part):
            try:
                return os.listdir(self.folder / part)  # noqa: PTH208 (Path objects cost ten times as much)
            except FileNotFoundError:
                return []

    def _image_path(self, part: str, number: int) -> Path:
        return self.folder / part / f"{number:04}.ome.tif"

    def _index_path(self, part: str, number: int) -> Path:
        return self.folder / f"index/{part}/{number:04}.json"
