"""A batch: its jobs, where their results go, and the loop that makes them on this machine."""

import logging
from collections import defaultdict
from collections.abc import Generator, Hashable, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple

from dcod_core.batch.jobs import Job, holograms_in, jobs_of_experiment, jobs_of_files
from dcod_core.batch.tasks import Task, follows
from dcod_core.errors import DcodError, InputError
from dcod_core.files import atomic
from dcod_core.files.experiment import MARKER, Experiment, is_experiment
from dcod_core.files.images import open_images
from dcod_core.files.results import RESULT_SUFFIX, checkpoint_path, is_made_from, read_result, write_result
from dcod_core.files.sources import Loader, Reading
from dcod_core.files.stated import MissingOpticsError, StatedOptics
from dcod_core.hologram import Hologram
from dcod_core.methods import method_named
from dcod_core.recipe import Recipe
from dcod_core.reconstruction import Reconstruction

_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())


class Outcome(NamedTuple):
    job: Job
    state: Literal["made", "kept", "failed"]  # kept: the result was there already
    path: Path | None = None  # of the result
    messages: tuple[str, ...] = ()  # the cause of a failure, or a new result's warnings


class Progress(NamedTuple):
    done: float  # the share of the whole batch
    outcome: Outcome | None = None  # set once for each job, when it ends


class Batch:
    """`source` is a folder, an experiment or one file. With no `out`, an experiment keeps its own results.

    `time_lapse` says whether consecutive holograms are time points, each started from the last one's result.
    Left at None, the pages of a file and the captures of a sequence are, and separate files are not.
    `distances_um` has one distance for each height of a sample.
    """

    def __init__(
        self,
        source: str | PathLike[str],
        out: str | PathLike[str] | None = None,
        reading: Reading | None = None,
        recipe: Recipe | None = None,
        *,
        distances_um: Sequence[float] = (),
        time_lapse: bool | None = None,
        overwrite: bool = False,
    ) -> None:
        source = Path(source)
        self.reading, self.recipe, self.overwrite = reading or Reading(), recipe or Recipe(), overwrite
        self.distances_um = tuple(distances_um)
        self.method = method_named(self.recipe.method)
        self.starts_warm = self.method.name == "fast" and time_lapse is not False
        self.experiment = Experiment(source) if is_experiment(source) else None
        if out is None and self.experiment is None:
            raise InputError(f"{source} is not an experiment, so the results need a folder to go to.")
        self.out = None if out is None else Path(out)
        if self.out and self.out.resolve() == source.resolve():
            raise InputError(f"The results cannot go into {source} itself: name another folder.")
        if self.reading.background:
            open_images(self.reading.background).close()
        self.jobs = self._list_jobs(source, bool(time_lapse))
        self._check_optics()
        self._earlier = self.experiment.results() if self.experiment else {}

    def run(self) -> Generator[Progress, None, None]:
        """Yields several times a second. Leave the loop to stop; another run resumes.

        A file that fails is reported and passed over. A disk that refuses the results raises StorageError.
        """
        self.prepare_folder()
        finished = 0
        with Loader(self.reading) as loader:
            for jobs in self.series():
                series = Series(self, loader)
                for job in jobs:
                    try:
                        task = series.begin(job)
                        if isinstance(task, Task):
                            run = task.begin()
                            for step in run:
                                yield Progress((finished + step.done) / len(self.jobs))
                            outcome = series.keep(job, task, run.result())
                        else:
                            outcome = task
                    except Exception as error:
                        outcome = series.fail(job, error)
                    finished += 1
                    yield Progress(finished / len(self.jobs), outcome)

    def series(self) -> list[list[Job]]:
        """The jobs in runs that must be done in order. Runs do not depend on each other."""
        runs: dict[Hashable, list[Job]] = defaultdict(list)
        for index, job in enumerate(self.jobs):
            runs[job.series if self.starts_warm and job.series is not None else index].append(job)
        return list(runs.values())

    def prepare_folder(self) -> None:
        if self.out:
            atomic.make_folder(self.out)
        elif self.experiment:
            atomic.check_writable(self.experiment.folder / MARKER, overwrite=True)

    def result_path(self, job: Job) -> Path | None:
        """None where the experiment chooses the name."""
        return self.out and self.out / f"{job.name}{RESULT_SUFFIX}"

    def earlier_result(self, job: Job, holograms: Sequence[Hologram]) -> Path | None:
        """A finished result of the same pixels and settings. Raises if another file is in the way."""
        if self.overwrite:
            return None
        path = self.result_path(job)
        for earlier in [path] if path else reversed(self._earlier.get(job.capture or 0, [])):
            with suppress(InputError):
                if is_made_from(earlier, holograms, self.recipe):
                    return earlier
        if path and path.exists():
            raise InputError(
                f"{path} exists, from other pixels or settings: overwrite it, or use another folder."
            )
        return None

    def _list_jobs(self, source: Path, time_lapse: bool) -> list[Job]:
        heights = self.method.heights
        if self.experiment:
            jobs = jobs_of_experiment(self.experiment, heights=heights)
        else:
            if not source.is_dir():
                open_images(source).close()
            paths = holograms_in(source, self.reading.background) if source.is_dir() else [source]
            count = len(self.distances_um)
            jobs = jobs_of_files(paths, heights=heights, distance_count=count, time_lapse=time_lapse)
        if not jobs:
            raise InputError(f"There are no holograms in {source}. Folders inside it are not searched.")
        return jobs

    def _check_optics(self) -> None:
        """Refuse at once what would fail for every file."""
        told = self.reading.optics.filled_from(self.reading.rig_optics)
        told.filled_from(StatedOptics(wavelength_um=0.5, pixel_um=1)).complete()
        lacking = [(job, told.filled_from(job.optics).missing) for job in self.jobs if job.optics]
        if lacking and all(missing for _, missing in lacking):
            job, missing = lacking[0]
            raise MissingOpticsError(job.pages[0].path, missing)


