import threading

import numpy as np
import pytest

from dcod_core.frame import Frame
from dcod_hardware.exposure import ExposureError, assess, auto_expose
from dcod_hardware.profiles import simulated_profile
from dcod_hardware.protocols import Exposure
from dcod_hardware.rig import open_rig


def green_lit(level, shape=(100, 100)):
    counts = np.full(shape, 70, np.uint16)
    counts[::2, 1::2] = counts[1::2, ::2] = level
    return Frame(counts=counts, black_level=64, white_level=1023, bayer="BGGR")


@pytest.fixture
def rig():
    with open_rig(simulated_profile(width=160, height=128)) as rig:
        yield rig


@pytest.mark.parametrize("shape", [(100, 100), (2464, 3280)])
def test_levels_are_those_of_the_lit_colour_above_black(shape):
    levels = assess(green_lit(64 + 480, shape))
    assert (levels.median, levels.peak) == pytest.approx((0.5, 0.5), abs=0.002)
    assert levels.histogram[len(levels.histogram) // 2] == sum(levels.histogram)
    assert levels.warning is None


def test_clipping_and_darkness_are_warned_of_but_a_hot_pixel_is_not():
    frame = green_lit(500)
    frame.counts[0, 1] = 1023
    assert assess(frame).warning is None and assess(frame).peak < 0.5
    frame.counts[:2] = 1023
    assert assess(frame).warning.startswith("2.0% of the pixels are clipped")
    assert "too dark" in assess(green_lit(90)).warning


def test_frames_with_no_white_level():
    assert assess(Frame(counts=np.full((9, 9, 3), 255, np.uint8))).clipped_share == 1
    floats = np.linspace(0, 3, 400).reshape(20, 20)
    floats[0, :2] = np.nan, np.inf
    assert assess(Frame(counts=floats)).warning is None
    twelve_bits = np.linspace(100, 3000, 400).astype(np.uint16).reshape(20, 20)
    assert assess(Frame(counts=twelve_bits)).warning is None
    assert assess(Frame(counts=(twelve_bits * 2).clip(0, 4095))).clipped_share > 0.3


@pytest.mark.parametrize("start", [Exposure(0.075), Exposure(10, 8), Exposure(300, 10)])
def test_auto_exposure_fills_the_range_at_the_least_gain(rig, start):
    rig.camera.set_exposure(start)
    assert auto_expose(rig.camera).gain == 1
    assert 0.68 < assess(rig.capture()).peak < 0.94


def test_with_no_light_or_when_cancelled_the_exposure_is_left_alone(rig):
    rig.camera.set_exposure(Exposure(3, 2))
    cancelled = threading.Event()
    cancelled.set()
    assert auto_expose(rig.camera, cancelled) == Exposure(3, 2)
    rig.light.switch(False)
    with pytest.raises(ExposureError, match="Too little light"):
        auto_expose(rig.camera)
    assert rig.camera.exposure == Exposure(3, 2)
