"""One reconstruction, from captures on the disk to a result on the disk."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from dcod_app.window.state.jobs import Report
from dcod_app.window.workers.lane import Task
from dcod_core.engine import Run
from dcod_core.files import atomic
from dcod_core.files.captures import Capture
from dcod_core.files.experiment import Experiment
from dcod_core.files.sources import Loader, Page, Reading
from dcod_core.focus import FocusCancelled, NoFocusError, find_focus
from dcod_core.frame import Region
from dcod_core.hologram import Hologram
from dcod_core.lengths import format_length
from dcod_core.methods import method_named
from dcod_core.recipe import Recipe
from dcod_core.reconstruction import Reconstruction

_PREVIEW_SHARE = 0.08  # of a run's time may go to previews
_PREVIEW_GAP_S = 0.25
_CURVE_GAP_S = 0.2


@dataclass(frozen=True, kw_only=True)
class Order:
    experiment: Experiment
    captures: tuple[Capture, ...]  # heights of one sample; the result belongs to the first
    distances_um: tuple[float | None, ...]  # None is found
    recipe: Recipe
    region: Region | None = None
    first: Region | None = None  # within the region
    focus_range_um: tuple[float, float] | None = None
    likely_distance_um: float | None = None  # the one on screen, should no focus be found
    start: Reconstruction | None = None

    def begin(self, task: Task, report: Report) -> Run:
        holograms: list[Hologram] = []
        with Loader(Reading(region=self.region)) as loader:
            for capture, distance_um in zip(self.captures, self.distances_um, strict=True):
                hologram = loader.hologram(Page(self.experiment.path(capture.number)))
                if distance_um is None and holograms and (rise_um := _rise_um(self.captures[0], capture)):
                    distance_um = holograms[0].optics.known_distance_um + rise_um
                if distance_um is None:
                    report(0, "focusing")
                    holograms.append(self._focused(hologram, capture, task))
                else:
                    holograms.append(hologram.refocused(distance_um))
        checkpoint = self._checkpoint(holograms) if method_named(self.recipe.method).checkpoints else None
        return Run(holograms, self.recipe, start=self.start, first=self.first, checkpoint=checkpoint)

    def keep(self, result: Reconstruction) -> Reconstruction:
        return self.experiment.add_result(self.captures[0].number, result)

    def _focused(self, hologram: Hologram, capture: Capture, task: Task) -> Hologram:
        """A region with too few fringes takes the whole frame's focus, and a frame the live view's."""
        find = partial(find_focus, range_um=self.focus_range_um, cancelled=task.stopped.is_set)
        try:
            try:
                return hologram.refocused(find(hologram))
            except NoFocusError:
                if self.region is None:
                    raise
            with Loader(Reading()) as loader:
                return hologram.refocused(find(loader.hologram(Page(self.experiment.path(capture.number)))))
        except NoFocusError:
            if self.likely_distance_um is None or len(self.captures) > 1:
                raise
        warning = (
            "No focus was found in this hologram, so the distance found just before it was used: "
            f"{format_length(self.likely_distance_um)}."
        )
        return replace(hologram.refocused(self.likely_distance_um), warnings=(*hologram.warnings, warning))

    def _checkpoint(self, holograms: list[Hologram]) -> Path:
        """The same pixels and settings give the same name, so that the same job resumes."""
        settings = [
            self.recipe,
            [hologram.optics for hologram in holograms],
            self.start and self.start.misfits,
        ]
        digest = hashlib.sha256(msgspec.json.encode(settings))
        for hologram in holograms:
            digest.update(hologram.intensity.tobytes())
        folder = self.experiment.folder / "checkpoints"
        atomic.make_folder(folder)
        return folder / f"{self.captures[0].number:04}-{digest.hexdigest()[:12]}.checkpoint"


def _rise_um(first: Capture, other: Capture) -> float:
    """How much further from the sensor the stage held the slide."""
    low, high = first.facts.position_um, other.facts.position_um
    return high[2] - low[2] if low and high else 0.0


class Audience(NamedTuple):
    is_watching: Callable[[], bool]  # asked on the worker's thread
    preview: Callable[[Reconstruction], None]
    misfits: Callable[[tuple[float, ...]], None]


class Outcome(NamedTuple):
    result: Reconstruction
    unsaved_because: str | None = None


def reconstruct(
    begin: Callable[[Task, Report], Run | None],
    keep: Callable[[Reconstruction], Reconstruction],
    audience: Audience,
    task: Task,
    report: Report,
) -> Outcome | None:
    """None if it was stopped before there was any picture."""
    try:
        run = begin(task, report)
    except FocusCancelled:
        return None
    if run is None or task.stopped.is_set():
        return None
    preview_due = curve_due = 0.0
    for step in run:
        report(step.done, "")
        if task.stopped.is_set():
            break
        now = time.monotonic()
        if now >= curve_due:
            curve_due = now + _CURVE_GAP_S
            task.tell(audience.misfits, tuple(run.misfits))
        if now >= preview_due and step.done < 1 and not step.interim and audience.is_watching():
            task.tell(audience.preview, run.result())
            preview_due = now + max((time.monotonic() - now) / _PREVIEW_SHARE, _PREVIEW_GAP_S)
    result = run.result()
    try:
        result = keep(result)
    except atomic.StorageError as error:
        return Outcome(result, str(error))
    if run.request.checkpoint and not result.stopped_early:
        run.request.checkpoint.unlink(missing_ok=True)
    return Outcome(result)
