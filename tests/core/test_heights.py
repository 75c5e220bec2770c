import numpy as np
import pytest
from msgspec import structs

from dcod_core import Hologram, Optics, prepare
from dcod_core.heights import align_heights, registered
from dcod_core.phantoms import draw
from dcod_core.simulate import expose, sensor_intensity

OPTICS = Optics(wavelength_um=0.532, pixel_um=1.12)
SHAPE = (128, 160)
INSIDE = np.s_[24:-24, 24:-24]


def record(distance_um, shift_px=(0, 0), *, stated_um=None, phantom="red-cells", optics=OPTICS, seed=0):
    optics = optics.refocused(distance_um)
    pixel_um = optics.sample_pixel_um
    centre_um = -shift_px[1] * pixel_um, -shift_px[0] * pixel_um
    sample = draw(phantom, SHAPE, pixel_um, centre_um=centre_um, margin_px=64, seed=seed)
    frame = expose(sensor_intensity(sample, optics), optics, seed=round(distance_um))
    return prepare(frame, optics.refocused(stated_um or distance_um))


@pytest.mark.parametrize("seed", range(5))
def test_distance_and_shift_are_found_to_a_fraction_of_a_pixel(seed):
    *shift, error_um = np.random.default_rng(seed).uniform(-12, 12, 3).tolist()
    distance_um = 260 if seed % 2 else 150
    first, second = align_heights([record(200), record(distance_um, shift, stated_um=distance_um + error_um)])
    assert first == (200, (0, 0), True)
    assert second.shift_px == pytest.approx(shift, abs=0.1)
    assert second.distance_um == pytest.approx(distance_um, abs=1.5)


def test_a_sensors_own_pattern_does_not_hold_the_shift_at_zero():
    pattern = 1 + 0.15 * (-1) ** np.indices(SHAPE).sum(0).astype(np.float32)
    holograms = [
        Hologram(intensity=h.intensity * pattern, optics=h.optics)
        for h in (record(200), record(250, (2.6, -1.3)))
    ]
    assert align_heights(holograms)[1].shift_px == pytest.approx((2.6, -1.3), abs=0.15)


def test_a_registered_hologram_is_the_one_that_was_never_shifted():
    first, still = record(200, phantom="tissue"), record(260, phantom="tissue")
    kept, moved = registered([first, record(260, (3.4, -5.7), stated_um=268, phantom="tissue")])
    assert kept is first
    assert (moved.intensity - still.intensity)[INSIDE].std() < 0.2 * still.intensity.std()
    assert not moved.measured[-3:].any() and not moved.measured[:, :6].any() and moved.measured[:-3, 6:].all()


def test_the_heights_of_a_point_source_come_to_one_scale():
    diverging = structs.replace(OPTICS, source_distance_um=1500.0)
    first, moved = registered([record(200, optics=diverging), record(280, optics=diverging)])
    assert moved.optics.sample_pixel_um == pytest.approx(first.optics.sample_pixel_um)
    wanted = record(280, optics=moved.optics).intensity
    assert (moved.intensity - wanted)[INSIDE].std() < 0.25 * wanted.std()


@pytest.mark.parametrize("blank", [False, True])
def test_a_hologram_of_something_else_is_left_alone_with_a_warning(blank):
    other = record(260, seed=1)
    if blank:
        other = Hologram(intensity=np.ones(SHAPE, np.float32), optics=other.optics)
    moved = registered([record(200), other])[1]
    assert moved.intensity is other.intensity and moved.optics == other.optics
    assert "could not be matched" in moved.warnings[-1]
