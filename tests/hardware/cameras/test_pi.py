import sys

import numpy as np
import pytest

from dcod_core import raw
from dcod_core.errors import InputError
from dcod_hardware.cameras.settings import PiCameraSettings
from dcod_hardware.lengths import Length
from dcod_hardware.profiles import OpticsSettings, Profile, load_profile
from dcod_hardware.protocols import DeviceError, Exposure
from dcod_hardware.rig import open_rig
from tests.hardware.cameras.benches import attach_pi_camera
from tests.hardware.remote.server_process import eventually

CHIPS = [
    ("pi-camera-1", ("ov5647", (2592, 1944), 1400, 10, 16, "GBRG")),
    ("paper", ("imx219", (3280, 2464), 1120, 10, 64, "BGGR")),
    ("pi-high-quality", ("imx477", (4056, 3040), 1550, 12, 256, "BGGR")),
    ("pi-camera-3", ("imx708", (4608, 2592), 1400, 10, 64, "BGGR")),
    ("pi-global-shutter", ("imx296", (1456, 1088), 3450, 10, 60, "BGGR")),
    ("pi-global-shutter", ("imx296", (1456, 1088), 3450, 10, 60, None)),
]


def profile(**settings):
    return Profile(optics=OpticsSettings(wavelength_um=Length(0.532)), camera=PiCameraSettings(**settings))


def assert_colours(frame, red=100):
    for colour, share in {"R": 1, "G": 2, "B": 0.5}.items():
        for lattice in raw.sites(frame.bayer, colour):
            assert (frame.counts[lattice][1:-1] == frame.black_level + red * share).all()


@pytest.mark.parametrize("pi_5", [False, True])
@pytest.mark.parametrize(("name", "chip"), CHIPS)
def test_each_sensor_gives_its_whole_raw_frame(monkeypatch, name, chip, pi_5):
    _, (width, height), pitch_nm, bits, black, order = chip
    attach_pi_camera(monkeypatch, chip, pi_5=pi_5)
    with open_rig(load_profile(name)) as rig:
        frame = rig.camera.capture()
    assert frame.counts.shape == (height, width) and frame.counts.dtype == np.uint16
    assert (frame.black_level, frame.white_level, frame.bayer) == (black, 2**bits - 1, order)
    assert frame.pixel_um == pitch_nm / 1000
    if order:
        assert_colours(frame)
    else:
        assert (frame.counts[1:] == black + 200).all()


def test_flips_keep_the_colours(monkeypatch):
    attach_pi_camera(monkeypatch)
    with open_rig(profile(flip_left_right=True)) as rig:
        frame = rig.capture()
    assert frame.bayer == "GBRG"
    assert_colours(frame)


def test_a_binned_mode_has_twice_the_pitch(monkeypatch):
    attach_pi_camera(monkeypatch)
    with open_rig(profile(size=(48, 32))) as rig:
        assert rig.capture().counts.shape == (32, 48) and rig.optics.pixel_um == 2.24


def test_frames_are_distinct_and_in_order(monkeypatch):
    camera = attach_pi_camera(monkeypatch)
    with open_rig(profile()) as rig:
        rig.capture()
        rig.camera.set_exposure(Exposure(20))
        numbers = [camera.frame_number] + [int(rig.capture().counts[0, 0]) for _ in range(20)]
    assert numbers == sorted(set(numbers))


def test_a_change_smaller_than_the_rounding_allowance_is_waited_for(monkeypatch):
    attach_pi_camera(monkeypatch)
    with open_rig(profile()) as rig:
        rig.capture()
        rig.camera.set_exposure(Exposure(10.1, 1.05))
        frame = rig.capture()
    assert frame.exposure_ms == pytest.approx(10.1, abs=0.019) and frame.gain > 1.04


def test_closing_during_a_long_exposure_frees_the_camera(monkeypatch):
    camera = attach_pi_camera(monkeypatch)
    with open_rig(profile(exposure_ms=11_000)) as rig:
        rig.camera.preview()
        eventually(lambda: rig.camera._source._camera._job_list)
    eventually(lambda: not camera.acquired, timeout_s=5)
    assert camera.frame_number <= 1


def test_refusals_name_the_cause_and_let_go_of_the_camera(monkeypatch):
    camera = attach_pi_camera(monkeypatch, pi_5=True)
    with pytest.raises(DeviceError, match="sees no camera 1"):
        open_rig(profile(index=1))
    with pytest.raises(DeviceError, match=r"\[48, 32\], \[96, 64\]"):
        open_rig(profile(size=(50, 50)))
    with pytest.raises(InputError, match=r"1\.55 µm, but those of the Pi camera \(imx219\) are 1\.12"):
        open_rig(load_profile("pi-high-quality"))
    with open_rig(profile()), pytest.raises(DeviceError, match="other program"):
        open_rig(profile())
    camera.always_compresses = True
    with pytest.raises(InputError, match="BGGR_PISP_COMP1 is compressed"):
        open_rig(profile())
    assert not camera.acquired


def test_without_picamera2_the_message_says_what_to_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(DeviceError, match="apt install python3-picamera2"):
        open_rig(profile())
