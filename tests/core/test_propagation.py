"""Propagation against answers that can be worked out by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcod_core import Hologram, Optics, Recipe, Run, reconstruct
from dcod_core.optics import PlaneWave
from dcod_core.propagation import Refocuser, backwards, fft2, predict_intensity, propagate, transfer_function


def wave(distance_um, pixel_um=2.0, **more):
    return Optics(wavelength_um=0.5, pixel_um=pixel_um, distance_um=distance_um, **more).plane_wave


def radius_squared(shape, pixel_um=2.0, centre=None):
    y, x = np.ogrid[: shape[0], : shape[1]]
    row, column = centre or (shape[0] // 2, shape[1] // 2)
    return ((y - row) ** 2 + (x - column) ** 2) * pixel_um**2


def periodic(field, plane_wave):
    return fft2(fft2(field) * transfer_function(field.shape, plane_wave, band_limited=False), inverse=True)


@pytest.mark.parametrize("index", [1.0, 1.33])
def test_a_grating_repeats_at_the_talbot_distance(index):
    grating = np.tile(1 + 0.5 * np.cos(2 * np.pi * np.arange(256) / 16), (8, 1))
    talbot_um = 2 * 32**2 * index / 0.5
    assert np.abs(periodic(grating, wave(talbot_um, medium_index=index)) - grating).max() < 1e-3
    shifted = periodic(grating, wave(talbot_um / 2, medium_index=index))
    assert np.abs(shifted - np.roll(grating, 8, axis=1)).max() < 1e-3


def test_a_gaussian_beam_spreads_and_gains_its_gouy_phase_on_a_non_square_frame():
    squared, rayleigh_um = radius_squared((191, 320)), np.pi * 10**2 / 0.5
    waist = np.exp(-squared / 10**2)
    spread = propagate(waist, wave(rayleigh_um), surround=0)
    np.testing.assert_allclose(spread, np.exp(-squared / 10**2 / (1 + 1j)) / (1 + 1j), atol=5e-4)
    np.testing.assert_allclose(propagate(spread, backwards(wave(rayleigh_um)), surround=0), waist, atol=1e-5)


def test_light_that_leaves_the_frame_does_not_come_back():
    squared, z = radius_squared((128, 128), centre=(64, 10)), 2000 / (np.pi * 6**2 / 0.5)
    exact = np.exp(-squared / 6**2 / (1 + 1j * z)) / (1 + 1j * z)
    moved = propagate(np.exp(-squared / 6**2), wave(2000), surround=0)
    assert np.abs(moved - exact).max() < 0.01 * np.abs(exact).max()


def test_a_point_makes_no_false_rings_beyond_what_the_pixels_hold():
    point = np.zeros((256, 256))
    point[128, 128] = 1
    amplitude = np.abs(propagate(point, wave(1000), surround=0))
    assert amplitude[128, 128] == pytest.approx(2**2 / (0.5 * 1000), rel=0.15)
    assert amplitude[128, 128 + 85 :].max() < 0.1 * amplitude[128, 128]  # Nyquist is passed at 62 px


def test_steep_light_is_exact_and_evanescent_light_dies():
    x_um = 0.1 * np.arange(200)
    for cycles_per_um, factor in ((1.6, np.exp(2j * np.pi * 3 * (1.2 - 2))), (2.5, 0)):
        field = np.tile(np.exp(2j * np.pi * cycles_per_um * x_um), (4, 1))
        np.testing.assert_allclose(periodic(field, wave(3, pixel_um=0.1)), field * factor, atol=1e-5)


def test_a_point_source_gives_the_hologram_of_a_true_spherical_wave():
    optics = Optics(wavelength_um=0.5, pixel_um=2, distance_um=1000, source_distance_um=4000)
    assert (optics.magnification, optics.sample_pixel_um) == pytest.approx((1.25, 1.6))

    def sample(pixel_um):
        return np.exp(0.8j * np.exp(-radius_squared((384, 384), pixel_um, (192, 192 + 32 / pixel_um)) / 8**2))

    squared = radius_squared((384, 384))
    lit = np.exp(2j * np.pi / 0.5 * np.sqrt(4000**2 + squared) - (squared / 300**2) ** 4)
    seen, empty = (np.abs(propagate(lit * t, wave(1000), surround=0)) ** 2 for t in (sample(2), 1))
    middle = np.s_[140:250, 140:270]
    np.testing.assert_allclose(
        predict_intensity(sample(1.6), optics)[middle], seen[middle] / empty[middle], atol=0.005
    )


def test_denser_matter_focuses_the_light_behind_it():
    bump = np.exp(0.5j * np.exp(-radius_squared((256, 256)) / 5**2))
    assert abs(propagate(bump, wave(100))[128, 128]) ** 2 == pytest.approx(1.54, abs=0.01)
    assert abs(propagate(bump, backwards(wave(100)))[128, 128]) ** 2 == pytest.approx(0.62, abs=0.01)


@pytest.mark.parametrize("method", ["backprop", "fast"])
@pytest.mark.parametrize("distance_um", [1000, 1000.125])
def test_clear_background_is_one_and_zero_at_any_distance(method, distance_um):
    optics = Optics(wavelength_um=0.5, pixel_um=2, distance_um=distance_um)
    hologram = Hologram(intensity=np.ones((48, 64), np.float32), optics=optics)
    result = Run(hologram, Recipe(method=method, iterations=20)).finish()
    np.testing.assert_allclose(result.field, 1, atol=1e-4)


def test_back_propagation_finds_half_of_a_phase_bump_and_fast_all_of_it():
    optics = Optics(wavelength_um=0.5, pixel_um=2, distance_um=1000)
    hologram = predict_intensity(np.exp(0.5j * np.exp(-radius_squared((128, 128)) / 5**2)), optics)
    assert reconstruct(hologram, optics, method="backprop").phase_rad[64, 64] == pytest.approx(0.24, abs=0.02)
    assert reconstruct(hologram, optics).phase_rad[64, 64] == pytest.approx(0.5, abs=0.05)


waves = st.builds(PlaneWave, st.floats(0.4, 0.7), st.floats(0.1, 8), st.floats(0, 3000))
shapes = st.tuples(st.integers(1, 40), st.integers(1, 40))


def random_field(shape, seed):
    return np.random.default_rng(seed).normal(size=(*shape, 2)).astype(np.float32).view(np.complex64)[..., 0]


@given(waves, shapes)
def test_going_back_is_the_adjoint_and_no_light_is_made(plane_wave, shape):
    one, other = random_field(shape, 1), random_field(shape, 2)
    moved = propagate(one, plane_wave, surround=0)
    returned = propagate(other, backwards(plane_wave), surround=0)
    assert np.vdot(other, moved) == pytest.approx(np.vdot(returned, one), abs=1e-4 * one.size)
    assert np.linalg.norm(moved) <= 1.0001 * np.linalg.norm(one)


@given(waves, waves, shapes)
def test_a_refocuser_remembers_nothing_of_earlier_distances(earlier, later, shape):
    field = random_field(shape, 3)
    refocuser = Refocuser(field)
    refocuser.at(earlier)
    np.testing.assert_array_equal(refocuser.at(later), propagate(field, later))
