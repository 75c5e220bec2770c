"""Looks into opened files, and copies their frames into the experiment."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from dcod_app.window.state.jobs import Report
from dcod_app.window.state.library import Store
from dcod_app.window.workers.lane import Task
from dcod_core.errors import DcodError, InputError
from dcod_core.files.captures import Capture
from dcod_core.files.experiment import find_capture
from dcod_core.files.frames import Membership
from dcod_core.files.images import open_images
from dcod_core.files.results import is_result
from dcod_core.files.sources import Reading, as_told, read_background
from dcod_core.files.stated import StatedOptics
from dcod_core.methods import MAX_HEIGHTS
from dcod_core.optics import Optics


class Opened(NamedTuple):
    path: Path
    page_count: int
    optics: StatedOptics
    are_heights: bool
    background: Path | None = None  # of a capture in another experiment

    @property
    def is_series(self) -> bool:
        return self.page_count > (MAX_HEIGHTS if self.are_heights else 1)


@dataclass
class Survey:
    files: list[Opened] = field(default_factory=list)
    results: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def survey(paths: Sequence[Path]) -> Survey:
    found = Survey()
    for path in paths:
        try:
            if is_result(path):
                found.results.append(path)
                continue
            with open_images(path) as images:
                opened = Opened(path, len(images), images.optics, images.are_heights)
            if stored := find_capture(path):
                experiment, capture = stored
                opened = opened._replace(
                    optics=StatedOptics.of(capture.optics), background=experiment.background_path(capture)
                )
            found.files.append(opened)
        except DcodError as error:
            found.problems.append(str(error))
    return found


@dataclass
class Imported:
    captures: list[Capture] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def import_files(
    store: Store, files: Sequence[Opened], reading: Reading, task: Task, report: Report
) -> Imported:
    """One bad file does not keep the others out."""
    imported = Imported()
    for index, opened in enumerate(files):
        if task.stopped.is_set():
            break
        report(index / len(files), "")
        try:
            import_pages(store, opened, range(opened.page_count), reading, imported.captures)
        except DcodError as error:
            imported.problems.append(str(error))
    return imported


def import_pages(
    store: Store, opened: Opened, pages: Sequence[int], reading: Reading, into: list[Capture]
) -> None:
    """Several pages are heights of one sample. Captures join `into` one by one, as they reach the disk."""
    stated = reading.optics.filled_from(opened.optics).filled_from(reading.rig_optics)
    sample, numbers = uuid.uuid4().hex, []
    background_path = reading.background or opened.background
    background = as_told(read_background(background_path), reading) if background_path else None
    with open_images(opened.path) as images:
        if background:
            _check_size(background.counts.shape[:2], images.shape, opened.path.name)
        for page in pages:
            optics, place = stated, None
            if len(pages) > 1:
                own_um = images.distances_um[page] if images.distances_um else None
                optics = structs.replace(
                    stated, distance_um=own_um or (stated.distance_um if page == 0 else None)
                )
                place = Membership(id=sample, kind="heights", height=page)
            name = opened.path.name.rsplit(".", 1)[0].removesuffix(".ome")
            name += f", page {page + 1}" if opened.page_count > 1 else ""
            frame, complete = as_told(images[page], reading), optics.complete()
            into.append(store.experiment().add_capture(frame, complete, name=name, sequence=place))
            numbers.append(into[-1].number)
    if background:
        store.experiment().add_background(background, stated.complete(), only_for=numbers)


def correct(
    store: Store, captures: Sequence[Capture], optics: Optics, background: Path | None
) -> list[Capture]:
    """The distance is given only to a lone capture, since each of several may have its own."""
    experiment = store.experiment()
    if background:
        frame = read_background(background)
        for capture in captures:
            _check_size(frame.counts.shape[:2], capture.shape, f"capture {capture.number:04}")
        facts = captures[0].facts  # the background's file may say as little as the hologram's did
        frame = as_told(
            frame,
            Reading(bayer=frame.bayer or facts.bayer, black_level=frame.black_level or facts.black_level),
        )
        experiment.add_background(frame, optics, only_for=[capture.number for capture in captures])
    return [
        experiment.relabel(
            capture.number,
            optics=optics if len(captures) == 1 else optics.refocused(capture.optics.distance_um),
        )
        for capture in captures
    ]


def _check_size(background: tuple[int, ...], hologram: tuple[int, ...], name: str) -> None:
    if tuple(background) != tuple(hologram):
        raise InputError(
            f"The background has {background[1]}×{background[0]} pixels, but {name} has "
            f"{hologram[1]}×{hologram[0]}: choose a background from the same camera mode, or none."
        )
