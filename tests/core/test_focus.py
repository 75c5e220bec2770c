from dataclasses import replace
from functools import cache
from itertools import count

import cv2
import numpy as np
import pytest

from dcod_core import Frame, InputError, Optics, prepare
from dcod_core.focus import FocusCancelled, NoFocusError, find_focus
from dcod_core.phantoms import Sample, draw
from dcod_core.simulate import expose, margin_px, sensor_intensity, simulate

PAPER = Optics(wavelength_um=0.532, pixel_um=1.12, distance_um=300)
COARSE = Optics(wavelength_um=0.5, pixel_um=2.0, distance_um=800)


def unfocused(intensity, optics, **noise):
    return prepare(expose(intensity, optics, **noise), optics.refocused(None))


def intensity_of(name, optics, shape=(256, 256), **options):
    return simulate(name, optics, shape, photons=None, **options).frame.counts


def opaque_discs(optics, seed):
    y, x = np.mgrid[:256, :256] * optics.pixel_um
    amplitude = np.ones((256, 256), np.float32)
    for left, top in np.random.default_rng(seed).uniform(60, 450, (8, 2)):
        amplitude[np.hypot(x - left, y - top) < 6] = 0
    return sensor_intensity(Sample(amplitude=amplitude, phase_rad=0 * amplitude, pixel_um=2.0), optics)


@cache
def eight_discs():
    return unfocused(opaque_discs(COARSE, 0), COARSE)


@pytest.mark.parametrize("range_um", [None, (200, 2000), (790, 810)])
def test_eight_discs_focus_within_half_the_depth_of_focus_every_time(range_um):
    found = find_focus(eight_discs(), range_um)
    assert found == pytest.approx(800, abs=16)
    assert find_focus(eight_discs().refocused(123), range_um) == found


@pytest.mark.parametrize("range_um", [(1000, 2000), (100, 700), (850, 1e9)])
def test_a_range_that_misses_the_sample_has_no_focus(range_um):
    with pytest.raises(NoFocusError, match=r"No focus was found between .* near 800 µm"):
        find_focus(eight_discs(), range_um)


def test_a_range_chooses_between_two_planes():
    layers = opaque_discs(COARSE, 0) * opaque_discs(COARSE.refocused(2100), 1)
    hologram = unfocused(layers, COARSE)
    assert find_focus(hologram, (300, 1200)) == pytest.approx(800, rel=0.02)
    assert find_focus(hologram, (1200, 4000)) == pytest.approx(2100, rel=0.02)


@pytest.mark.parametrize("range_um", [(900, 700), (-5, 700), (float("nan"), 700)])
def test_an_impossible_range_is_refused(range_um):
    with pytest.raises(InputError, match="nearest distance first"):
        find_focus(eight_discs(), range_um)


@pytest.mark.parametrize("distance_um", [250, 700])
@pytest.mark.parametrize("name", ["slide", "red-cells", "beads", "discs", "bars", "phase-bars", "tissue"])
def test_clear_dark_and_dense_samples_come_into_focus(name, distance_um):
    optics = PAPER.refocused(distance_um)
    hologram = unfocused(intensity_of(name, optics, seed=3, oversample=2), optics)
    assert find_focus(hologram) == pytest.approx(distance_um, rel=0.025)


def test_a_mixture_of_clear_and_dark_things_in_dim_uneven_light():
    clear, dark = (
        draw(n, (240, 300), 1.12, margin_px=margin_px(PAPER, (240, 300))) for n in ("beads", "discs")
    )
    intensity = sensor_intensity(replace(clear, amplitude=dark.amplitude), PAPER) * np.linspace(1, 0.4, 300)
    assert find_focus(unfocused(intensity, PAPER, photons=200)) == pytest.approx(300, rel=0.02)


@pytest.mark.parametrize(("name", "scale", "within"), [("cells", 0.7, 0.015), ("thick-cell", 1.0, 0.03)])
def test_the_bright_spot_in_front_of_a_round_cell_is_not_its_focus(name, scale, within):
    optics = PAPER.refocused(1200)
    blurred = cv2.GaussianBlur(intensity_of(name, optics, (384, 384), seed=3, scale=scale), (0, 0), 0.7)
    assert find_focus(unfocused(blurred, optics, photons=2000)) == pytest.approx(1200, rel=within)


@pytest.mark.parametrize(
    ("optics", "scale"),
    [
        (Optics(wavelength_um=0.5, pixel_um=2.0, distance_um=2000, source_distance_um=8000), 1.5),
        (Optics(wavelength_um=0.405, pixel_um=12.0, distance_um=5000, source_distance_um=500), 1.0),
        (Optics(wavelength_um=0.532, pixel_um=0.1, distance_um=20, medium_index=1.52), 0.2),
        (Optics(wavelength_um=0.633, pixel_um=8.0, distance_um=22_000), 6.0),
    ],
)
def test_the_distance_is_from_sample_to_sensor_in_any_geometry(optics, scale):
    hologram = unfocused(intensity_of("beads", optics, scale=scale), optics)
    assert find_focus(hologram) == pytest.approx(optics.distance_um, rel=0.02)


@pytest.mark.parametrize("wavelength_um", [0.532, 0.638])
def test_a_bayer_frame_comes_into_focus(wavelength_um):
    optics = Optics(wavelength_um=wavelength_um, pixel_um=1.12, distance_um=400)
    frame = replace(simulate("tissue", optics, (256, 256)).frame, bayer="BGGR")
    assert find_focus(prepare(frame, optics)) == pytest.approx(400, rel=0.02)


def test_a_small_sample_is_found_in_the_corner_of_a_large_frame():
    intensity = np.ones((900, 1400), np.float32)
    intensity[-256:, -256:] = opaque_discs(COARSE, 0)
    assert find_focus(unfocused(intensity, COARSE)) == pytest.approx(800, abs=16)


def no_sample(kind):
    rng = np.random.default_rng(0)
    y, x = np.mgrid[-1:1:256j, -1:1:256j]
    return {
        "noise": np.ones_like(x),
        "shading": np.exp(-(x**2) - y**2),
        "stray fringes": 1 + 0.05 * np.cos(60 * x + 25 * y),
        "speckle": 50 * (cv2.GaussianBlur(rng.normal(size=(256, 256, 2)), (0, 0), 2) ** 2).sum(axis=2),
        "a photograph": draw("scene", (256, 256), 1.0).amplitude,
        "a tiny frame": np.ones((16, 16)),
    }[kind]


@pytest.mark.parametrize(
    "kind", ["noise", "shading", "stray fringes", "speckle", "a photograph", "a tiny frame"]
)
def test_a_frame_with_no_hologram_has_no_focus(kind):
    with pytest.raises(NoFocusError, match="No focus was found"):
        find_focus(unfocused(no_sample(kind), PAPER))


@pytest.mark.parametrize("dtype", [np.float32, np.uint16])
@pytest.mark.parametrize("kind", ["noise", "shading"])
def test_a_blank_frame_without_any_noise_has_no_focus(kind, dtype):
    with pytest.raises(NoFocusError, match="No focus was found"):
        find_focus(prepare(Frame(counts=(20_000 * no_sample(kind)).astype(dtype)), COARSE))


def test_the_search_is_bounded_and_stops_as_soon_as_it_is_cancelled():
    steps = count()
    find_focus(eight_discs(), cancelled=lambda: next(steps) < 0)
    assert 20 < next(steps) < 400
    steps = count()
    with pytest.raises(FocusCancelled):
        find_focus(eight_discs(), cancelled=lambda: next(steps) >= 10)
    assert next(steps) == 11
