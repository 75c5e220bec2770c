"""A batch on Dask. Only this process reads the holograms and writes the results.

So the workers need no shared disk, and a result is written once however often Dask has to compute it.
"""

import queue
from collections import deque
from collections.abc import Generator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dcod_core.batch.batch import Batch, Outcome, Progress, Series
from dcod_core.batch.jobs import Job
from dcod_core.batch.tasks import Task
from dcod_core.errors import DcodError
from dcod_core.files.sources import Loader

if TYPE_CHECKING:
    from distributed import Client

SERIES_LENGTH = 16  # a time series is cut into runs of this length, so that workers can share it
_POLL_S = 0.2


class ClusterError(DcodError):
    """The scheduler cannot be used."""


@dataclass(kw_only=True)
class _Lane:
    """Keeps one worker thread busy with one run of jobs at a time."""

    loader: Loader
    series: Series
    waiting: deque[Job]
    running: tuple[Job, Task] | None = None


def connect(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError as error:
        raise ClusterError("A cluster needs Dask: install it with pip install distributed.") from error
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ClusterError(
            f"No Dask scheduler answers at {address}: start one, or check the address (tcp://HOST:8786)."
        ) from error


def run_on_cluster(batch: Batch, client: "Client") -> Generator[Progress, None, None]:
    """As `Batch.run`. Workers may come and go meanwhile."""
    import dask

    batch.prepare_folder()
    runs = deque(
        jobs[start : start + SERIES_LENGTH]
        for jobs in batch.series()
        for start in range(0, len(jobs), SERIES_LENGTH)
    )
    busy: dict[Any, _Lane] = {}  # by future
    idle: list[_Lane] = []
    ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
    finished = 0

    def progress(outcome: Outcome | None = None) -> Progress:
        nonlocal finished
        finished += outcome is not None
        return Progress(finished / len(batch.jobs), outcome)

    def feed(lane: _Lane) -> Generator[Progress, None, None]:
        while lane.waiting:
            job = lane.waiting.popleft()
            try:
                task = lane.series.begin(job)
            except Exception as error:
                task = lane.series.fail(job, error)
            if isinstance(task, Outcome):
                yield progress(task)
                continue
            _check_connection(client)
            # With the pixels inside the task, the scheduler can repeat it when a worker dies.
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
                future = client.submit(Task.finish, task, pure=False)
            lane.running, busy[future] = (job, task), lane
            future.add_done_callback(ended.put)
            return
        idle.append(lane)

    with ExitStack() as resources:
        resources.callback(busy.clear)  # Dask drops the work whose futures are gone
        while runs or busy:
            # Spare tasks keep the workers fed, and tell an adaptive cluster to grow.
            wanted = 2 * _thread_count(client) + 2
            while runs and len(busy) < wanted:
                loader = idle.pop().loader if idle else resources.enter_context(Loader(batch.reading))
                yield from feed(
                    _Lane(loader=loader, series=Series(batch, loader), waiting=deque(runs.popleft()))
                )
            with suppress(queue.Empty):
                future = ended.get(timeout=_POLL_S if busy else 0)
                lane = busy.pop(future)
                yield progress(_collect(future, lane, client))
                yield from feed(lane)
            yield progress()


def _collect(future: Any, lane: _Lane, client: "Client") -> Outcome:
    from distributed import KilledWorker

    assert lane.running
    job, task = lane.running
    try:
        return lane.series.keep(job, task, future.result())
    except KilledWorker:
        return lane.series.fail(
            job, ClusterError("Every worker that tried it died: give the workers more memory.")
        )
    except Exception as error:
        _check_connection(client)
        return lane.series.fail(job, error)


def _thread_count(client: "Client") -> int:
    _check_connection(client)
    try:
        return sum(client.nthreads().values())
    except OSError as error:
        raise _lost() from error


def _check_connection(client: "Client") -> None:
    if client.status != "running":
        raise _lost()


def _lost() -> ClusterError:
    return ClusterError("The scheduler has gone. Start it again, and the same command resumes the batch.")
