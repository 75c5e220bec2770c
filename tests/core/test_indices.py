import numpy as np
import pytest

from dcod_core.reproduce.indices import field_error, modulation, nrms, spectral_entropy, ssim

WAVE = np.tile(np.cos(2 * np.pi * np.arange(64) / 8), (48, 1))


def test_nrms_is_a_root_mean_square():
    assert nrms(1 + 0.2 * WAVE) == pytest.approx(0.2 / np.sqrt(2))


def test_spectral_entropy_counts_frequencies_and_not_contrast():
    assert spectral_entropy(1 + 0.1 * WAVE) == pytest.approx(1) == spectral_entropy(1 + 0.7 * WAVE)
    assert spectral_entropy(np.ones((8, 8))) == 0
    point = np.zeros((16, 16))
    point[3, 4] = 1
    assert spectral_entropy(point) == pytest.approx(np.log2(255))


def test_ssim_has_its_known_values():
    image = 0.5 + 0.4 * WAVE
    assert ssim(image, image, 1) == pytest.approx(1)
    assert ssim(1 - image, image, 1) < -0.5
    assert ssim(np.full((20, 20), 0.2), np.full((20, 20), 0.6), 1) == pytest.approx(0.2401 / 0.4001)


def test_field_error_ignores_gain_and_constant_phase():
    truth = np.exp(0.5j * WAVE)
    assert field_error(2j * truth, truth) == pytest.approx(0, abs=1e-9)
    assert field_error(np.ones_like(truth), truth) == pytest.approx(1)


def test_modulation_picks_out_one_frequency():
    assert modulation(1 + 0.3 * WAVE, 1.0, 125) == pytest.approx(0.3 / np.sqrt(2))
    assert modulation(1 + 0.3 * WAVE, 1.0, 250) == pytest.approx(0, abs=1e-9)
