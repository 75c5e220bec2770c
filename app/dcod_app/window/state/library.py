"""The open experiment, as the window knows it."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple, Self

from platformdirs import user_documents_path
from PySide6.QtCore import QObject, Signal

from dcod_core.files.captures import Capture
from dcod_core.files.experiment import Experiment


class Store:
    """An experiment's folder, which is made when the first frame needs it. Any thread may use it."""

    def __init__(self, folder: Path, experiment: Experiment | None = None) -> None:
        self.folder = folder
        self.existing = experiment
        self._lock = threading.Lock()

    @classmethod
    def fresh(cls) -> Self:
        return cls(user_documents_path() / "dcod" / f"{datetime.now():%Y-%m-%d %H.%M.%S}")

    def experiment(self) -> Experiment:
        with self._lock:
            self.existing = self.existing or Experiment(self.folder, create=True)
            return self.existing


@dataclass(frozen=True)
class Contents:
    store: Store
    captures: list[Capture] = field(default_factory=list)
    results: dict[int, list[Path]] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path, *, create: bool = False) -> Self:
        experiment = Experiment(folder, create=create)
        return cls(Store(experiment.folder, experiment), experiment.captures(), experiment.results())


class Focus(NamedTuple):
    distance_um: float | None = None
    automatic: bool = True  # False once the operator, a file or a rig profile has given the distance
    settled: bool = False  # False while the distance is only carried over from another picture

    @classmethod
    def given(cls, distance_um: float | None) -> Self:
        return cls() if distance_um is None else cls(distance_um, automatic=False, settled=True)


class Library(QObject):
    reset = Signal()  # captures came or went
    changed = Signal(int)  # the labels or results of one capture changed
    backgrounds_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.open(Contents(Store.fresh()))

    def open(self, contents: Contents) -> None:
        self.store = contents.store
        self.captures = {capture.number: capture for capture in contents.captures}
        self.results = contents.results
        self.focuses: dict[int, Focus] = {}
        self.deletions: list[list[int]] = []
        self.reset.emit()
        self.backgrounds_changed.emit()

    def add(self, captures: list[Capture], likely_distance_um: float | None = None) -> None:
        """The likely distance gives a preview at once, until each capture's own focus is found."""
        for capture in captures:
            if likely_distance_um and capture.optics.distance_um is None:
                self.focuses[capture.number] = Focus(likely_distance_um)
        self.captures |= {capture.number: capture for capture in captures}
        self.reset.emit()

    def update(self, capture: Capture) -> None:
        if capture.number in self.captures:
            self.captures[capture.number] = capture
            self.changed.emit(capture.number)

    def remove(self, numbers: list[int]) -> None:
        for number in numbers:
            self.captures.pop(number, None)
        self.deletions.append(numbers)
        self.reset.emit()

    def take_last_deletion(self) -> list[int]:
        numbers = self.deletions.pop()
        self.reset.emit()
        return numbers

    def add_result(self, number: int, path: Path) -> None:
        self.results.setdefault(number, []).append(path)
        self.changed.emit(number)

    def focus_of(self, number: int) -> Focus:
        return self.focuses.get(number) or Focus.given(self.captures[number].optics.distance_um)

    def title(self, number: int) -> str:
        return f"{number:04} {self.captures[number].name}".strip()

    def samples_of(self, numbers: Iterable[int]) -> list[list[int]]:
        """Each capture with the other heights that its sequence or its stack holds of the same sample."""

        def sample(number: int) -> object:
            place = self.captures[number].sequence
            return (place.id, place.time, place.position) if place else number

        samples: dict[object, list[int]] = {sample(number): [] for number in numbers}
        for number in sorted(self.captures):
            samples.get(sample(number), []).append(number)
        return list(samples.values())

    def series_of(self, numbers: Sequence[int], shared: Literal["time", "position"]) -> list[Capture]:
        """These captures; or if they show one sample, all of its sequence at that time or position."""
        place = self.captures[numbers[0]].sequence if len(self.samples_of(numbers)) == 1 else None
        if place is None:
            return [self.captures[number] for number in numbers]
        return [
            capture
            for capture in self.captures.values()
            if capture.sequence
            and capture.sequence.id == place.id
            and getattr(capture.sequence, shared) == getattr(place, shared)
        ]
