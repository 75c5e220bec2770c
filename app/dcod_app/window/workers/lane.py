"""A thread that does tasks in turn and answers on the window's thread."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Qt, QThread, Signal

T = TypeVar("T")
Failed = Callable[[Exception], None]


class Task:
    """The worker's side of a request. After `drop`, nothing more of it reaches the window."""

    def __init__(self, post: Callable[[Callable[[], None]], None]) -> None:
        self._post = post
        self.stopped = threading.Event()
        self.dropped = False
        self._unclaimed = threading.Lock()  # taken by whichever comes first: the lane, or `withdraw`

    def claim(self) -> bool:
        return not self.dropped and self._unclaimed.acquire(blocking=False)

    def withdraw(self) -> bool:
        """Drop the task if it has not begun, and say whether that was so."""
        if waiting := self.claim():
            self.drop()
        return waiting

    def stop(self) -> None:
        """Ask the work to end early. Its answer still arrives."""
        self.stopped.set()

    def drop(self) -> None:
        self.dropped = True
        self.stopped.set()

    def tell(self, receiver: Callable[..., None], *values: Any) -> None:
        """Have the window's thread call `receiver`."""
        self._post(partial(self._deliver, receiver, values))

    def _deliver(self, receiver: Callable[..., None], values: tuple[Any, ...]) -> None:
        if not self.dropped:
            receiver(*values)


@dataclass(frozen=True)
class _Order:
    task: Task
    work: Callable[[Task], Any]
    done: Callable[[Any], None] | None
    failed: Failed | None
    topic: str | None


class Lane(QThread):
    """A failure with no `failed` of its own is raised on the window's thread, for the exception hook."""

    _posted = Signal(object)

    def __init__(self, name: str, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.setObjectName(name)
        self._orders: deque[_Order] = deque()
        self._current: _Order | None = None
        self._change = threading.Condition()
        self._closed = False
        self._undelivered = 0
        self._topics: WeakKeyDictionary[Task, str | None] = WeakKeyDictionary()
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def submit(
        self,
        work: Callable[[Task], T],
        done: Callable[[T], None] | None = None,
        failed: Failed | None = None,
        *,
        topic: str | None = None,
    ) -> Task:
        """Of the waiting tasks with one `topic` only the newest is done, so a slow lane never lags."""
        task = Task(self._post)
        self._topics[task] = topic
        with self._change:
            if self._closed:
                return task
            if topic:
                self._orders = deque(order for order in self._orders if order.topic != topic)
            self._orders.append(_Order(task, work, done, failed, topic))
            self._change.notify()
        if not self.isRunning():
            self.start()
        return task

    def forget(self, topic: str | None = None) -> None:
        """Drop the tasks of a topic, or all: waiting, running, or done with their answer still on its way."""
        for task, its_topic in list(self._topics.items()):
            if topic in (None, its_topic):
                task.drop()

    @property
    def is_idle(self) -> bool:
        with self._change:
            return not (self._orders or self._current or self._undelivered)

    def close(self) -> None:
        """Stop every task. Those that were not dropped still run, since they may hold data to save."""
        with self._change:
            self._closed = True
            for order in (*self._orders, self._current):
                if order:
                    order.task.stop()
            self._change.notify()

    def run(self) -> None:
        while order := self._next_order():
            if not order.task.claim():
                continue
            try:
                answer = order.work(order.task)
            except Exception as error:
                order.task.tell(order.failed or _raise, error)
            else:
                if order.done:
                    order.task.tell(order.done, answer)

    def _next_order(self) -> _Order | None:
        with self._change:
            self._current = None
            self._change.wait_for(lambda: self._orders or self._closed)
            self._current = self._orders.popleft() if self._orders else None
            return self._current

    def _post(self, call: Callable[[], None]) -> None:
        with self._change:
            self._undelivered += 1
        self._posted.emit(call)

    def _call(self, call: Callable[[], None]) -> None:
        with self._change:
            self._undelivered -= 1
        if not self._closed:
            call()


def _raise(error: Exception) -> None:
    raise error
