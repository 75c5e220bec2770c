import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcod_core import InputError, Optics
from dcod_core.phantoms import PHANTOMS, Sample, draw
from dcod_core.simulate import expose, sensor_intensity, simulate

OPTICS = Optics(wavelength_um=0.5, pixel_um=2.0, distance_um=1000)


def clear_sample(phase_rad):
    return Sample(amplitude=np.ones(phase_rad.shape, np.float32), phase_rad=phase_rad, pixel_um=2.0)


@pytest.mark.parametrize("name", PHANTOMS)
def test_a_phantom_is_seeded_passive_and_not_empty(name):
    sample, again = (draw(name, (120, 160), 1.12, seed=4) for _ in range(2))
    assert sample.field.shape == (120, 160)
    assert sample.amplitude.dtype == sample.phase_rad.dtype == np.float32
    assert 0 <= sample.amplitude.min() <= sample.amplitude.max() <= 1.001
    assert sample.phase_rad.min() >= 0
    assert np.abs(sample.field - 1).max() > 0.5
    np.testing.assert_array_equal(sample.field, again.field)


def test_an_unknown_phantom_is_refused_with_the_choices():
    with pytest.raises(InputError, match="cells, slide"):
        draw("cels", (64, 64), 1.0)


@given(st.sampled_from(["slide", "red-cells", "tissue"]), st.integers(-9000, 9000), st.integers(0, 40))
def test_frames_of_an_endless_phantom_agree_where_they_overlap(name, x_um, shift):
    here = draw(name, (64, 80), 1.0, centre_um=(x_um, -x_um))
    there = draw(name, (48, 64), 1.0, centre_um=(x_um + shift, -x_um + 7), margin_px=8)
    np.testing.assert_allclose(here.phase_rad[7:, shift:], there.phase_rad[:-7, : 80 - shift], atol=0.01)


def test_the_listed_cells_are_those_that_are_drawn_at_any_pixel_size():
    fine, coarse = draw("cells", (400, 600), 0.5), draw("cells", (100, 150), 4.0, scale=2)
    assert len(fine.objects) == len(coarse.objects) > 3
    assert not fine.phase_rad[[0, -1]].any() and not fine.phase_rad[:, [0, -1]].any()
    listed = sum(cell.phase_integral_rad_um2 for cell in fine.objects)
    assert listed == pytest.approx(fine.phase_rad.sum() * 0.5**2, rel=1e-4)
    assert sum(cell.phase_integral_rad_um2 for cell in coarse.objects) == pytest.approx(4 * listed, rel=0.02)
    assert all(fine.phase_rad[round(cell.y_um / 0.5), round(cell.x_um / 0.5)] > 0.7 for cell in fine.objects)


def test_the_thick_cell_is_seven_radians():
    assert draw("thick-cell", (65, 65), 1.0).phase_rad.max() == pytest.approx(7)


def test_the_gratings_have_125_and_250_line_pairs_a_millimetre():
    row = draw("gratings", (8, 512), 0.5).phase_rad[4]
    for half, per_mm in ((row[:256], 125), (row[256:], 250)):
        assert np.fft.rfftfreq(256, 0.0005)[8 + np.abs(np.fft.rfft(half))[8:].argmax()] == per_mm


def test_a_dense_bump_focuses_light_as_theory_says():
    y, x = np.mgrid[-64:64, -64:64] * 2.0
    bump = clear_sample(0.5 * np.exp(-(x**2 + y**2) / 25))
    assert sensor_intensity(bump, OPTICS.refocused(100))[64, 64] == pytest.approx(1.54, abs=0.01)


def test_a_point_has_no_false_ring_centres_beyond_nyquist():
    y, x = np.mgrid[-128:128, -128:128] * 2.0
    contrast = np.abs(sensor_intensity(clear_sample(1.0 * (np.hypot(x, y) == 0)), OPTICS) - 1)
    assert contrast[np.maximum(abs(x), abs(y)) > 180].max() < 0.1 * contrast[np.hypot(x, y) < 100].max()


def test_light_comes_in_from_outside_the_frame():
    small, large = (simulate("discs", OPTICS, (n, n), photons=None).frame.counts for n in (64, 256))
    np.testing.assert_allclose(small, large[96:160, 96:160], atol=0.02)


def test_a_point_source_magnifies_the_sample():
    optics = Optics(wavelength_um=0.5, pixel_um=2.0, distance_um=5000, source_distance_um=20_000)
    frame, truth = simulate("beads", optics, (64, 64))
    assert (frame.pixel_um, truth.pixel_um) == (2.0, pytest.approx(1.6))


def test_shot_noise_has_a_variance_equal_to_its_mean():
    counts = expose(np.ones((200, 200), np.float32), OPTICS, photons=400).counts
    assert (counts.mean(), counts.var()) == (pytest.approx(400, rel=0.01), pytest.approx(400, rel=0.03))


def test_analysis_loads_no_heavy_library_until_it_is_used():
    modules = "dcod_core.simulate, dcod_core.focus, dcod_core.files.tables, dcod_core.files.figures"
    code = f"import sys, {modules}; print(*{{'torch', 'scipy', 'skimage', 'matplotlib'}} & set(sys.modules))"
    assert not subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip()


def test_a_texture_repeats_across_a_wide_frame():
    phase_rad = draw("tissue", (16, 3000), 1.0).phase_rad
    np.testing.assert_allclose(phase_rad[:, 768:], phase_rad[:, :-768], atol=1e-4)
