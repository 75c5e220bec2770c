import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcod_core import InputError, Optics, Recipe, Reconstruction, Run, prepare
from dcod_core.measure import line_profile, measure_objects
from dcod_core.phantoms import draw
from dcod_core.simulate import simulate

OPTICS = Optics(wavelength_um=0.5, pixel_um=1.0, distance_um=300)
Y, X = np.mgrid[:128, :192]


def result(phase_rad, amplitude=1.0, optics=OPTICS):
    amplitude = np.broadcast_to(amplitude, phase_rad.shape).astype(np.float32)
    return Reconstruction(
        amplitude=amplitude, phase_rad=phase_rad.astype("f4"), optics=optics, recipe=Recipe()
    )


def disc(x, y, radius):
    return np.clip(radius + 0.5 - np.hypot(X - x, Y - y), 0, 1)


def mass_pg(phase_integral_rad_um2, wavelength_um=0.5):
    return phase_integral_rad_um2 * wavelength_um / (2 * math.pi) / 0.19


def assert_cells_are_weighed(objects, truth, tolerance, wavelength_um=0.5):
    assert objects.count == len(truth.objects)
    for cell in truth.objects:
        number = objects.labels[round(cell.y_um / truth.pixel_um), round(cell.x_um / truth.pixel_um)]
        expected = mass_pg(cell.phase_integral_rad_um2, wavelength_um)
        assert objects.rows[number - 1].dry_mass_pg == pytest.approx(expected, rel=tolerance)


def test_every_figure_of_a_disc_is_its_analytic_one():
    objects = measure_objects(result(2 * disc(120, 50, 20), 1 - 0.1 * disc(120, 50, 20)))
    (row,) = objects.rows
    assert (row.number, row.at_edge, row.box) == (1, False, (100, 30, 41, 41))
    assert (row.x_um, row.y_um) == pytest.approx((120, 50), abs=0.01)
    assert (row.area_um2, row.diameter_um) == pytest.approx((math.pi * 400, 40), rel=0.05)
    assert (row.mean_phase_rad, row.mean_amplitude) == pytest.approx((2, 0.9), rel=0.05)
    assert row.optical_volume_um3 == pytest.approx(400 * 0.5, rel=0.01)
    assert row.dry_mass_pg == objects.dry_mass_pg == pytest.approx(row.optical_volume_um3 / 0.19)
    assert np.count_nonzero(objects.labels == 1) == row.area_um2
    assert np.hypot(*(objects.outline_px(row) - (120, 50)).T) == pytest.approx(20, abs=1)


def test_a_point_source_sets_the_scale_and_a_medium_does_not_change_the_mass():
    optics = Optics(
        wavelength_um=0.5, pixel_um=2, distance_um=5000, source_distance_um=20_000, medium_index=1.33
    )
    magnified = result(disc(50, 60, 10) + disc(100, 60, 10), optics=optics)
    left, right = sorted(
        measure_objects(magnified, refraction_increment_um3_pg=0.38).rows, key=lambda r: r.x_um
    )
    assert right.x_um - left.x_um == pytest.approx(80)
    assert left.dry_mass_pg == pytest.approx(mass_pg(math.pi * 16**2) / 2, rel=0.02)


@given(st.integers(0, 999), st.sampled_from([0.5, 1.0, 2.0]), st.floats(-0.3, 0.3))
def test_separate_cells_are_counted_and_weighed_on_a_noisy_uneven_background(seed, pixel_um, swell_rad):
    side = round(200 / pixel_um)
    truth = draw("cells", (side, side), pixel_um, seed=seed)
    noise = np.random.default_rng(seed).normal(0, 0.02, (side, side))
    phase_rad = truth.phase_rad + swell_rad * np.linspace(0, 1, side) ** 2 + noise
    optics = Optics(wavelength_um=0.5, pixel_um=pixel_um, distance_um=300)
    assert_cells_are_weighed(measure_objects(result(phase_rad, optics=optics)), truth, 0.07)


def test_cells_are_counted_and_weighed_from_their_hologram():
    optics = Optics(wavelength_um=0.532, pixel_um=1.12, distance_um=300)
    frame, truth = simulate("cells", optics, (192, 192), seed=1)
    assert_cells_are_weighed(measure_objects(Run(prepare(frame, optics)).finish()), truth, 0.1, 0.532)


