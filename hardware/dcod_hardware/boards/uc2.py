"""openUC2's ESP32 firmware: a JSON request a line, answered by JSON between the lines ++ and --.

Firmware versions announce the end of a move in different ways, but all report the position. So a move has
ended when the position is the goal.
"""

from contextlib import suppress
from typing import Any

import msgspec

from dcod_hardware.boards.board import Board, Counts
from dcod_hardware.boards.link import REPLY_S, Link, Silence

FULL_LIGHT = 1023
_GREETINGS = 4  # the board may restart when the port opens
_LOST_POSITION = 999_999  # what the firmware reports once an end stop has been hit
_ACCELERATION_S = 0.1  # from rest to full speed


class _Stepper(msgspec.Struct):
    stepperid: int
    position: int | None = None


class _Motor(msgspec.Struct):
    steppers: list[_Stepper] = []


class _Reply(msgspec.Struct):
    qid: int = 0
    motor: _Motor | None = None
    error: Any = None


class Uc2(Board):
    name = "openUC2 board"

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._request_id = 0
        self._goals: dict[int, int] = {}
        for _ in range(_GREETINGS - 1):
            with suppress(Silence):
                self._ask("/state_get", within_s=REPLY_S / 2)
                return
        self._ask("/state_get")

    def position(self) -> Counts:
        motor = self._ask("/motor_get", position=True).motor
        if motor is None:
            raise self.link.error("has no motors: install firmware that has them")
        steps = {stepper.stepperid: stepper.position or 0 for stepper in motor.steppers}
        if _LOST_POSITION in steps.values():
            raise self.link.error(
                "hit an end stop and lost its position: home it with openUC2's own software"
            )
        return steps.get(1, 0), steps.get(2, 0), steps.get(3, 0)

    def start(self, goals: dict[int, float], counts_per_s: dict[int, float]) -> None:
        self._goals = {axis: round(goal) for axis, goal in goals.items()}
        steppers = []
        for axis, goal in self._goals.items():
            speed = max(1, round(counts_per_s[axis]))
            ramp = {"isaccel": 1, "accel": round(speed / _ACCELERATION_S)}
            steppers.append(
                {"stepperid": axis + 1, "position": goal, "isabs": 1, "speed": speed, "isen": 1, **ramp}
            )
        self._ask("/motor_act", motor={"steppers": steppers})

    def is_moving(self) -> bool:
        position = self.position()
        return any(position[axis] != goal for axis, goal in self._goals.items())

    def halt(self) -> None:
        axes, self._goals = self._goals, {}
        self._ask(
            "/motor_act", motor={"steppers": [{"stepperid": axis + 1, "isstop": True} for axis in axes]}
        )

    def set_light(self, channel: int, level: float) -> None:
        self._ask("/laser_act", LASERid=channel, LASERval=round(level * FULL_LIGHT))

    def _ask(self, task: str, *, within_s: float = REPLY_S, **fields: Any) -> _Reply:
        with self.link.lock:
            self._request_id = self._request_id % 254 + 1
            self.link.discard_input()
            self.link.send(msgspec.json.encode({"task": task, "qid": self._request_id, **fields}) + b"\n")
            lines, text = self.link.lines(within_s), ""
            while True:
                line = next(lines)
                if line != "--":
                    text = "" if line.endswith("++") else text + line
                    continue
                # Log lines and news of earlier moves come between the answers.
                with suppress(msgspec.DecodeError):
                    reply = msgspec.json.decode(text, type=_Reply)
                    if reply.error or reply.qid == -self._request_id:
                        raise self.link.error(f"refused {task}: check its firmware")
                    if reply.qid == self._request_id or task == "/state_get":
                        return reply
