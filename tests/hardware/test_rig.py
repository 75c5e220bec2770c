import subprocess
import sys
import threading

import pytest
from msgspec import structs

from dcod_core.errors import InputError
from dcod_hardware.lengths import Length
from dcod_hardware.profiles import simulated_profile
from dcod_hardware.protocols import DeviceError
from dcod_hardware.rig import open_rig
from dcod_hardware.simulated.bench import SimulatedStage
from dcod_hardware.simulated.camera import SimulatedSensor
from dcod_hardware.stages import LimitError, StageSettings


@pytest.fixture
def profile():
    return simulated_profile(width=64, height=48)


def fail(*arguments):
    raise DeviceError("lost")


def test_a_frame_carries_its_place_and_the_distance_follows_z(profile):
    optics = structs.replace(profile.optics, distance_um=Length(400))
    with open_rig(structs.replace(profile, optics=optics)) as rig:
        rig.stage.move_to((5, -6, 70))
        frame = rig.capture()
        assert frame.position_um == (5, -6, 70) and rig.optics_for(frame).distance_um == 470
        with pytest.raises(LimitError):
            rig.stage.move_to((0, 0, -400))


def test_a_failed_capture_puts_the_light_off(profile, monkeypatch):
    with open_rig(profile) as rig:
        monkeypatch.setattr(SimulatedSensor, "fresh_frame", fail)
        with pytest.raises(DeviceError, match="lost"):
            rig.capture()
        assert not rig.simulation.light_on


def test_one_part_that_fails_to_close_does_not_keep_the_others_open(profile, monkeypatch):
    rig = open_rig(profile)
    monkeypatch.setattr(SimulatedStage, "close", fail)
    with pytest.raises(DeviceError, match="lost"):
        rig.close()
    assert not rig.simulation.light_on
    with pytest.raises(DeviceError, match="closed"):
        rig.camera.capture()


def test_a_stage_that_does_not_open_lets_the_camera_go(profile, tmp_path):
    before = set(threading.enumerate())
    with pytest.raises(DeviceError):
        open_rig(structs.replace(profile, stage=StageSettings(driver="grbl", port=str(tmp_path / "absent"))))
    assert set(threading.enumerate()) <= before


def test_optics_alone_make_no_rig(profile):
    with pytest.raises(InputError, match=r"add a \[camera\]"):
        open_rig(structs.replace(profile, camera=None, stage=None, light=None))


def test_a_server_needs_nothing_heavy_and_a_profile_no_driver():
    script = """
import sys
from dcod_hardware.profiles import simulated_profile
profile = simulated_profile(width=64, height=48)
assert not {"aiohttp", "serial", "pymmcore_plus"} & set(sys.modules)
import dcod_app.cli.serve
from dcod_hardware.rig import open_rig
with open_rig(profile) as rig:
    rig.capture()
print(sorted({"torch", "PySide6", "scipy", "matplotlib", "tifffile", "PIL", "tqdm"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
