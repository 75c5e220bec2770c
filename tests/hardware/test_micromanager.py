import sys

import pytest
from msgspec import structs

from dcod_hardware.protocols import DeviceError
from dcod_hardware.rig import open_rig
from tests.hardware.cameras.micromanager_demo import CONFIGURATION, demo_profile


def test_a_frame_has_the_cameras_depth_and_the_stages_position(tmp_path, qapp):
    with open_rig(demo_profile(tmp_path)) as rig:
        rig.stage.move_to((30, -45, 20))
        frame = rig.capture()
    assert (frame.black_level, frame.white_level) == (100, 4095)
    assert frame.position_um == pytest.approx((30, -45, 20), abs=0.02)


def test_a_colour_camera_gives_rgb(tmp_path):
    colour = CONFIGURATION.replace("16bit", "32bitRGB").replace("BitDepth,12", "BitDepth,8")
    with open_rig(demo_profile(tmp_path, colour.replace("Noise", "Color Test Pattern"))) as rig:
        assert rig.capture().counts.shape == (64, 96, 3)


def test_an_axis_with_no_drive_is_refused(tmp_path):
    lines = [line for line in CONFIGURATION.splitlines() if ",Z" not in line]
    with open_rig(demo_profile(tmp_path, "\n".join(lines) + "\n")) as rig:
        rig.stage.move_by((10, 0, 0))
        with pytest.raises(DeviceError, match="no drive"):
            rig.stage.move_by((0, 0, 10))


def test_what_is_missing_is_named(tmp_path, monkeypatch):
    profile = demo_profile(tmp_path, CONFIGURATION.replace("DemoCamera,DCam", "Absent,DCam"))
    with pytest.raises(DeviceError, match=r"could not load.*Absent"):
        open_rig(profile)
    with pytest.raises(DeviceError, match=r"could not load.*gone\.cfg"):
        open_rig(structs.replace(profile, micromanager_configuration=str(tmp_path / "gone.cfg")))
    monkeypatch.setitem(sys.modules, "pymmcore_plus", None)
    with pytest.raises(DeviceError, match="pip install pymmcore-plus"):
        open_rig(profile)
