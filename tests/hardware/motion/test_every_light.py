"""One suite for every light, and the ways in which a program can end."""

import signal
import subprocess
import sys
from contextlib import ExitStack, closing

import numpy as np
import pytest

from dcod_core.errors import InputError
from dcod_hardware.lights import open_light
from dcod_hardware.lights.settings import LightSettings
from dcod_hardware.protocols import DeviceError
from dcod_hardware.rig import open_rig
from tests.hardware.motion import firmware
from tests.hardware.motion.benches import board_profile, small_profile
from tests.hardware.remote.server_process import Server, eventually


@pytest.fixture
def pins(monkeypatch):
    gpiozero, mock = pytest.importorskip("gpiozero"), pytest.importorskip("gpiozero.pins.mock")
    monkeypatch.setattr(gpiozero.Device, "pin_factory", mock.MockFactory())
    return gpiozero.Device.pin_factory


@pytest.fixture(params=["simulated", "gpio", "gpio, active low", "sangaboard", "uc2", "remote"])
def bench(request, tmp_path):
    """An open rig, and a way to see the light that does not ask its driver."""
    kind = request.param
    with ExitStack() as stack:
        if kind == "simulated":
            rig = stack.enter_context(open_rig(small_profile()))
            yield rig, lambda: rig.simulation.light_on
        elif kind == "remote":
            rig = stack.enter_context(open_rig(stack.enter_context(Server(tmp_path)).profile))
            yield rig, lambda: np.mean((frame := rig.capture()).counts) > frame.black_level + 10
        elif kind.startswith("gpio"):
            pins, high = request.getfixturevalue("pins"), kind == "gpio"
            light = LightSettings(driver="gpio", pin=17, active_high=high, settle_s=0)
            rig = stack.enter_context(open_rig(small_profile(light=light)))
            yield rig, lambda: pins.pin(17).states[-1].state == high
        else:
            profile, board = stack.enter_context(board_profile(kind, tmp_path))
            board.light = 1.0  # as a crashed program left it
            yield stack.enter_context(open_rig(profile)), lambda: board.light > 0


def test_the_light_follows_its_switch_and_is_off_once_closed(bench):
    rig, shines = bench
    assert shines() == rig.light.is_on == (rig.profile.light == small_profile().light)
    for on in (False, True, True, False, True):
        rig.light.switch(on)
        assert shines() == rig.light.is_on == on
    rig.light.close()
    rig.light.close()
    assert not shines() and not rig.light.is_on
    with pytest.raises(DeviceError, match="connect the rig again"):
        rig.light.switch(True)


ENDING_PROGRAM = """
import sys, time
from dcod_hardware.lights import LightSettings, open_light
open_light(LightSettings(driver="uc2", port=sys.argv[1])).switch(True)
print(flush=True)
exec(sys.stdin.readline())
"""


@pytest.mark.parametrize("ending", ["pass", "1 / 0", "sys.exit(3)", "SIGINT", "SIGTERM", "SIGHUP"])
def test_the_light_goes_off_however_the_program_ends(tmp_path, ending):
    with firmware.Uc2(tmp_path) as board:
        # A shell makes its background jobs ignore Ctrl+C, and nohup a closed terminal.
        usual = "import signal as s; s.signal(s.SIGINT, s.default_int_handler); s.signal(s.SIGHUP, s.SIG_DFL)"
        command = [sys.executable, "-c", usual + ENDING_PROGRAM, board.port]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
        ) as program:
            program.stdout.readline()
            assert board.light == pytest.approx(0.3, abs=0.01)
            if ending.startswith("SIG"):
                program.send_signal(getattr(signal, ending))
                assert program.wait(30) == -getattr(signal, ending)
            else:
                program.communicate(ending + "\n", 30)
        assert board.light == 0


def test_a_light_that_shares_a_port_outlives_the_stage(tmp_path):
    with board_profile("sangaboard", tmp_path) as (profile, board), open_rig(profile) as rig:
        rig.stage.close()
        rig.light.switch(True)
        assert board.light == 0.3


def test_a_light_whose_answer_is_lost_is_put_off_again(tmp_path):
    with board_profile("sangaboard", tmp_path) as (profile, board), open_rig(profile) as rig:
        say, board.say = board.say, lambda *lines: board.light or say(*lines)
        with pytest.raises(DeviceError, match="does not answer"):
            rig.light.switch(True)
        eventually(lambda: board.light == 0)


def test_a_light_that_cannot_be_put_off_is_logged(tmp_path, caplog):
    with firmware.Uc2(tmp_path) as board:
        light = open_light(LightSettings(driver="uc2", port=board.port, settle_s=0))
        light.switch(True)
    light.close()
    assert "The light may still be on" in caplog.text


def test_a_missing_light_is_named(tmp_path, pins):
    with firmware.Sangaboard(tmp_path, has_led=False) as board, pytest.raises(DeviceError, match="no LED"):
        open_light(LightSettings(driver="sangaboard", port=board.port))
    settings = LightSettings(driver="gpio", pin=17)
    with closing(open_light(settings)), pytest.raises(DeviceError, match="pin 17 cannot be used"):
        open_light(settings)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"driver": "gpio"}, "BCM number"),
        ({"driver": "gpio", "pin": 40}, "BCM number"),
        ({"driver": "uc2"}, "needs its port"),
        ({"driver": "uc2", "port": "COM3", "level": 30}, "level"),
    ],
)
def test_impossible_settings_are_refused_by_name(settings, words):
    with pytest.raises(InputError, match=words):
        LightSettings(**settings)
