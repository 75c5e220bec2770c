"""Frames that are not mostly clear slide: openings in a darker ground, and cells beside a shadow."""

import cv2
import numpy as np
import pytest

from dcod_core import Region, Run
from dcod_core.phantoms import PHANTOMS, draw
from dcod_core.reproduce.indices import field_error
from dcod_core.solver.openings import find_openings
from dcod_core.solver.shadows import lit_part
from tests.core.solver.samples import HOLES, OPTICS, holes_in, hologram_of, rms, simulated, softened


@pytest.mark.parametrize("ground", [0, 0.03, 0.1 * np.exp(2j), 0.25])
def test_openings_in_an_opaque_ground_are_sharp_and_clear(ground):
    hologram, field = holes_in(ground)
    run = Run(hologram)
    shares = [step.done for step in run]
    assert shares == sorted(shares) and np.isfinite(run.misfits).all()
    for result in (run.result(), Run(hologram, start=run.result()).finish()):
        assert field_error(result.field, field) < 0.2
        assert np.median(result.amplitude[HOLES > 0.99]) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("film", [0.5, 0.7 * np.exp(0.3j)])
def test_gaps_in_a_stained_film_may_be_brighter_than_it(film):
    hologram, field = holes_in(film)
    assert field_error(Run(hologram).finish().field, field) < 0.15


def test_a_negative_target_from_several_heights():
    holograms = [holes_in(0.03, distance_um)[0] for distance_um in (350, 400, 470)]
    assert field_error(Run(holograms).finish().field, holes_in(0.03)[1]) < 0.1


@pytest.mark.parametrize("phantom", [name for name in PHANTOMS if name != "tissue"])
def test_a_sample_on_a_clear_slide_has_no_openings(phantom):
    assert not find_openings(simulated(phantom, (256, 256))[0]).near.any()


@pytest.mark.parametrize("seed", range(30))
def test_the_focus_of_a_cell_is_no_opening_in_any_light(seed):
    random = np.random.default_rng(seed)
    optics, photons = OPTICS.refocused(random.uniform(120, 900)), 20 * 100 ** random.random()
    hologram, _ = simulated(
        "cells", optics=optics, photons=photons, seed=seed, scale=random.uniform(0.7, 1.5)
    )
    assert not find_openings(hologram).near.any()


@pytest.mark.parametrize("phantom", ["slide", "red-cells", "thick-cell", "tissue", "scene"])
def test_cells_cast_no_shadows(phantom):
    assert lit_part(simulated(phantom, (256, 256))[0].intensity).all()


@pytest.mark.parametrize("shape", ["edge", "stroke", "aperture"])
def test_cells_beside_a_shadow_keep_their_phase(shape):
    y, x = np.mgrid[-192:192, -192:192]
    is_open = {"edge": x + 0.1 * y > -10, "stroke": abs(x) > 30, "aperture": np.hypot(x, y) < 100}[shape]
    sample, frame = draw("slide", is_open.shape, 1.12, seed=5), Region(64, 64, 256, 256)
    result = Run(hologram_of(sample.field * (0.03 + 0.97 * softened(is_open))).cropped(frame)).finish()
    judged = cv2.erode(is_open[frame.slices].astype(np.uint8), np.ones((17, 17)), borderValue=0) > 0
    true_rad = sample.phase_rad[frame.slices][judged]
    assert rms(result.phase_rad[judged] - true_rad) < 0.12 * rms(true_rad)


def test_the_fine_bars_of_a_negative_target_are_sharp_beside_its_wide_ones():
    is_open = np.zeros((448, 448), bool)
    for left, top, width in ((30, 30, 44), (40, 300, 12), (150, 300, 6)):
        for bar in range(3):
            is_open[top : top + 5 * width, left + 2 * bar * width : left + (2 * bar + 1) * width] = True
    field = 0.03 + 0.97 * softened(is_open)
    result = Run(hologram_of(field, OPTICS.refocused(400), surround=0.03)).finish()
    assert rms((result.amplitude - field)[290:370, 30:200]) < 0.08
