import cv2
import numpy as np
import pytest

from dcod_core import prepare, raw
from dcod_core.propagation import predict_intensity
from dcod_hardware.exposure import assess
from dcod_hardware.profiles import load_profile, simulated_profile
from dcod_hardware.protocols import Exposure
from dcod_hardware.rig import open_rig


@pytest.fixture
def rig():
    with open_rig(simulated_profile(width=320, height=256)) as rig:
        yield rig


def blank(rig):
    rig.simulation.slide_in = False
    frame = rig.capture()
    rig.simulation.slide_in = True
    return frame


def green(frame):
    return frame.counts[raw.sites(frame.bayer, "G")[0]] - np.float32(frame.black_level)


def hologram(rig):
    return prepare(rig.capture(), rig.optics, background=blank(rig)).intensity


def test_the_default_rig_is_well_exposed_and_does_not_tell_its_distance():
    with open_rig(load_profile("simulated")) as rig:
        frame = rig.capture()
        assert assess(frame).warning is None and assess(blank(rig)).warning is None
        assert frame.counts.shape == (512, 640) and rig.optics.distance_um is None


def test_the_sensor_has_a_mosaic_a_black_level_shot_noise_and_a_ceiling(rig):
    first, second = blank(rig), blank(rig)
    assert first.counts[::2, ::2].mean() - 64 < 0.2 * green(first).mean()
    # Four electrons make a count, so the variance is a quarter of the mean.
    assert (green(first) - green(second)).var() / 2 == pytest.approx(green(first).mean() / 4, rel=0.1)
    rig.camera.set_exposure(Exposure(100))
    assert green(blank(rig)).min() == 1023 - 64
    rig.light.switch(False)
    assert rig.capture().counts.mean() == pytest.approx(64, abs=0.1)


def test_uneven_light_and_dust_stay_with_the_sensor(rig):
    rig.camera.set_exposure(Exposure(45))
    here = green(blank(rig))
    rig.stage.move_by((300, 0, 0))
    there = green(blank(rig))
    assert here[-10:, :10].mean() < 0.8 * here[54:74, 80:100].mean()
    specks = [cv2.blur(image, (3, 3)) / cv2.blur(image, (31, 31)) for image in (here, there)]
    assert abs(specks[0] - 1).max() > 0.035
    assert np.corrcoef(specks[0].ravel(), specks[1].ravel())[0, 1] > 0.2


def test_the_picture_follows_x_and_y(rig):
    before = hologram(rig)
    rig.stage.move_by((20 * 1.12, 10 * 1.12, 0))
    assert np.corrcoef(before[10:, 20:].ravel(), hologram(rig)[:-10, :-20].ravel())[0, 1] > 0.95


def test_the_fringes_are_the_truth_diffracted_over_the_stages_height(rig):
    rig.stage.move_by((0, 0, 200))
    seen, truth, inside = hologram(rig), rig.simulation.truth(), np.s_[70:-70, 70:-70]
    errors = {
        distance_um: np.std(
            (predict_intensity(truth.field, rig.optics.refocused(distance_um)) - seen)[inside]
        )
        for distance_um in (400, 550, 600, 650)
    }
    assert min(errors, key=errors.get) == 600 == rig.simulation.optics.distance_um
    assert errors[600] < 0.08
