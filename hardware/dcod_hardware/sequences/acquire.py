"""Drives a rig through a plan. It holds one frame at a time."""

import math
import threading
import time
import uuid
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import NamedTuple

from dcod_core.errors import DcodError, InputError
from dcod_core.files.captures import Capture
from dcod_core.files.experiment import Experiment
from dcod_core.files.frames import Membership
from dcod_core.frame import Frame
from dcod_core.optics import Optics
from dcod_core.prepare import prepare
from dcod_hardware.protocols import Position
from dcod_hardware.rig import Rig
from dcod_hardware.sequences.plan import Place, Plan
from dcod_hardware.stages import MoveStopped
from dcod_hardware.stages.guard import Target

_TICK_S = 0.25
_WATCH_S = 2.0  # how often the stage is asked for a sign of life during a wait


class Shot(NamedTuple):
    frame: Frame
    optics: Optics  # with this height's distance, where the rig knows it
    membership: Membership
    name: str
    last_height: bool  # it completes one sample
    last_position: bool  # it completes one time point

    def store(self, experiment: Experiment) -> Capture:
        return experiment.add_capture(self.frame, self.optics, name=self.name, sequence=self.membership)


class Progress(NamedTuple):
    done: float  # the share of the sequence, up to 1
    text: str
    shot: Shot | None = None
    warning: str | None = None


def acquire(plan: Plan, rig: Rig, stopped: threading.Event | None = None) -> Generator[Progress, None, None]:
    """Setting `stopped` ends it quietly, with the stage halted where it is. An error puts the light off."""
    stopped = stopped or threading.Event()
    if plan.moves_stage and rig.stage is None:
        raise InputError(
            'This sequence needs a stage: add [stage] to the rig\'s profile, with driver = "manual" to move '
            "the slide by hand."
        )
    was_lit = bool(rig.light and rig.light.is_on)
    try:
        with suppress(MoveStopped):
            yield from _Sequence(plan, rig, stopped).run()
        if not was_lit:
            _switch(rig, False)
    except BaseException:
        if rig.light:
            rig.light.put_off()
        raise