class Series:
    """Takes consecutive jobs from files to tasks, and their results to the disk."""

    def __init__(self, batch: Batch, loader: Loader) -> None:
        self._batch = batch
        self._loader = loader
        self._last: tuple[Hologram, Path] | None = None

    def begin(self, job: Job) -> Task | Outcome:
        """An Outcome if there is nothing to do."""
        batch, (last, self._last) = self._batch, (self._last, None)
        holograms = self._loader.heights(job.pages, batch.distances_um)
        if earlier := batch.earlier_result(job, holograms):
            self._last = holograms[0], earlier
            return Outcome(job, "kept", earlier)
        start = None
        if last and follows(holograms[0], last[0]):
            with suppress(InputError):  # a result that has gone since only costs the head start
                start = read_result(last[1])
        path = batch.result_path(job)
        if path:
            atomic.check_writable(path, overwrite=True)
        elif batch.experiment:
            path = batch.experiment.folder / f"batch-{job.name}"
        checkpoint = checkpoint_path(path).absolute() if path and batch.method.checkpoints else None
        return Task(holograms=holograms, recipe=batch.recipe, start=start, checkpoint=checkpoint)

    def keep(self, job: Job, task: Task, result: Reconstruction) -> Outcome:
        batch = self._batch
        if path := batch.result_path(job):
            try:
                result = write_result(result, path, overwrite=batch.overwrite)
            except atomic.ExistsError:  # another batch on the same folder was quicker
                return Outcome(job, "kept", batch.earlier_result(job, task.holograms))
        else:
            assert batch.experiment and job.capture
            result = batch.experiment.add_result(job.capture, result)
        assert result.origin
        if task.checkpoint:
            task.checkpoint.unlink(missing_ok=True)
        self._last = task.holograms[0], Path(result.origin.path)
        return Outcome(job, "made", self._last[1], result.warnings)

    def fail(self, job: Job, error: BaseException) -> Outcome:
        if isinstance(error, atomic.DiskError):
            raise error
        if not isinstance(error, DcodError):
            _log.error("%s failed", job.name, exc_info=error)
        return Outcome(job, "failed", None, (str(error) if isinstance(error, DcodError) else repr(error),))
