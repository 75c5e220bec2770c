"""Samples that the usual prior gets wrong: thick cells, gratings, and fine amplitude over another phase."""

import cv2
import numpy as np
import pytest

from dcod_core import Optics, Region, Run
from dcod_core.phantoms import draw
from dcod_core.reproduce.indices import field_error
from dcod_core.solver.schedule import STEPS
from dcod_core.solver.survey import survey
from dcod_core.solver.verdict import REGULAR_PATTERN
from tests.core.solver.samples import OPTICS, hologram_of, lines, rms, simulated


@pytest.mark.parametrize(
    ("optics", "photons"),
    [
        (OPTICS, 5000),
        (Optics(wavelength_um=0.48, pixel_um=1.55, distance_um=650), 5000),
        (OPTICS.refocused(520), 300),
    ],
)
def test_a_cell_seven_radians_thick_comes_out_unwrapped(optics, photons):
    hologram, truth = simulated("thick-cell", (160, 160), optics, photons=photons)
    phase_rad = Run(hologram).finish().phase_rad
    assert phase_rad.max() == pytest.approx(7, rel=0.1)
    assert np.abs(phase_rad - truth.phase_rad).max() < 0.7


def test_each_of_several_thick_cells_is_raised_and_an_opaque_disc_stays_dark():
    y, x = np.mgrid[:160, :256]
    cells = [(50, 50, 7), (120, 110, 8), (200, 50, 6)]
    phase_rad = sum(
        high * (1 - ((x - left) ** 2 + (y - top) ** 2) / 13**2).clip(0) for left, top, high in cells
    )
    amplitude = np.where(np.hypot(x - 210, y - 120) < 8, 0.05, 1)
    result = Run(hologram_of(amplitude * np.exp(1j * phase_rad))).finish()
    for left, top, high in cells:
        assert result.phase_rad[top, left] == pytest.approx(high, rel=0.1)
    assert result.amplitude[116:125, 206:215].mean() < 0.2


@pytest.mark.parametrize(("period_px", "distance_um"), [(3.6, 215), (5.3, 210), (7.1, 250)])
def test_a_dark_grating_has_even_lines_at_any_talbot_phase(period_px, distance_um):
    amplitude = 1 - 0.9 * lines(period_px)
    result = Run(hologram_of(amplitude, OPTICS.refocused(distance_um))).finish()
    assert field_error(result.field, amplitude) < 0.25
    assert REGULAR_PATTERN not in result.warnings


def test_cells_on_a_coarse_ruling_are_not_taken_for_a_grating():
    field = draw("cells", (192, 192), 1.12).field * (1 - 0.5 * lines(24))
    assert not survey(hologram_of(field)).is_periodic
    assert survey(hologram_of(1 - 0.5 * lines(8))).is_periodic


def test_a_grating_that_delays_the_light_is_reported_as_uncertain():
    assert REGULAR_PATTERN in Run(hologram_of(np.exp(1j * lines(5.3)))).finish().warnings


def test_three_heights_settle_a_grating_that_both_absorbs_and_delays():
    field = (1 - 0.6 * lines(5.3)) * np.exp(0.8j * lines(5.3))
    result = Run(
        [hologram_of(field, OPTICS.refocused(distance_um)) for distance_um in (200, 240, 295)]
    ).finish()
    assert field_error(result.field, field) < 0.1
    assert REGULAR_PATTERN not in result.warnings


def test_fine_amplitude_stays_out_of_the_phase_also_when_refined():
    random = np.random.default_rng(0)
    grain, hills = (cv2.GaussianBlur(random.normal(size=(288, 288)), (0, 0), sigma) for sigma in (0.6, 14))
    amplitude = (0.6 + 0.12 * grain / grain.std()).clip(0.05, 1)
    phase_rad = cv2.GaussianBlur(1.8 * np.digitize(hills / hills.std(), (-0.5, 0.5)), (0, 0), 0.7)
    hologram = hologram_of(amplitude * np.exp(1j * phase_rad)).cropped(Region(48, 48, 192, 192))
    run = Run(hologram)
    shares = [step.done for step in run]
    assert shares == sorted(shares) and shares.index(1) == len(shares) - 1 > STEPS
    inner, true_inner = np.s_[24:-24, 24:-24], np.s_[72:-72, 72:-72]
    for result in (run.result(), Run(hologram, start=run.result()).finish()):
        assert np.corrcoef(result.amplitude[inner].ravel(), amplitude[true_inner].ravel())[0, 1] > 0.6
        assert (result.phase_rad[inner] - phase_rad[true_inner]).std() < 0.45


@pytest.mark.parametrize("seed", range(6))
def test_the_usual_prior_never_runs_away_beside_dark_pixels(seed, monkeypatch):
    monkeypatch.setattr("dcod_core.solver.fit.is_dark", lambda *_: False)
    random = np.random.default_rng(seed)
    amplitude = 1 - random.uniform(0.85, 1) * lines(random.uniform(4, 9))
    result = Run(hologram_of(amplitude, OPTICS.refocused(random.uniform(150, 400)))).finish()
    assert result.misfits[-1] < result.misfits[0] / 10
    assert result.amplitude.max() < 2.5


def test_a_crowd_of_two_materials_is_given_longer_than_a_crowd_of_one():
    cells, specks = (draw("red-cells", (160, 160), 1.12, seed=seed) for seed in (0, 1))
    mixed = cells.field * np.exp(-specks.phase_rad)
    assert len(Run(hologram_of(mixed)).finish().misfits) >= 1.25 * STEPS
    assert len(Run(hologram_of(cells.field)).finish().misfits) == STEPS


@pytest.mark.parametrize("phantom", ["slide", "tissue", "red-cells"])
def test_noise_is_not_taken_for_fine_amplitude(phantom, monkeypatch):
    monkeypatch.setattr("dcod_core.solver.fit.is_mixed_crowd", lambda *_: False)  # it adds steps too
    result = Run(simulated(phantom, photons=20)[0]).finish()
    assert len(result.misfits) < 1.1 * STEPS
    assert rms(np.diff(result.amplitude)) < 0.08