class _Sequence:
    def __init__(self, plan: Plan, rig: Rig, stopped: threading.Event) -> None:
        self._plan, self._rig, self._stopped = plan, rig, stopped
        self._stage = rig.stage if plan.moves_stage else None
        self._id = uuid.uuid4().hex
        self._taken, self._share = 0, 0.0
        self._began_at, self._waited_s, self._this_wait_s = time.monotonic(), 0.0, 0.0

    def run(self) -> Iterator[Progress]:
        plan, stage = self._plan, self._stage
        start = stage.position_um() if stage else (0.0, 0.0, 0.0)
        places = self._places(start)
        route = [[self._target(place, level, start) for level in range(plan.heights)] for place in places]
        if stage:
            stage.check(*(target for heights in route for target in heights))
        due_at, late_points = time.monotonic(), 0
        for point in range(plan.time_points):
            if point:
                due_at += plan.interval_s
                yield from self._wait(due_at, point)
            if self._stopped.is_set():
                return
            late_s = time.monotonic() - due_at
            if point and plan.interval_s and late_s > plan.interval_s / 2:
                # Hurrying to catch up would bunch the next points together.
                due_at, late_points = due_at + late_s, late_points + 1
                if late_points == 1:
                    yield self._warning(f"Time point {point + 1} is {late_s:.2g} s late")
            yield from self._visit(point, places, route)
        if late_points > 1:
            yield self._warning(f"{late_points} of the {plan.time_points} time points were late")
        if stage and not stage.by_hand:
            yield Progress(1.0, "Going back to the start")
            stage.move_to(start if self._moves_z else (*start[:2], None), self._stopped)

    def _places(self, start: Position) -> list[Place]:
        if not self._plan.tiles:
            return list(self._plan.positions) or [Place(x_um=start[0], y_um=start[1])]
        rig, shape = self._rig, self._rig.camera.info.shape
        optics = rig.optics
        if shape is None or optics.source_distance_um:
            # Only a frame tells how much of the slide a tile shows.
            _switch(rig, True)
            frame = rig.capture()
            shape, optics = frame.counts.shape[:2], rig.optics_for(frame)
            if optics.source_distance_um and optics.distance_um is None:
                from dcod_core.focus import find_focus

                optics = optics.refocused(find_focus(prepare(frame, optics)))
        return self._plan.tile_places(start, shape, optics)

    @property
    def _moves_z(self) -> bool:
        return self._plan.heights > 1 or any(place.z_um is not None for place in self._plan.positions)

    def _target(self, place: Place, level: int, start: Position) -> Target:
        z_um = (start[2] if place.z_um is None else place.z_um) + level * self._plan.height_step_um
        return place.x_um, place.y_um, z_um if self._moves_z else None

    def _visit(self, point: int, places: list[Place], route: list[list[Target]]) -> Iterator[Progress]:
        plan, rig = self._plan, self._rig
        if point == 0 or plan.dark_between:
            _switch(rig, True)
        for index, (place, targets) in enumerate(zip(places, route, strict=True)):
            for level, target in enumerate(targets):
                if self._stopped.is_set():
                    raise MoveStopped
                membership = Membership(id=self._id, kind=plan.kind, time=point, position=index, height=level)
                name, text = self._name(membership, place), f"Capture {self._taken + 1} of {plan.shot_count}"
                yield Progress(self._done, text)
                if self._stage:
                    self._stage.move_to(target, self._stopped)
                self._check_light()
                frame = rig.capture()
                self._taken += 1
                last_height = level == plan.heights - 1
                last_position = last_height and index == len(places) - 1
                shot = Shot(frame, rig.optics_for(frame), membership, name, last_height, last_position)
                yield Progress(self._done, text, shot)

    def _wait(self, due_at: float, point: int) -> Iterator[Progress]:
        rig, waited_before_s = self._rig, self._waited_s
        began_at = watched_at = time.monotonic()
        if self._plan.dark_between:
            _switch(rig, False)
        while (left_s := due_at - time.monotonic()) > 0 and not self._stopped.is_set():
            minutes, seconds = divmod(math.ceil(left_s), 60)
            wait = f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
            yield Progress(self._done, f"Point {point + 1} in {wait}")
            self._stopped.wait(min(_TICK_S, due_at - time.monotonic()))
            self._this_wait_s = time.monotonic() - began_at
            self._waited_s = waited_before_s + self._this_wait_s
            if not self._plan.dark_between:
                self._check_light()
            # A lost stage is told at once, while the operator may still be there, not at the next point.
            if rig.stage and time.monotonic() - watched_at > _WATCH_S:
                rig.stage.position_um()
                watched_at = time.monotonic()
        self._this_wait_s = 0.0

    def _check_light(self) -> None:
        """Whoever put a laser off must not be surprised by its coming back."""
        if self._rig.light and not self._rig.light.is_on:
            raise DcodError("The light was switched off, so the sequence has ended. Its captures are kept.")

    def _name(self, membership: Membership, place: Place) -> str:
        plan = self._plan
        parts = (
            f"time {membership.time + 1}" if plan.time_points > 1 else "",
            place.name or (f"position {membership.position + 1}" if plan.positions else ""),
            f"height {membership.height + 1}" if plan.heights > 1 else "",
        )
        return ", ".join(filter(None, parts))

    def _warning(self, what: str) -> Progress:
        advice = f"the rig cannot keep an interval of {self._plan.interval_s:g} s"
        return Progress(self._done, what, warning=f"{what}: {advice}. Each capture holds its true time.")

    @property
    def _done(self) -> float:
        """By time, not by count, since most of a time-lapse is waiting."""
        plan, now = self._plan, time.monotonic()
        if self._taken:
            shot_s = (now - self._began_at - self._waited_s) / self._taken
            point_s = shot_s * plan.place_count * plan.heights
            points_left = (plan.shot_count - self._taken) // (plan.place_count * plan.heights)
            waits_s = points_left * max(plan.interval_s - point_s, 0) - self._this_wait_s
            left_s = shot_s * (plan.shot_count - self._taken) + max(waits_s, 0)
            self._share = max(self._share, 1 - left_s / max(now - self._began_at + left_s, 1e-9))
        return self._share


def _switch(rig: Rig, on: bool) -> None:
    if rig.light:
        rig.light.switch(on)
