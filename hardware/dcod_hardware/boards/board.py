"""What every board offers, and the sharing of one port."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from dcod_core.errors import InputError
from dcod_hardware.boards.link import Link

Counts = tuple[float, float, float]  # x, y, z in the board's own unit


class Board(ABC):
    """No method waits for the motors, so the port is always free for a halt or for the light."""

    name: ClassVar[str]
    counts_per_um: Counts | None = None  # None where the board counts steps of unknown length
    step_counts: Counts = (1.0, 1.0, 1.0)
    slack_counts = 0.5  # how far a reading may be from a position that has been reached

    def __init__(self, link: Link) -> None:
        self.link = link
        self.users = 0

    @abstractmethod
    def position(self) -> Counts: ...

    @abstractmethod
    def start(self, goals: dict[int, float], counts_per_s: dict[int, float]) -> None:
        """Sets off towards absolute `goals`. Both are keyed by axis, with x as 0."""

    @abstractmethod
    def is_moving(self) -> bool: ...

    @abstractmethod
    def halt(self) -> None: ...

    def set_light(self, channel: int, level: float) -> None:
        raise InputError(f"A {self.name} has no light of its own.")


_by_port: dict[str, Board] = {}
_sharing = threading.Lock()


def acquire(kind: type[Board], port: str, greet: Callable[[Link], Board]) -> Board:
    with _sharing:
        board = _by_port.get(port)
        if board is None or board.link.lost:
            link = Link(port, kind.name)
            try:
                board = _by_port[port] = greet(link)
            except BaseException:
                link.close()
                raise
        elif not isinstance(board, kind):
            raise InputError(f"{port} is in use by a {board.name}, so it cannot also be a {kind.name}.")
        board.users += 1
        return board


def release(board: Board) -> None:
    with _sharing:
        board.users -= 1
        if board.users <= 0:
            board.link.close()
