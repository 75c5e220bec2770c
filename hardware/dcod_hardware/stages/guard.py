"""The one guard that every stage goes through: limits, the picture's axes, settling and Stop."""

import math
import threading
from collections.abc import Sequence

from dcod_core.errors import DcodError, InputError
from dcod_hardware.protocols import DeviceError, Position, Stage
from dcod_hardware.stages.settings import MAX_TRAVEL_UM, Span, StageSettings

Target = Sequence[float | None]  # x, y, z in µm; None leaves an axis where it is

_ROUNDING_UM = 1e-6
_READING_NOISE_UM = 0.5  # a locked z that is asked to stay where it was just read is not being moved


class LimitError(InputError):
    """A move was refused before it began."""


class MoveStopped(DcodError):
    """The operator stopped a move. Nothing is wrong with the stage."""


class GuardedStage:
    """Any thread may call any method. Moves take turns.

    A position is the point of the slide at the middle of the picture, in the picture's axes.
    Rising z takes the slide away from the sensor.
    """

    def __init__(self, driver: Stage, settings: StageSettings, step_um: Position | None = None) -> None:
        self.driver = driver
        self.limits = settings.limits
        self.by_hand = settings.driver == "manual"
        self.keeps_position = settings.keeps_position
        self._settle_s = settings.settle_s
        self._motors = [("xyz".index(axis[-1]), -1 if axis[0] == "-" else 1) for axis in settings.axes]
        self._step_um = [step_um[motor] if step_um else 0.0 for motor, _ in self._motors]
        self._turn = threading.Lock()
        self._moves: list[threading.Event] = []
        self._closed = False

    def position_um(self) -> Position:
        reading = self.driver.position_um()
        x, y, z = (sign * reading[motor] + 0.0 for motor, sign in self._motors)  # + 0.0 turns −0 into 0
        return x, y, z

    def check(self, *targets: Target) -> None:
        """Raises LimitError if a move from here to any of `targets` would be refused."""
        here = self.position_um()
        for target in targets:
            self._allowed(target, here)

    def move_to(self, target: Target, stopped: threading.Event | None = None) -> None:
        """Blocks until the stage has settled. Raises MoveStopped once `stopped` is set, as `stop` does."""
        self._move(target, stopped or threading.Event(), relative=False)

    def move_by(self, offset_um: Position, stopped: threading.Event | None = None) -> None:
        self._move(offset_um, stopped or threading.Event(), relative=True)

    def stop(self) -> None:
        """Halts the move under way and drops those that wait their turn. Never blocks, never fails."""
        for stopped in self._moves.copy():
            stopped.set()

    def close(self) -> None:
        was_closed, self._closed = self._closed, True
        self.stop()
        with self._turn:
            if not was_closed:
                self.driver.close()

    def _move(self, target: Target, stopped: threading.Event, *, relative: bool) -> None:
        self._moves.append(stopped)
        try:
            with self._turn:
                if self._closed:
                    raise DeviceError("The stage is disconnected: connect the rig again.")
                here = self.position_um()
                if relative:
                    target = [now + by if by else None for now, by in zip(here, target, strict=True)]
                goal = self._allowed(target, here)
                if goal != here and not stopped.is_set():
                    self.driver.move_to(self._in_motor_axes(goal), stopped)
                    stopped.wait(self._settle_s)
                if stopped.is_set():
                    raise MoveStopped("The stage was stopped before it arrived.")
        finally:
            self._moves.remove(stopped)

    def _in_motor_axes(self, position: Position) -> Position:
        by_motor = {motor: sign * value for (motor, sign), value in zip(self._motors, position, strict=True)}
        return by_motor[0], by_motor[1], by_motor[2]

    def _allowed(self, target: Target, here: Position) -> Position:
        axes = zip("xyz", target, here, self.limits.spans, self._step_um, strict=True)
        x, y, z = (_allowed_on_axis(*axis) for axis in axes)
        return x, y, z


def _allowed_on_axis(name: str, goal: float | None, now: float, span: Span | None, step_um: float) -> float:
    if not math.isfinite(now):
        raise DeviceError(
            f"The stage reports {name} = {now}, so it cannot be moved safely: connect it again."
        )
    if goal is None or goal == now:
        return now
    if not abs(goal) <= MAX_TRAVEL_UM:
        raise LimitError(f"No stage can go to {name} = {goal:g} µm: check the value and its unit.")
    if name == "z" and span is None:
        if abs(goal - now) <= _READING_NOISE_UM:
            return now
        raise LimitError(
            "z does not move until its limits are set, since the slide could hit the sensor: "
            "add z to [stage.limits] in the rig's profile."
        )
    low, high = span or (-MAX_TRAVEL_UM, MAX_TRAVEL_UM)
    # A stage that was left outside its limits may come back, but go no further out.
    lowest, highest = min(low, now) - _ROUNDING_UM, max(high, now) + _ROUNDING_UM
    if not lowest <= goal <= highest:
        raise LimitError(
            f"{name} = {goal:g} µm is outside the stage's limits ({low:g} to {high:g} µm): it did not move."
        )
    if not step_um:
        return float(goal)
    # The nearest whole step may lie past a limit.
    first, last = math.ceil(lowest / step_um), math.floor(highest / step_um)
    return min(max(round(goal / step_um), first), last) * step_um if first <= last else now
