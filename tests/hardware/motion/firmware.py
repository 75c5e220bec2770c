"""Emulators of the boards' firmware, each behind a pseudo-terminal whose cable can be pulled."""

import json
import os
import re
import select
import threading
import time
from pathlib import Path

import pytest


class Firmware:
    """Motors that take time to travel, and the port. Positions are in steps."""

    def __init__(self, folder):
        self.port = str(folder / "tty")
        self.received = []
        self.light = 0.0
        self.frozen = False  # it neither reads nor answers
        self.jammed = False  # the motors count no steps
        self.lock = threading.RLock()
        self._from = self._to = (0, 0, 0)
        self._began_at, self._duration_s = 0.0, 0.0
        self._thread = None

    def __enter__(self):
        self.plug_in()
        return self

    def __exit__(self, *exception):
        self.unplug()

    def plug_in(self):
        tty = pytest.importorskip("tty")
        self._master, slave = os.openpty()
        tty.setraw(slave)
        Path(self.port).symlink_to(os.ttyname(slave))
        os.close(slave)
        self._plugged = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        if self._thread:
            self._plugged = False
            self._thread.join()
            self._thread = None
            os.close(self._master)
            Path(self.port).unlink()

    @property
    def steps(self):
        with self.lock:
            share = self._share
            return tuple(round(a + (b - a) * share) for a, b in zip(self._from, self._to, strict=True))

    @property
    def is_moving(self):
        return self._share < 1

    @property
    def _share(self):
        if not self._duration_s:
            return 1
        return 0 if self.jammed else min((time.monotonic() - self._began_at) / self._duration_s, 1)

    def travel(self, goal, steps_per_s):
        with self.lock:
            self._from, self._to = self.steps, tuple(goal)
            furthest = max(abs(b - a) for a, b in zip(self._from, self._to, strict=True))
            self._began_at, self._duration_s = time.monotonic(), furthest / steps_per_s

    def halt(self, at=None):
        with self.lock:
            self._from = self._to = tuple(at or self.steps)
            self._duration_s = 0

    def say(self, *lines):
        os.write(self._master, "".join(f"{line}\r\n" for line in lines).encode("latin-1"))

    def _serve(self):
        poller, is_open, line = select.poll(), False, ""
        poller.register(self._master, select.POLLIN)
        while self._plugged:
            events = dict(poller.poll(5)).get(self._master, 0)
            if self.frozen or (events & select.POLLHUP and not events & select.POLLIN):
                is_open = is_open and self.frozen
                time.sleep(0.002)
                continue
            with self.lock:
                if not is_open:
                    is_open, line = True, ""
                    self.opened()
                self.tick()
                for character in (
                    os.read(self._master, 1024).decode("latin-1") if events & select.POLLIN else ""
                ):
                    if self.realtime(character):
                        continue
                    if character in "\r\n":
                        self.received.append(line)
                        self.execute(line)
                        line = ""
                    else:
                        line += character

    def opened(self):
        pass

    def tick(self):
        pass

    def realtime(self, character):
        return False


class Grbl(Firmware):
    """GRBL 1.1 on an Arduino: it restarts when the port opens, and `ok` only means queued."""

    def __init__(self, folder, *, restarts_on_open=True, version="1.1h", work_offset_mm=None, **settings):
        super().__init__(folder)
        self.settings = {"13": 0, "20": 0, "22": 0, "100": 2000, "101": 2000, "102": 4000, "130": 5}
        self.settings |= {name.removeprefix("s"): value for name, value in settings.items()}
        self._restarts_on_open, self._version, self._offset_mm = restarts_on_open, version, work_offset_mm
        self.alarm = self._critical = False
        self.status_times = []
        self._reports = 0
        self._boots_at = None

    def opened(self):
        if self._restarts_on_open:
            self.power_cycle()

    def power_cycle(self):
        with self.lock:
            self.halt(at=(0, 0, 0))
            self.alarm, self._boots_at = bool(self.settings["22"]), time.monotonic() + 0.1

    def tick(self):
        if self._boots_at and time.monotonic() > self._boots_at:
            self._boots_at = None
            self._greet()

    def _greet(self):
        self._reports, self._critical = 0, False
        self.say("", f"Grbl {self._version} ['$' for help]", *["[MSG:'$H'|'$X' to unlock]"] * self.alarm)

    def hit_limit_switch(self):
        with self.lock:
            self.halt()
            self.alarm = self._critical = True
            self.say("ALARM:1", "[MSG:Reset to continue]")

    def realtime(self, character):
        if character == "\x18":
            self.alarm |= self.is_moving
            self.halt()
            self._boots_at = None
            self._greet()
        elif self._boots_at or self._critical:
            pass
        elif character == "?":
            self._report()
        elif character == "\x85":
            self.halt()
        else:
            return False
        return True

    def _report(self):
        self.status_times.append(time.monotonic())
        state = "Alarm" if self.alarm else "Jog" if self.is_moving else "Idle"
        offset = self._offset_mm or (0, 0, 0)
        mm = [steps / self.settings[f"10{axis}"] - offset[axis] for axis, steps in enumerate(self.steps)]
        wco = "" if self._reports % 10 else "|WCO:{:.3f},{:.3f},{:.3f}".format(*offset)
        self._reports += 1
        kind = "WPos" if self._offset_mm else "MPos"
        self.say("<{}|{}:{:.3f},{:.3f},{:.3f}|FS:0,0{}>".format(state, kind, *mm, wco))

    def execute(self, line):
        self.say(self._answer(line.replace(" ", "").upper()))

    def _answer(self, line):
        if len(line) >= 80:
            return "error:11"
        if line == "$$":
            self.say(*(f"${name}={value}" for name, value in self.settings.items()))
        elif line == "$X":
            self.say(*["[MSG:Caution: Unlocked]"] * self.alarm)
            self.alarm = False
        elif line == "$H":
            if not self.settings["22"]:
                return "error:5"
            self.halt(at=(-2000, -2000, -4000))
            self.alarm = False
        elif line.startswith("$J="):
            return "error:8" if self.alarm else self._jog(line[3:])
        elif line:
            return "error:9" if self.alarm or self.is_moving else "error:20"
        return "ok"

    def _jog(self, line):
        words = re.findall(r"([A-Z])(-?[\d.]+)", line)
        values, codes = dict(words), {value for letter, value in words if letter == "G"}
        if "F" not in values:
            return "error:22"
        goal = list(self.steps)
        for axis, letter in enumerate("XYZ"):
            if letter in values:
                mm = float(values[letter])
                mm += 0 if "53" in codes or not self._offset_mm else self._offset_mm[axis]
                if self.settings["20"] and not -self.settings["130"] <= mm <= 0:
                    return "error:15"
                goal[axis] = round(mm * self.settings[f"10{axis}"])
        self.travel(goal, float(values["F"]) / 60 * self.settings["100"])
        return "ok"


