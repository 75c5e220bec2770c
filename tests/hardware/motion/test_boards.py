"""What is particular to the serial boards, and how each fails."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import serial

from dcod_hardware.boards import grbl
from dcod_hardware.protocols import DeviceError
from dcod_hardware.stages import open_stage, serial_stage
from dcod_hardware.stages.settings import Limits
from tests.hardware.motion import firmware
from tests.hardware.motion.benches import BOARDS, stage_settings
from tests.hardware.remote.server_process import eventually


@pytest.fixture(params=BOARDS)
def bench(request, tmp_path):
    with BOARDS[request.param](tmp_path) as board:
        yield board, stage_settings(request.param, board.port)


def connected(settings):
    return closing(open_stage(settings))


def failure_in_mid_move(stage, board, mishap):
    with ThreadPoolExecutor() as pool:
        move = pool.submit(stage.move_by, (9000, 0, 0))
        eventually(lambda: board.is_moving)
        mishap()
        error = move.exception(30)
    assert isinstance(error, DeviceError) and board.port in str(error)
    return str(error)


def test_the_motors_make_the_right_steps_and_an_unmoved_axis_none(bench):
    board, settings = bench
    with connected(settings) as stage:
        stage.move_to((100, -50.5, 10.25))
        assert board.steps == (200, -101, 41) and not board.is_moving
        stage.move_by((10, 0, 0))
        assert board.steps == (220, -101, 41)


def test_a_pulled_cable_is_told_and_reconnecting_works(bench):
    board, settings = bench
    with connected(settings) as stage:
        assert "disconnected: check its cable" in failure_in_mid_move(stage, board, board.unplug)
        stage.stop()
        with pytest.raises(DeviceError, match="no such port"):
            open_stage(settings)
        board.halt()
        board.plug_in()
        with connected(settings) as again:
            again.move_to((None, 40, None))
            assert board.steps[1] == 80


def test_a_board_that_falls_silent_is_told(bench):
    board, settings = bench
    with connected(settings) as stage:
        assert "does not answer" in failure_in_mid_move(stage, board, lambda: setattr(board, "frozen", True))


def test_a_stalled_stage_is_told_and_halted(bench, monkeypatch):
    monkeypatch.setattr(serial_stage, "STALL_S", 0.3)
    board, settings = bench
    with connected(settings) as stage:
        assert "stalled" in failure_in_mid_move(stage, board, lambda: setattr(board, "jammed", True))
        eventually(lambda: not board.is_moving or board._to == board.steps)


def test_a_port_that_another_program_holds_is_named(tmp_path):
    with (
        firmware.Uc2(tmp_path) as board,
        serial.Serial(board.port, exclusive=True),
        pytest.raises(DeviceError, match="another program"),
    ):
        open_stage(stage_settings("uc2", board.port))


def test_ctrl_c_in_mid_move_halts_the_motors(bench):
    class Interrupting:
        def is_set(self):
            return False

        def wait(self, timeout):
            raise KeyboardInterrupt

    board, settings = bench
    with connected(settings) as stage, pytest.raises(KeyboardInterrupt):
        stage.move_by((9000, 0, 0), Interrupting())
    eventually(lambda: not board.is_moving)
    assert board.steps[0] < 18_000


@pytest.mark.parametrize(
    ("mishap", "words"),
    [("hit_limit_switch", "ALARM:1: a limit switch"), ("power_cycle", "lost its position")],
)
def test_grbl_stays_refused_after_an_alarm_until_it_is_reconnected(tmp_path, monkeypatch, mishap, words):
    monkeypatch.setattr(grbl, "BOOT_S", 0.1)
    with firmware.Grbl(tmp_path, restarts_on_open=False) as board:
        settings = stage_settings("grbl", board.port)
        with connected(settings) as stage:
            assert words in failure_in_mid_move(stage, board, getattr(board, mishap))
            with pytest.raises(DeviceError, match=words):
                stage.move_by((1, 0, 0))
        with connected(settings) as stage:
            stage.move_to((10, 0, 0))
            assert board.steps == (20, 0, 0)


def test_grbl_ignores_work_offsets_and_is_not_asked_too_often(tmp_path):
    with (
        firmware.Grbl(tmp_path, work_offset_mm=(1.5, -2, 0.25)) as board,
        connected(stage_settings("grbl", board.port)) as stage,
    ):
        stage.move_to((600, 0, 50))
        assert board.steps == (1200, 0, 200)
        assert [stage.position_um() for _ in range(50)][-1] == pytest.approx((600, 0, 50))
        assert np.diff(board.status_times).min() >= 0.19


def test_grbl_homes_and_tells_of_its_own_soft_limits(tmp_path):
    with firmware.Grbl(tmp_path, s20=1, s22=1) as board:
        settings = stage_settings("grbl", board.port, home=True, limits=Limits(z_um=(-1200, -500)))
        with connected(settings) as stage:
            assert stage.position_um() == (-1000, -1000, -1000)
            with pytest.raises(DeviceError, match="soft limits"):
                stage.move_to((50, None, None))
            stage.move_by((0, 0, 100))
            assert board.steps == (-2000, -2000, -3600)


@pytest.mark.parametrize(
    ("driver", "behaviour", "home", "words"),
    [
        ("grbl", {"s22": 1}, False, "must be homed"),
        ("grbl", {}, True, "homing is not enabled"),
        ("grbl", {"s13": 1}, False, "inches"),
        ("grbl", {"version": "0.9j"}, False, "install GRBL 1.1"),
        ("sangaboard", {"version": "0.5"}, False, "cannot stop a move"),
    ],
)
def test_a_board_that_cannot_be_driven_safely_is_refused_and_let_go(tmp_path, driver, behaviour, home, words):
    with BOARDS[driver](tmp_path, **behaviour) as board:
        with pytest.raises(DeviceError, match=words):
            open_stage(stage_settings(driver, board.port, home=home))
        serial.Serial(board.port, exclusive=True).close()


def test_a_sangaboard_that_stops_short_is_told(tmp_path):
    with firmware.Sangaboard(tmp_path) as board, connected(stage_settings("sangaboard", board.port)) as stage:
        assert "stopped short" in failure_in_mid_move(stage, board, board.halt)


def test_uc2_does_not_move_from_the_false_position_after_an_end_stop(tmp_path):
    with firmware.Uc2(tmp_path) as board, connected(stage_settings("uc2", board.port)) as stage:
        assert "end stop" in failure_in_mid_move(stage, board, board.hit_limit_switch)
        with pytest.raises(DeviceError, match="end stop"):
            stage.move_to((0, 0, 0))
        assert board.steps[0] == 999_999
