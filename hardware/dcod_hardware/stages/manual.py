"""A stage that the operator moves by hand."""

import threading
from collections.abc import Callable

from dcod_hardware.protocols import DeviceError, Position

# Shows the text and blocks. True: the operator has done it. False: they declined, or the event was set.
Prompt = Callable[[str, threading.Event], bool]

_DIRECTIONS = (
    ("to show what lies to the left", "to show what lies to the right"),
    ("to show what lies above", "to show what lies below"),
    ("towards the sensor", "away from the sensor"),
)


class ManualStage:
    """It counts from where the slide was on connecting, and trusts the operator."""

    def __init__(self) -> None:
        self.prompt: Prompt | None = None
        self._position: Position = (0.0, 0.0, 0.0)

    def position_um(self) -> Position:
        return self._position

    def move_to(self, position: Position, stopped: threading.Event) -> None:
        if self.prompt is None:
            raise DeviceError(
                "A manual stage needs an operator at this computer: use the window or dcod capture."
            )
        moves = [
            f"{abs(goal - now):g} µm {words[goal > now]}"
            for goal, now, words in zip(position, self._position, _DIRECTIONS, strict=True)
            if goal != now
        ]
        if self.prompt(f"Move the slide {', and '.join(moves)}.", stopped):
            self._position = position
        else:
            stopped.set()

    def close(self) -> None:
        self.prompt = None
