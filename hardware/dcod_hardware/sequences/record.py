"""A whole sequence for scripts and the command: capture, keep, and reconstruct meanwhile."""

import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from dcod_core.errors import DcodError
from dcod_core.files.atomic import StorageError
from dcod_core.files.captures import Capture
from dcod_core.files.experiment import Experiment
from dcod_core.recipe import Recipe
from dcod_core.reconstruction import Reconstruction
from dcod_hardware.rig import Rig
from dcod_hardware.sequences.acquire import acquire
from dcod_hardware.sequences.plan import Plan
from dcod_hardware.sequences.solver import Solver, advance

_TICK_S = 0.25


class Report(NamedTuple):
    done: float  # the share of all the work, up to 1
    capture: Capture | None = None  # one that is now on the disk
    result: Path | None = None  # likewise
    warnings: tuple[str, ...] = ()
    failure: str | None = None  # why a sample has no result; the sequence goes on


def record(
    plan: Plan,
    rig: Rig,
    experiment: Experiment,
    recipe: Recipe | None = None,
    stopped: threading.Event | None = None,
) -> Generator[Report, None, None]:
    """With a `recipe`, samples are reconstructed on another thread, so that none delays a capture."""
    stopped = stopped or threading.Event()
    work = _Reconstructions(plan, experiment, recipe, stopped) if recipe else None

    def share(captured: float) -> float:
        return (captured + work.done) / 2 if work else captured

    try:
        heights: list[Capture] = []
        with closing(acquire(plan, rig, stopped)) as sequence:
            for progress in sequence:
                shot, capture = progress.shot, None
                if shot:
                    heights.append(capture := shot.store(experiment))
                    if work and shot.last_height:
                        work.submit(heights, stitch=bool(plan.tiles and shot.last_position))
                    heights = [] if shot.last_height else heights
                warnings = (progress.warning,) if progress.warning else ()
                yield Report(share(progress.done), capture=capture, warnings=warnings)
                for report in work.finished() if work else ():
                    yield report._replace(done=share(progress.done))
        while work and work.waiting and not stopped.is_set():
            wait([work.waiting[0]], _TICK_S)
            for report in (*work.finished(), Report(0)):
                yield report._replace(done=share(1))
    except BaseException:
        stopped.set()
        raise
    finally:
        if work:
            work.close()


class _Reconstructions:
    def __init__(self, plan: Plan, experiment: Experiment, recipe: Recipe, stopped: threading.Event) -> None:
        self.waiting: deque[Future[Report]] = deque()
        self._solver, self._stopped = Solver(experiment, recipe), stopped
        self._thread = ThreadPoolExecutor(1, "reconstruct")
        self._total = plan.time_points * (plan.place_count + bool(plan.tiles))
        self._count = 0

    @property
    def done(self) -> float:
        return self._count / self._total

    def submit(self, heights: Sequence[Capture], *, stitch: bool) -> None:
        self.waiting.append(self._thread.submit(self._attempt, heights))
        if stitch:
            self.waiting.append(self._thread.submit(self._attempt, None))

    def finished(self) -> Iterator[Report]:
        while self.waiting and self.waiting[0].done():
            self._count += 1
            yield self.waiting.popleft().result()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _attempt(self, heights: Sequence[Capture] | None) -> Report:
        """Reconstructs one sample, or with None stitches the scan."""
        subject = f"Capture {heights[0].number:04}" if heights else "The stitched picture"
        try:
            result = self._reconstruct(heights) if heights else self._solver.stitch(self._stopped)
        except StorageError:
            raise
        except DcodError as error:
            return Report(0, failure=None if self._stopped.is_set() else f"{subject} failed. {error}")
        if not (result and result.origin):
            return Report(0)
        return Report(0, result=Path(result.origin.path), warnings=result.warnings)

    def _reconstruct(self, heights: Sequence[Capture]) -> Reconstruction | None:
        run = self._solver.run_for(heights, self._stopped)
        return self._solver.keep(heights, run.result()) if run and advance(run, self._stopped) else None
