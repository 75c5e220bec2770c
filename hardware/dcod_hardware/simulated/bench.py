"""The simulated stage and light."""

import math
import threading
import time

from dcod_hardware.protocols import Position
from dcod_hardware.simulated.microscope import Microscope

_TICK_S = 0.01


class SimulatedStage:
    def __init__(self, microscope: Microscope, speed_um_s: float) -> None:
        self._microscope, self._speed_um_s = microscope, speed_um_s

    def position_um(self) -> Position:
        return self._microscope.position_um

    def move_to(self, position: Position, stopped: threading.Event) -> None:
        start, began_at = self.position_um(), time.monotonic()
        duration_s = math.dist(start, position) / self._speed_um_s
        while not stopped.wait(min(_TICK_S, duration_s)):
            elapsed_s = time.monotonic() - began_at
            if elapsed_s >= duration_s:
                self._microscope.position_um = position
                return
            x, y, z = (a + (b - a) * elapsed_s / duration_s for a, b in zip(start, position, strict=True))
            self._microscope.position_um = x, y, z

    def close(self) -> None:
        """There is nothing to let go of."""


class SimulatedLight:
    def __init__(self, microscope: Microscope) -> None:
        self._microscope = microscope

    def switch(self, on: bool) -> None:
        self._microscope.light_on = on

    def close(self) -> None:
        """There is nothing to let go of."""
