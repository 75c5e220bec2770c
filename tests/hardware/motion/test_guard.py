"""The guard's rules, on a stage that arrives at once."""

import math
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcod_core.errors import InputError
from dcod_hardware.protocols import DeviceError
from dcod_hardware.stages import GuardedStage, LimitError, MoveStopped, open_stage
from dcod_hardware.stages.settings import Limits, StageSettings


class InstantStage:
    def __init__(self, position=(0.0, 0.0, 0.0)):
        self.position = position

    def position_um(self):
        return self.position

    def move_to(self, position, stopped):
        self.position = position


def guarded(start=(0.0, 0.0, 0.0), step_um=None, **settings):
    return GuardedStage(
        InstantStage(start), StageSettings(driver="simulated", settle_s=0, **settings), step_um
    )


def test_z_does_not_move_until_its_limit_is_set():
    stage = guarded(start=(0, 0, 12.0))
    for move, target in ((stage.move_by, (5, 0, 1)), (stage.move_to, (5, 0, 0))):
        with pytest.raises(LimitError, match=r"add z to \[stage.limits\]"):
            move(target)
    assert stage.position_um() == (0, 0, 12)
    for _ in range(10):
        stage.move_by((1, 0, -0.4))  # too small to tell from a reading's noise, and it must not add up
    assert stage.position_um() == (10, 0, 12)


@given(
    st.lists(st.tuples(st.booleans(), st.tuples(*[st.floats(-150, 150) | st.floats()] * 3)), max_size=20),
    st.sampled_from([None, (0.3, 12.5, 7.0)]),
    st.sampled_from([("x", "y", "z"), ("-y", "x", "-z")]),
)
def test_no_run_of_moves_leaves_the_limits(moves, step_um, axes):
    limits = Limits(x_um=(-100, 100), y_um=(-20, 60), z_um=(-5, 95))
    stage = guarded(limits=limits, step_um=step_um, axes=axes)
    for relative, target in moves:
        before = stage.position_um()
        try:
            (stage.move_by if relative else stage.move_to)(target)
        except LimitError:
            assert stage.position_um() == before
        for value, (low, high) in zip(stage.position_um(), limits.spans, strict=True):
            assert low - 1e-5 <= value <= high + 1e-5


def test_rounding_to_a_step_stays_inside_a_limit():
    stage = guarded(limits=Limits(z_um=(-20, 20)), step_um=(1, 1, 12.5))
    stage.move_to((None, None, -20))
    assert stage.position_um()[2] == -12.5


def test_a_stage_outside_its_limits_may_only_come_back():
    stage = guarded(start=(0, 0, -50.0), limits=Limits(z_um=(0, 100)))
    with pytest.raises(LimitError):
        stage.move_by((0, 0, -1))
    stage.move_by((5, 0, 0))
    stage.move_by((0, 0, 10))
    assert stage.position_um() == (5, 0, -40)


def test_axes_turn_the_motors_into_the_pictures_directions():
    stage = guarded(axes=("-y", "x", "-z"), limits=Limits(z_um=(0, 10)))
    stage.move_to((1, 2, 3))
    assert stage.driver.position == (2, -1, -3)
    assert stage.position_um() == (1, 2, 3)


def test_a_stage_that_reports_no_number_is_not_moved():
    with pytest.raises(DeviceError, match="z = nan"):
        guarded(start=(0, 0, math.nan)).move_by((1, 0, 0))


def test_a_move_waits_to_settle():
    waits = []

    class Watched(threading.Event):
        def wait(self, timeout=None):
            waits.append(timeout)

    GuardedStage(InstantStage(), StageSettings(driver="simulated", settle_s=0.7)).move_by(
        (1, 0, 0), Watched()
    )
    assert waits == [0.7]


def test_the_manual_stage_says_what_to_do_and_stays_put_if_declined():
    stage = open_stage(StageSettings(driver="manual", settle_s=0, limits=Limits(z_um=(0, 100))))
    with pytest.raises(DeviceError, match="needs an operator"):
        stage.move_by((1, 0, 0))
    asked = []
    stage.driver.prompt = lambda text, stopped: asked.append(text) or len(asked) == 1
    stage.move_by((-250, 0, 20))
    with pytest.raises(MoveStopped):
        stage.move_by((0, 5, 0))
    assert asked[0] == "Move the slide 250 µm to show what lies to the left, and 20 µm away from the sensor."
    assert stage.position_um() == (-250, 0, 20)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"driver": "grbl"}, "needs its port"),
        ({"driver": "uc2", "port": "COM3"}, "steps_per_um"),
        ({"driver": "uc2", "port": "COM3", "steps_per_um": (1, -1, 1)}, "reverse an axis"),
        ({"driver": "uc2", "port": "COM3", "steps_per_um": (1, math.nan, 1)}, "above 0"),
        ({"driver": "manual", "speed_um_s": math.nan}, "speed_um_s"),
        ({"driver": "manual", "settle_s": -1}, "settle_s"),
        ({"driver": "manual", "axes": ("x", "-x", "z")}, "once each"),
        ({"driver": "manual", "axes": ("z", "y", "x")}, "then z"),
        ({"driver": "manual", "home": True}, "Only a grbl"),
        ({"driver": "grbl", "port": "COM3", "home": True}, "Homing moves z"),
        ({"driver": "grbl", "port": "COM3", "limits": Limits(z_um=(-100, 100))}, "protect the sensor"),
    ],
)
def test_impossible_settings_are_refused_by_name(settings, words):
    with pytest.raises(InputError, match=words):
        StageSettings(**settings)


@pytest.mark.parametrize("span", [(5, 1), (math.nan, 1), (0, math.inf)])
def test_impossible_limits_are_refused(span):
    with pytest.raises(InputError, match="z limits"):
        Limits(z_um=span)
