"""Reconstructs the samples of one sequence in the order of their capture."""

import heapq
import math
import statistics
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from dcod_core.batch.tasks import DRIFT, follows
from dcod_core.engine import Run
from dcod_core.errors import DcodError, InputError
from dcod_core.files import atomic
from dcod_core.files.captures import Capture
from dcod_core.files.experiment import Experiment
from dcod_core.files.results import RESULT_SUFFIX, read_result, write_result
from dcod_core.files.sources import Loader, Page, Reading
from dcod_core.hologram import Hologram
from dcod_core.methods import method_named
from dcod_core.recipe import Recipe
from dcod_core.reconstruction import Reconstruction

STITCHED = "stitched"

_NEIGHBOURS = 5  # a tile and the four beside it


class Solver:
    """It remembers paths, not pictures, so its memory does not grow with the sequence."""

    def __init__(self, experiment: Experiment, recipe: Recipe) -> None:
        self._experiment, self._recipe = experiment, recipe
        self._previous: dict[int, tuple[Capture, Path]] = {}  # the newest result of each position
        self._focus_um: dict[int, float] = {}  # the distance at z = 0, last found at each position
        self._no_focus: DcodError | None = None
        self._tiles: list[Sequence[Capture]] = []  # the samples since the last stitch

    def run_for(self, captures: Sequence[Capture], stopped: threading.Event | None = None) -> Run | None:
        """The reconstruction of one sample's heights. None for an empty tile that `stitch` will do later."""
        from dcod_core.focus import NoFocusError

        is_tile = bool(captures[0].sequence and captures[0].sequence.kind == "tiles")
        if is_tile:
            self._tiles.append(captures)
        try:
            return self._run(captures, stopped)
        except NoFocusError as error:
            if not is_tile:
                raise
            self._no_focus = NoFocusError(str(error))  # a copy, since the traceback holds the hologram
            return None

    def keep(self, captures: Sequence[Capture], result: Reconstruction) -> Reconstruction:
        """Stores the result with the first height. Returns it with its origin."""
        result = self._experiment.add_result(captures[0].number, result)
        if result.origin and not result.stopped_early:
            self._previous[_position(captures[0])] = captures[0], Path(result.origin.path)
        return result

    def stitch(self, stopped: threading.Event | None = None) -> Reconstruction:
        """The tiles since the last stitch, as one picture."""
        tiles, self._tiles = self._tiles, []
        for captures, focus_um in self._badly_focused(tiles):
            self._focus_um[_position(captures[0])] = focus_um
            try:
                run = self._run(captures, stopped, focus_um)
            except InputError:
                continue  # `run_for` has said why, and the picture will tell of the gap
            if not advance(run, stopped):
                break
            self.keep(captures, run.result())
        if self._no_focus and not self._focus_um:
            raise self._no_focus
        return stitch_scan(self._experiment, [captures[0] for captures in tiles], stopped)

    def _badly_focused(self, tiles: list[Sequence[Capture]]) -> list[tuple[Sequence[Capture], float]]:
        """A slide is flat, so a tile with no focus, or one far from its neighbours', takes theirs."""
        found = [
            (captures[0].facts.position_um, self._focus_um[_position(captures[0])])
            for captures in tiles
            if _position(captures[0]) in self._focus_um
        ]
        again = []
        for captures in tiles if found else ():
            here_um, own_um = captures[0].facts.position_um, self._focus_um.get(_position(captures[0]))
            nearest = heapq.nsmallest(
                _NEIGHBOURS, found, key=lambda tile: math.dist(tile[0] or (), here_um or ())
            )
            usual_um = statistics.median_low(focus_um for _, focus_um in nearest)
            tolerance_um = DRIFT * (usual_um + _z_um(captures[0]))
            if own_um is None or (len(nearest) > 2 and abs(own_um - usual_um) > tolerance_um):
                again.append((captures, usual_um))
        return again

    def _run(
        self, captures: Sequence[Capture], stopped: threading.Event | None, focus_um: float | None = None
    ) -> Run:
        if len(captures) not in method_named(self._recipe.method).heights:
            captures = captures[:1]
        with Loader(Reading()) as loader:
            holograms = [self._hologram(loader, capture) for capture in captures]
            start = self._start(loader, captures[0], holograms[0]) if focus_um is None else None
        if holograms[0].optics.distance_um is None:
            if focus_um is None:
                focus_um = self._focus(captures[0], holograms[0], start, stopped)
            holograms = [
                hologram.refocused(focus_um + _z_um(capture))
                for hologram, capture in zip(holograms, captures, strict=True)
            ]
        return Run(holograms, self._recipe, start=start if self._recipe.method == "fast" else None)

    def _hologram(self, loader: Loader, capture: Capture) -> Hologram:
        hologram = loader.hologram(Page(self._experiment.path(capture.number)))
        if hologram.provenance.background is None and self._experiment.backgrounds():
            unused = "No background was used, since each was taken with other camera settings."
            return replace(hologram, warnings=(*hologram.warnings, unused))
        return hologram

    def _start(self, loader: Loader, capture: Capture, hologram: Hologram) -> Reconstruction | None:
        """The last time point's result, unless it has been deleted or shows another scene."""
        earlier, result_path = self._previous.get(_position(capture), (None, None))
        if not (earlier and result_path and result_path.exists()):
            return None
        return read_result(result_path) if follows(hologram, self._hologram(loader, earlier)) else None

    def _focus(
        self,
        capture: Capture,
        hologram: Hologram,
        start: Reconstruction | None,
        stopped: threading.Event | None,
    ) -> float:
        """Each sample is focused, since slides tilt and drift. An empty one takes the last focus found."""
        from dcod_core.focus import NoFocusError, find_focus

        position, last_um = _position(capture), start.optics.distance_um if start else None
        range_um = (last_um * (1 - DRIFT), last_um * (1 + DRIFT)) if last_um else None
        try:
            found_um = find_focus(hologram, range_um, cancelled=(stopped or threading.Event()).is_set)
        except NoFocusError:
            if not self._focus_um:
                raise
            return self._focus_um.setdefault(position, next(reversed(self._focus_um.values())))
        self._focus_um[position] = found_um - _z_um(capture)
        return self._focus_um[position]


