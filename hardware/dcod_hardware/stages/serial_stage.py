"""A stage on any serial board: start the motors, then watch them until they arrive or must halt."""

import threading
import time
from contextlib import suppress

from dcod_hardware.boards.board import Board, Counts, release
from dcod_hardware.protocols import DeviceError, Position

POLL_S = 0.02
STALL_S = 3.0  # a board that claims to move but counts no step for this long is stuck
_BRAKING_S = 10.0


class SerialStage:
    def __init__(self, board: Board, counts_per_um: Counts, speed_um_s: float) -> None:
        self._board = board
        self._counts_per_um = counts_per_um
        self._speed_um_s = speed_um_s

    @property
    def step_um(self) -> Position:
        return self._in_um(self._board.step_counts)

    def position_um(self) -> Position:
        return self._in_um(self._board.position())

    def move_to(self, position: Position, stopped: threading.Event) -> None:
        board = self._board
        wanted = [um * scale for um, scale in zip(position, self._counts_per_um, strict=True)]
        # An axis that is to stay is left out, or rounding could move it by a step.
        goals = {
            axis: wanted[axis]
            for axis, now in enumerate(board.position())
            if abs(wanted[axis] - now) >= board.step_counts[axis] / 2
        }
        if not goals:
            return
        try:
            board.start(goals, {axis: self._speed_um_s * self._counts_per_um[axis] for axis in goals})
            self._watch(stopped)
        except BaseException:
            with suppress(DeviceError):
                board.halt()
            raise
        if stopped.is_set():
            self._brake()
        elif any(abs(board.position()[axis] - goal) > board.slack_counts for axis, goal in goals.items()):
            raise board.link.error("stopped short of its target: check its limit switches")

    def close(self) -> None:
        release(self._board)

    def _watch(self, stopped: threading.Event) -> None:
        last, last_step_at = None, time.monotonic()
        while not stopped.wait(POLL_S) and self._board.is_moving():
            if (now := self._board.position()) != last:
                last, last_step_at = now, time.monotonic()
            elif time.monotonic() - last_step_at > STALL_S:
                raise self._board.link.error("has stalled: check its power and its limit switches")

    def _brake(self) -> None:
        self._board.halt()
        last, deadline = None, time.monotonic() + _BRAKING_S
        while (now := self._board.position()) != last or self._board.is_moving():
            if time.monotonic() > deadline:
                raise self._board.link.error("does not stop: switch its power off")
            last = now
            time.sleep(POLL_S)

    def _in_um(self, counts: Counts) -> Position:
        x, y, z = (count / scale for count, scale in zip(counts, self._counts_per_um, strict=True))
        return x, y, z
