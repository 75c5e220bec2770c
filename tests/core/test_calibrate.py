import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcod_core.calibrate import calibrate
from dcod_core.phantoms import draw
from dcod_core.unwrap import unwrap

Y, X = np.mgrid[:160, :224]


def calibrated(amplitude, phase_rad, light=1):
    return calibrate((amplitude * np.exp(1j * phase_rad) * light).astype(np.complex64))


@given(st.floats(0.01, 100), st.floats(-np.pi, np.pi), st.floats(-25, 25))
def test_a_smooth_hill_or_hollow_is_unwrapped_at_any_gain_and_constant_phase(gain, offset_rad, height_rad):
    phase_rad = height_rad * np.clip(1 - ((X - 90) ** 2 + (Y - 70) ** 2) / 40**2, 0, 1) ** 2
    amplitude, found_rad = calibrated(1, phase_rad, gain * np.exp(1j * offset_rad))
    np.testing.assert_allclose(amplitude, 1, atol=0.002)
    np.testing.assert_allclose(found_rad, phase_rad, atol=0.02)


@given(st.integers(0, 1000))
def test_any_smooth_landscape_is_unwrapped_up_to_whole_turns(seed):
    coarse = np.random.default_rng(seed).normal(0, 5, (5, 7)).astype(np.float32)
    phase_rad = cv2.resize(coarse, (224, 160), interpolation=cv2.INTER_CUBIC)
    found_rad = unwrap(np.angle(np.exp(1j * phase_rad)), np.ones_like(phase_rad), np.zeros(X.shape, bool))
    assert np.ptp(found_rad - phase_rad) < 1e-4


def test_a_step_too_steep_to_follow_is_read_as_denser_matter():
    phase_rad = 3.6 * ((X - 90) ** 2 + (Y - 70) ** 2 < 5**2)
    np.testing.assert_allclose(calibrated(1, phase_rad)[1], phase_rad, atol=1e-3)


def test_a_band_of_noise_leaves_the_background_on_both_sides_at_zero():
    phase_rad = np.where(abs(X - 100) < 12, np.random.default_rng(0).uniform(-np.pi, np.pi, X.shape), 0)
    assert np.abs(calibrated(1, phase_rad)[1][abs(X - 100) > 12]).max() < 0.01


def test_uneven_light_is_taken_out_and_the_cells_are_left():
    sample = draw("slide", (768, 1024), 1.12)
    y, x = np.mgrid[-1:1:768j, -1:1:1024j]
    light = (1 - 0.12 * (x**2 + y**2)) * np.exp(0.3j * x + 0.2j * y**2)
    amplitude, phase_rad = calibrated(sample.amplitude, sample.phase_rad, light)
    assert np.percentile(np.abs(amplitude - sample.amplitude), 99) < 0.02
    assert np.percentile(np.abs(phase_rad - sample.phase_rad), 99) < 0.02


def test_a_mottled_slide_keeps_its_patches_and_loses_a_strong_slope_of_light():
    mottle = cv2.GaussianBlur(np.random.default_rng(0).normal(size=X.shape), (0, 0), 14)
    amplitude = 1 + 0.02 * mottle / mottle.std()
    assert (calibrated(amplitude, 0)[0] / amplitude).std() < 1e-3
    assert (calibrated(amplitude, 0, 1 + 0.001 * X)[0] / amplitude).std() < 0.015


def test_the_clear_part_of_a_mostly_opaque_target_is_the_background():
    amplitude = np.where(abs(X - 100) < 10, 1, 0.05)
    np.testing.assert_allclose(calibrated(amplitude, 0, 3j)[0], amplitude, atol=1e-3)


def test_one_pinhole_is_the_background_of_an_opaque_ground():
    amplitude = np.where(np.hypot(X - 100, Y - 70) < 10, 1, 0.1)
    np.testing.assert_allclose(calibrated(amplitude, 0, 3j)[0], amplitude, atol=0.01)


@pytest.mark.parametrize(("film", "grain"), [(0.8, 0), (1, 0.06), (0.85, 0.03)])
def test_the_gap_in_a_section_is_the_background_though_the_section_covers_more(film, grain):
    texture = cv2.GaussianBlur(np.random.default_rng(0).normal(size=X.shape), (0, 0), 4)
    gap = abs(X - 100) < 28
    amplitude, phase_rad = np.where(gap, 1, film), np.where(gap, 0, 0.7 + grain * texture / texture.std())
    found, found_rad = calibrated(amplitude, phase_rad, 2j)
    np.testing.assert_allclose(found, amplitude, atol=0.02)
    np.testing.assert_allclose(found_rad, phase_rad, atol=0.03)


def test_a_gap_deep_in_a_section_is_clear_though_the_phase_round_it_has_sagged():
    radius = np.hypot(*np.mgrid[-256:256, -256:256])
    texture = np.random.default_rng(0).uniform(0.2, 0.8, radius.shape)
    phase_rad = np.where((radius > 40) & (radius < 200), texture, 0)
    found_rad = calibrated(1, phase_rad, np.exp(-0.45j * np.exp(-((radius / 130) ** 2))))[1]
    assert np.abs(found_rad[radius < 36]).max() < 0.08


def test_a_wide_hollow_in_a_clear_slide_stays():
    phase_rad = -0.5 * (np.hypot(*np.mgrid[-256:256, -256:256]) < 80)
    np.testing.assert_allclose(calibrated(1, phase_rad)[1], phase_rad, atol=0.02)


@pytest.mark.parametrize("shape", [(1, 1), (3, 50), (17, 9)])
def test_tiny_and_black_fields_stay_finite(shape):
    for value in (0, 2j):
        assert np.isfinite(calibrate(np.full(shape, value, np.complex64))).all()
