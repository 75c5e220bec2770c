"""The long tasks that are running or waiting, each with its progress and its time left."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from PySide6.QtCore import QObject, QSignalBlocker, Signal

from dcod_app.window.workers.lane import Failed, Lane, Task

T = TypeVar("T")
Report = Callable[[float, str], None]  # the share that is done, and a few words on the present step

_REPORT_GAP_S = 0.1
_TRUSTED_AFTER_S = 1.0  # until then a job's own pace says less than the estimate does


@dataclass(eq=False)
class Job:
    title: str
    number: int | None = None  # the capture that it works on
    holds_rig: bool = False  # nothing else may use the rig meanwhile
    expected_s: float | None = None
    task: Task | None = None
    running: bool = False
    done: float = 0.0
    step: str = ""
    afterwards: list[Callable[[], None]] = field(default_factory=list)  # commands that wait for its end
    _first_report: tuple[float, float] | None = None  # a resumed job does not start from nothing

    @property
    def stopping(self) -> bool:
        return self.task is not None and self.task.stopped.is_set()

    def advance(self, done: float, step: str) -> None:
        self.running, self.done, self.step = True, done, step
        if done > 0 and self._first_report is None:
            self._first_report = time.monotonic(), done

    @property
    def seconds_left(self) -> float | None:
        if self._first_report:
            elapsed_s, gained = time.monotonic() - self._first_report[0], self.done - self._first_report[1]
            if elapsed_s > _TRUSTED_AFTER_S and gained > 0:
                return elapsed_s / gained * (1 - self.done)
        return self.expected_s and self.expected_s * (1 - self.done)


class Jobs(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.all: list[Job] = []

    def start(
        self,
        job: Job,
        lane: Lane,
        work: Callable[[Task, Report], T],
        done: Callable[[T], None],
        failed: Failed,
    ) -> Job:
        def reporting(task: Task) -> T:
            last_s, last_step = 0.0, ""

            def report(share: float, step: str) -> None:
                nonlocal last_s, last_step
                if step != last_step or time.monotonic() - last_s > _REPORT_GAP_S:
                    last_s, last_step = time.monotonic(), step
                    task.tell(self._advance, job, share, step)

            task.tell(self._advance, job, 0.0, "")
            return work(task, report)

        def ended(answer: T) -> None:
            self._remove(job)
            done(answer)
            for command in job.afterwards:
                command()

        def broke(error: Exception) -> None:
            self._remove(job)
            failed(error)

        job.task = lane.submit(reporting, ended, broke)
        self.all.append(job)
        self.changed.emit()
        return job

    def of_capture(self, number: int | None) -> Job | None:
        return next((job for job in self.all if number is not None and job.number == number), None)

    def stop(self, job: Job) -> None:
        """A waiting job goes at once. A running one ends with what it has."""
        assert job.task
        if job.task.withdraw():
            self._remove(job)
        else:
            job.task.stop()
            self.changed.emit()

    def stop_all(self) -> None:
        with self.at_once():
            for job in self.all[::-1]:
                self.stop(job)

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """Many changes, told as one."""
        with QSignalBlocker(self):
            yield
        self.changed.emit()

    def _advance(self, job: Job, share: float, step: str) -> None:
        job.advance(share, step)
        self.changed.emit()

    def _remove(self, job: Job) -> None:
        self.all.remove(job)
        self.changed.emit()
