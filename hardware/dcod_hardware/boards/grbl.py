"""GRBL 1.1. Every move is a jog, since a cancelled jog keeps the position and an aborted G1 may not."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from dcod_hardware.boards.board import Board, Counts
from dcod_hardware.boards.link import REPLY_S, Link, Silence
from dcod_hardware.protocols import DeviceError

BOOT_S = 3.0
STATUS_PERIOD_S = 0.2  # GRBL asks for at most five status requests a second
_HOMING_S = 180.0
_RESET, _JOG_CANCEL = b"\x18", b"\x85"
_NUMBER = r"(-?\d+\.?\d*)"

_ALARMS = {
    "1": "a limit switch was hit. Move the stage off it by hand",
    "2": "a move would pass its soft limits. Narrow the limits in the rig's profile",
    "3": "it was reset while moving. Check where the slide is",
    **dict.fromkeys("6789", "homing failed. Check the limit switches"),
}
_ERRORS = {
    "5": "homing is not enabled on it. Send it $22=1, or take home out of the rig's profile",
    "8": "it is locked or busy. Check its buttons and switches",
    "15": "the move would pass its soft limits. Narrow the limits in the rig's profile",
}


class _Status(NamedTuple):
    state: str
    position_um: Counts
    fresh_until: float


class Grbl(Board):
    """Counts are µm in machine coordinates, so work offsets left by other programs do not matter."""

    name = "GRBL board"
    counts_per_um = (1.0, 1.0, 1.0)
    slack_counts = 1.0  # it reports to 1 µm

    def __init__(self, link: Link, *, home: bool) -> None:
        super().__init__(link)
        self._fault: str | None = None
        self._offset_um: Counts | None = None
        self._status: _Status | None = None
        self._next_request_at = 0.0
        self._restart()
        settings = dict(re.findall(rf"\$(\d+)={_NUMBER}", " ".join(self._command("$$"))))
        steps_per_mm = [float(settings.get(key, 0)) for key in ("100", "101", "102")]
        if min(steps_per_mm) <= 0:
            raise link.error("does not know its steps per mm: set $100, $101 and $102")
        if settings.get("13") == "1":
            raise link.error("reports in inches: send it $13=0")
        self.step_counts = (1000 / steps_per_mm[0], 1000 / steps_per_mm[1], 1000 / steps_per_mm[2])
        if home:
            self._command("$H", within_s=_HOMING_S)
        elif settings.get("22") == "1":
            raise link.error("must be homed: set home = true in the rig's profile")
        else:
            self._command("$X")  # clears an old alarm, and does nothing if there is none
        self.position()

    def position(self) -> Counts:
        return self._read_status().position_um

    def start(self, goals: dict[int, float], counts_per_s: dict[int, float]) -> None:
        words = "".join(f"{'XYZ'[axis]}{um / 1000:.5f}" for axis, um in goals.items())
        with self.link.lock:
            before = self._read_status()
            self._command(f"$J=G21G90G53{words}F{min(counts_per_s.values()) * 60 / 1000:.2f}")
            # Taken as read until the next report is due, so that a Stop does not wait for one.
            self._status = before._replace(state="Jog")

    def is_moving(self) -> bool:
        return self._read_status().state != "Idle"

    def halt(self) -> None:
        # GRBL picks this byte out of the stream, so it need not wait for the port's lock.
        self.link.send(_JOG_CANCEL)
        self._status = None

    def _restart(self) -> None:
        # Opening the port resets most boards. The others say nothing until they are asked to.
        with suppress(Silence):
            self._await_banner(BOOT_S)
            return
        self.link.send(_RESET)
        self._await_banner(REPLY_S)

    def _await_banner(self, within_s: float) -> None:
        banner = next(line for line in self.link.lines(within_s) if "Grbl" in line)
        if "Grbl 0." in banner or "Grbl 1.0" in banner:
            raise self.link.error("is too old to be stopped safely: install GRBL 1.1")

    def _command(self, line: str, within_s: float = REPLY_S) -> list[str]:
        with self.link.lock:
            self._status = None
            answer = []
            for reply in self._ask(f"{line}\n".encode(), within_s):
                if reply == "ok":
                    break
                if reply.startswith("error:"):
                    reason = _ERRORS.get(reply[6:], "look it up in GRBL's list of error codes")
                    raise self.link.error(f"answered {reply}: {reason}")
                answer.append(reply)
            return answer

    def _read_status(self) -> _Status:
        with self.link.lock:
            status = self._status
            if status is None or time.monotonic() > status.fresh_until:
                time.sleep(max(0, self._next_request_at - time.monotonic()))
                report = next(line for line in self._ask(b"?") if line.startswith("<"))
                self._next_request_at = time.monotonic() + STATUS_PERIOD_S
                status = self._status = self._parse(report)
            return status

    def _parse(self, report: str) -> _Status:
        state = re.split(r"[|:>]", report[1:])[0]
        if state == "Alarm":
            raise self._failure("is in alarm: check its limit switches")
        if state not in ("Idle", "Jog"):
            raise self._failure(f"is in the state {state}: check its buttons and switches")
        fields = {
            name: (1000 * float(x), 1000 * float(y), 1000 * float(z))
            for name, x, y, z in re.findall(rf"(\w+):{_NUMBER},{_NUMBER},{_NUMBER}", report)
        }
        # The offset comes in the first report after a reset, and only now and then afterwards.
        self._offset_um = fields.get("WCO", self._offset_um)
        if "MPos" in fields:
            return _Status(state, fields["MPos"], self._next_request_at)
        if "WPos" not in fields or self._offset_um is None:
            raise self.link.error("does not report its position: send it $10=1")
        x, y, z = (work + offset for work, offset in zip(fields["WPos"], self._offset_um, strict=True))
        return _Status(state, (x, y, z), self._next_request_at)

    def _ask(self, question: bytes, within_s: float = REPLY_S) -> Iterator[str]:
        if self._fault:
            raise self.link.error(self._fault)
        self.link.send(question)
        for line in self.link.lines(within_s):
            if line.startswith("ALARM:"):
                reason = _ALARMS.get(line[6:], "look it up in GRBL's list of alarm codes")
                raise self._failure(f"raised {line}: {reason}")
            if "Grbl" in line:
                raise self._failure("has restarted and lost its position: check its power")
            yield line

    def _failure(self, what: str) -> DeviceError:
        """The position can no longer be trusted, so every later call fails with the same words."""
        self._fault, self._status = what, None
        return self.link.error(what)