def advance(run: Run, stopped: threading.Event | None) -> bool:
    """Whether the run came to its end before `stopped` was set."""
    return not any(stopped and stopped.is_set() for _ in run)


def stitch_scan(
    experiment: Experiment, captures: Sequence[Capture], stopped: threading.Event | None = None
) -> Reconstruction:
    """Stitches the newest results of the captures, and keeps the picture in the experiment's `stitched`."""
    from dcod_core.stitching import Tile, stitch

    results = experiment.results()
    placed = {capture.number: capture.facts.position_um for capture in captures if capture.number in results}
    tiles = [
        Tile(partial(read_result, results[number][-1]), *position_um[:2])
        for number, position_um in placed.items()
        if position_um
    ]
    if not tiles:
        raise InputError(
            "There is nothing to stitch: it needs reconstructed captures from a rig with a stage."
        )
    picture = stitch(tiles, cancelled=(stopped or threading.Event()).is_set)
    first_heights = sum(not (capture.sequence and capture.sequence.height) for capture in captures)
    if (missing := first_heights - len(tiles)) > 0:
        gaps = f"{missing} of the {first_heights} tiles have no result, and are shown as clear background."
        picture = replace(picture, warnings=(*picture.warnings, gaps))
    folder, stem = experiment.folder / STITCHED, f"{min(placed):04}-{max(placed):04}"
    atomic.make_folder(folder)
    nth = 1
    while (path := folder / f"{stem}-{nth}{RESULT_SUFFIX}").exists():
        nth += 1
    return write_result(picture, path, moves_alone=False)


def _position(capture: Capture) -> int:
    return capture.sequence.position if capture.sequence else 0


def _z_um(capture: Capture) -> float:
    return capture.facts.position_um[2] if capture.facts.position_um else 0.0
