"""The OpenFlexure Sangaboard, firmware 1.x. It counts steps, moves relatively and sets its own speed."""

import re
import time
from contextlib import suppress

from dcod_hardware.boards.board import Board, Counts
from dcod_hardware.boards.link import REPLY_S, Link, Silence

_GREETINGS = 3  # older boards restart when the port opens, and miss the first
_PAUSE_S = 0.001  # the maker's client leaves this between commands


class Sangaboard(Board):
    name = "Sangaboard"

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        if self._version().startswith("0."):
            raise link.error("has firmware that cannot stop a move: install version 1")
        # The board remembers this mode, and in the other one it does not answer until it has arrived.
        self._ask("blocking_moves false")

    def position(self) -> Counts:
        x, y, z = map(int, self._ask("p?", r"(-?\d+) (-?\d+) (-?\d+)").groups())
        return x, y, z

    def start(self, goals: dict[int, float], counts_per_s: dict[int, float]) -> None:
        with self.link.lock:
            steps = [round(goals.get(axis, now) - now) for axis, now in enumerate(self.position())]
            self._ask("mr {} {} {}".format(*steps))

    def is_moving(self) -> bool:
        return self._ask("moving?", "true|false")[0] == "true"

    def halt(self) -> None:
        self._ask("stop")

    def set_light(self, channel: int, level: float) -> None:
        with self.link.lock:
            self._ask(f"led_cc {level:.3f}")
            if not self._ask("led_cc?")[0].startswith("CC LED:"):
                raise self.link.error("has no LED driver: take the light out of the rig's profile")

    def _version(self) -> str:
        pattern = r"(?:Sangaboard Firmware|OpenFlexure Motor Board) v(.+)"
        for _ in range(_GREETINGS - 1):
            with suppress(Silence):
                return self._ask("version", pattern, REPLY_S / 2)[1]
        return self._ask("version", pattern)[1]

    def _ask(self, command: str, pattern: str = ".+", within_s: float = REPLY_S) -> re.Match[str]:
        with self.link.lock:
            time.sleep(_PAUSE_S)
            self.link.discard_input()
            self.link.send(f"{command}\n".encode())
            return next(match for line in self.link.lines(within_s) if (match := re.fullmatch(pattern, line)))