@pytest.mark.parametrize("sigma_px", [4, 8, 14])
def test_the_tail_of_a_soft_edge_is_weighed_too(sigma_px):
    bump = np.exp(-((X - 96) ** 2 + (Y - 64) ** 2) / (2 * sigma_px**2))
    (row,) = measure_objects(result(bump)).rows
    assert row.dry_mass_pg == pytest.approx(mass_pg(2 * math.pi * sigma_px**2), rel=0.07)


def test_a_thick_cell_does_not_hide_a_thin_one():
    objects = measure_objects(result(7 * disc(50, 60, 20) + 0.8 * disc(140, 60, 14)))
    assert sorted(round(row.mean_phase_rad, 0) for row in objects.rows) == [1, 7]


def test_touching_cells_are_split_unless_told_otherwise():
    chain = result(np.maximum.reduce([disc(x, 60, 12) for x in (60, 82, 104)]))
    assert sorted(round(row.x_um) for row in measure_objects(chain).rows) == pytest.approx(
        [60, 82, 104], abs=1
    )
    assert measure_objects(chain, split_touching=False).count == 1


def test_crowded_red_cells_are_nearly_all_told_apart():
    truth = draw("red-cells", (256, 256), 1.0)
    assert measure_objects(result(truth.phase_rad)).count == pytest.approx(len(truth.objects), rel=0.1)


def test_nuclei_and_vacuoles_do_not_split_a_cell():
    cell = disc(96, 64, 40) + disc(76, 64, 8) + disc(116, 64, 8) - disc(96, 45, 5)
    objects = measure_objects(result(cell))
    assert (objects.count, objects.labels[45, 96]) == (1, 1)


def test_opaque_things_are_counted_too():
    objects = measure_objects(result(0 * disc(0, 0, 1), 1 - disc(50, 60, 10) - disc(190, 60, 10)))
    assert sorted((row.at_edge, row.dry_mass_pg) for row in objects.rows) == [(False, 0), (True, 0)]


def test_specks_are_left_out_until_a_smallest_diameter_is_given():
    dusty = result(disc(60, 60, 30) + disc(150, 60, 3))
    assert [measure_objects(dusty, min_diameter_um=d).count for d in (None, 0, 10, 100)] == [1, 2, 1, 0]


def test_a_threshold_sets_the_outline():
    cell = result(disc(96, 64, 30) + disc(96, 64, 10))
    assert measure_objects(cell, threshold_rad=1.5).rows[0].diameter_um == pytest.approx(20, abs=0.5)


@pytest.mark.parametrize("noise_rad", [0, 0.02, 0.2])
def test_an_empty_field_has_no_objects(noise_rad):
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=X.shape), (0, 0), 1.5)
    objects = measure_objects(result(noise * noise_rad / noise.std()))
    assert (objects.count, objects.dry_mass_pg, objects.labels.any()) == (0, 0, False)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"refraction_increment_um3_pg": 0}, "refraction increment"),
        ({"threshold_rad": float("nan")}, "threshold"),
        ({"min_diameter_um": -1}, "diameter"),
    ],
)
def test_impossible_settings_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        measure_objects(result(disc(50, 50, 9)), **settings)


def test_a_profile_follows_its_line_in_micrometres():
    optics = Optics(wavelength_um=0.5, pixel_um=2.0, distance_um=300)
    profile = line_profile(result(0.1 * X, 0.01 * Y, optics), (10, 20), (40, 60))
    assert (len(profile.distance_um), profile.distance_um[-1]) == (51, 100)
    np.testing.assert_allclose(profile.phase_rad, np.linspace(1, 4, 51), rtol=1e-5)
    np.testing.assert_allclose(profile.amplitude, np.linspace(0.2, 0.6, 51), rtol=1e-5)


def test_a_profile_has_no_values_outside_the_picture():
    np.testing.assert_array_equal(line_profile(result(X), (-2, 0), (1, 0)).phase_rad, [np.nan, np.nan, 0, 1])
    assert line_profile(result(X), (5, 5), (5, 5)).phase_rad.tolist() == [5]
