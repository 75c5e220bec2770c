"""One suite for every stage driver."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from dcod_hardware.protocols import DeviceError
from dcod_hardware.rig import open_rig
from dcod_hardware.stages import LimitError, MoveStopped
from tests.hardware.cameras.micromanager_demo import demo_profile
from tests.hardware.motion.benches import BOARDS, board_profile, small_profile, stage_settings
from tests.hardware.remote.server_process import Server, eventually

FAR = (9000, 0, None)  # seconds away


@pytest.fixture(scope="module", params=["simulated", "manual", *BOARDS, "micromanager", "remote"])
def profile(request, tmp_path_factory):
    driver, folder = request.param, tmp_path_factory.mktemp("stage")
    with ExitStack() as stack:
        if driver in BOARDS:
            yield stack.enter_context(board_profile(driver, folder))[0]
        elif driver == "micromanager":
            yield demo_profile(folder)
        elif driver == "remote":
            yield stack.enter_context(Server(folder)).profile
        else:
            yield small_profile(stage=stage_settings(driver))


@pytest.fixture
def stage(profile):
    with open_rig(profile) as rig:
        if hasattr(rig.stage.driver, "prompt"):
            rig.stage.driver.prompt = lambda text, stopped: not stopped.wait(60 if "9000" in text else 0)
        rig.stage.move_to((0, 0, 0))
        yield rig.stage


def near(*position_um):
    return pytest.approx(position_um, abs=1)


def under_way(stage, pool):
    move = pool.submit(stage.move_to, FAR)
    eventually(lambda: stage.position_um()[0] > 0 or (hasattr(stage.driver, "prompt") and stage._moves))
    return move


def test_a_move_ends_only_on_arrival(stage):
    stage.move_to((300, -200, 40))
    assert stage.position_um() == near(300, -200, 40)
    stage.move_by((-100, 0, 10))
    assert stage.position_um() == near(200, -200, 50)
    stage.move_to((None, 25, None))
    assert stage.position_um() == near(200, 25, 50)


def test_no_move_passes_a_limit(stage):
    bad_values = (math.nan, math.inf, -math.inf, 1e300)
    for target in [
        (10_001, 0, 0),
        (50, -10_001, 0),
        (50, 0, -1),
        (0, 0, 501),
        *((9, 0, v) for v in bad_values),
    ]:
        for move in (stage.move_to, stage.move_by):
            with pytest.raises(LimitError, match="µm"):
                move(target)
    assert stage.position_um() == near(0, 0, 0)


def test_stop_from_another_thread_halts_the_move_and_those_behind_it(stage):
    with ThreadPoolExecutor() as pool:
        move = under_way(stage, pool)
        behind = pool.submit(stage.move_to, (None, 500, None))
        eventually(lambda: len(stage._moves) == 2)
        stage.stop()
        for ended in (move, behind):
            assert isinstance(ended.exception(30), MoveStopped)
    x_um, y_um, _ = stage.position_um()
    assert x_um < FAR[0] and y_um == 0
    threading.Event().wait(0.25)
    assert stage.position_um() == near(x_um, 0, 0)
    stage.move_by((0, 30, 0))
    assert stage.position_um() == near(x_um, 30, 0)


def test_a_move_stopped_beforehand_never_starts_and_an_idle_stop_is_forgotten(stage):
    stopped = threading.Event()
    stopped.set()
    with pytest.raises(MoveStopped):
        stage.move_to(FAR, stopped)
    assert stage.position_um() == near(0, 0, 0)
    stage.stop()
    stage.move_by((20, 0, 0))
    assert stage.position_um() == near(20, 0, 0)


def test_closing_halts_the_stage(stage):
    with ThreadPoolExecutor() as pool:
        move = under_way(stage, pool)
        stage.close()
        assert isinstance(move.exception(30), MoveStopped)
    stage.close()
    stage.stop()
    with pytest.raises(DeviceError, match="connect the rig again"):
        stage.move_by((1, 0, 0))