class Sangaboard(Firmware):
    """It was left in blocking mode, in which a move is answered only on arrival."""

    def __init__(self, folder, *, version="1.0.4", has_led=True):
        super().__init__(folder)
        self._version, self._has_led, self._blocking = version, has_led, True

    def execute(self, line):
        match line.split():
            case ["version"]:
                self.say(f"Sangaboard Firmware v{self._version}")
            case ["blocking_moves", mode]:
                self._blocking = mode == "true"
                self.say("done.")
            case ["p?"]:
                self.say("{} {} {}".format(*self.steps))
            case ["mr", *steps] if len(steps) == 3:
                self.travel([now + int(by) for now, by in zip(self.steps, steps, strict=True)], 4000)
                time.sleep(self._duration_s * self._blocking)
                self.say("done.")
            case ["moving?"]:
                self.say("true" if self.is_moving else "false")
            case ["stop"]:
                self.halt()
                self.say("Move aborted")
            case ["led_cc", level] if self._has_led:
                self.light = float(level)
                self.say("done.")
            case ["led_cc?"] if self._has_led:
                self.say(f"CC LED:{self.light:.2f}")
            case _:
                self.say("Type 'help' for a list of commands.")


class Uc2(Firmware):
    """It logs between its answers, spreads JSON over lines, and announces each arrival unasked."""

    def __init__(self, folder):
        super().__init__(folder)
        self._arrivals = []

    def hit_limit_switch(self):
        self.halt(at=(999_999, *self.steps[1:]))

    def opened(self):
        self.say("ets Jul 29 2019 12:21:46", "\xff\xfe rst:0x1 (POWERON_RESET)", "DEBUG: SerialProcess ready")

    def tick(self):
        while self._arrivals and not self.is_moving:
            stepper, qid = self._arrivals.pop()
            self._reply(
                steppers=[{"stepperid": stepper, "position": self.steps[stepper - 1], "isDone": 1}], qid=qid
            )

    def _reply(self, **fields):
        self.say("[I][SerialProcess.cpp] reply", "++", *json.dumps(fields, indent="\t").splitlines(), "--")

    def execute(self, line):
        request = json.loads(line)
        task, qid = request["task"], request.get("qid", 0)
        if task == "/state_get":
            self._reply(identifier_name="UC2_Feather", qid=qid)
        elif task == "/motor_get":
            steppers = [{"stepperid": index, "position": at} for index, at in enumerate((7, *self.steps))]
            self._reply(motor={"steppers": steppers}, qid=qid)
        elif task == "/motor_act":
            self._drive(request["motor"]["steppers"], qid)
            self._reply(qid=qid, success=1)
        elif task == "/laser_act":
            self.light = request["LASERval"] / 1023 if request["LASERid"] == 1 else self.light
            self._reply(qid=qid, success=1)

    def _drive(self, steppers, qid):
        goal = list(self._to)
        for stepper in steppers:
            axis = stepper["stepperid"] - 1
            if stepper.get("isstop"):
                goal[axis] = self.steps[axis]
            else:
                goal[axis] = stepper["position"] + (0 if stepper.get("isabs") else self.steps[axis])
            self._arrivals.append((axis + 1, qid))
        self.travel(goal, max((stepper.get("speed", 1e6) for stepper in steppers), default=1))
