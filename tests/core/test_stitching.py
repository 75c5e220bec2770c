from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dcod_core import InputError, Optics, Recipe, Reconstruction, phantoms
from dcod_core.stitching import StitchCancelled, Tile, stitch

OPTICS = Optics(wavelength_um=0.532, pixel_um=1.12, distance_um=300)
SHAPE = (160, 200)
GRID_UM = [(column * 150 * 1.12, row * 112 * 1.12) for row in range(2) for column in range(3)]


def result_of(amplitude, phase_rad, optics=OPTICS):
    planes = {"amplitude": amplitude.astype(np.float32), "phase_rad": phase_rad.astype(np.float32)}
    return Reconstruction(**planes, optics=optics, recipe=Recipe())


def seen_from(centre_um, shape=SHAPE, optics=OPTICS):
    sample = phantoms.draw("slide", shape, optics.sample_pixel_um, seed=3, centre_um=tuple(centre_um))
    return result_of(sample.amplitude, sample.phase_rad, optics)


def tile(result, centre_um):
    return Tile(lambda: result, *centre_um)


def error_rad(picture, true_centres_um):
    """The RMS difference from the slide, away from the picture's ragged rim."""
    rows, columns = picture.phase_rad.shape
    corner_um = np.min(true_centres_um, axis=0) - (np.array(SHAPE[::-1]) - 1) / 2 * 1.12
    truth = seen_from(corner_um + (np.array([columns, rows]) - 1) / 2 * 1.12, (rows, columns))
    return np.std((picture.phase_rad - truth.phase_rad)[25:-25, 25:-25]), truth


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_tiles_are_registered_and_levelled_despite_a_sloppy_stage(seed):
    random = np.random.default_rng(seed)
    true_um = GRID_UM + random.uniform(-6, 6, (6, 2))
    tiles = []
    for told_um, centre_um in zip(GRID_UM, true_um, strict=True):
        clean = seen_from(centre_um)
        phase_rad = clean.phase_rad + random.uniform(-0.4, 0.4) + random.normal(0, 0.01, SHAPE)
        tiles.append(tile(result_of(clean.amplitude * random.uniform(0.9, 1.1), phase_rad), told_um))
    picture = stitch(tiles)
    error, truth = error_rad(picture, true_um)
    assert error < 0.03 < truth.phase_rad.std() / 5
    assert np.std((picture.amplitude / truth.amplitude)[25:-25, 25:-25]) < 0.01
    assert not picture.warnings and picture.pixel_um == 1.12


@pytest.mark.parametrize("sign", [-1, 1])
def test_the_stage_may_be_wrong_by_a_third_of_the_overlap(sign):
    true_um = np.array(GRID_UM)
    true_um[[1, 4]] += sign * np.array([16.3, 9.6]) * 1.12
    picture = stitch([tile(seen_from(true), told) for true, told in zip(true_um, GRID_UM, strict=True)])
    assert error_rad(picture, true_um)[0] < 0.03


def test_tiles_that_disagree_leave_no_seam():
    slope = np.outer(np.linspace(-0.3, 0.3, SHAPE[0]), np.linspace(-1, 1, SHAPE[1]))
    picture = stitch([tile(result_of(np.ones(SHAPE), slope), centre_um) for centre_um in GRID_UM])
    assert picture.phase_rad.shape == (272, 500)
    assert max(np.abs(np.diff(picture.phase_rad, axis=axis)).max() for axis in (0, 1)) < 0.04


def test_empty_tiles_stay_where_the_stage_put_them_and_that_is_said():
    random = np.random.default_rng(0)
    picture = stitch([tile(result_of(np.ones(SHAPE), random.normal(0, 0.05, SHAPE)), at) for at in GRID_UM])
    assert picture.phase_rad.shape == (272, 500)
    assert "little in common" in picture.warnings[0]


def test_a_reversed_axis_is_pointed_out():
    picture = stitch([tile(seen_from((-x, y)), (x, y)) for x, y in GRID_UM])
    assert "check the stage's axes" in picture.warnings[0]


def test_a_grating_is_not_slid_along_by_a_period():
    def bars(x_um):
        return np.tile(np.sin((np.arange(SHAPE[1]) + x_um / 1.12) * 2 * np.pi / 14), (SHAPE[0], 1))

    picture = stitch([tile(result_of(np.ones(SHAPE), bars(x + 2 * (x > 0))), (x, y)) for x, y in GRID_UM])
    assert picture.phase_rad.shape == (272, 502)


def test_tiles_at_other_magnifications_come_to_one_scale():
    optics = [
        Optics(wavelength_um=0.532, pixel_um=2.24, distance_um=z, source_distance_um=300) for z in (300, 320)
    ]
    tiles = [tile(seen_from(at, optics=optics[index % 2]), at) for index, at in enumerate(GRID_UM)]
    assert error_rad(stitch(tiles), GRID_UM)[0] < 0.04


def test_one_tile_is_its_own_picture():
    only = seen_from((0, 0))
    np.testing.assert_allclose(stitch([tile(only, (5, 5))]).phase_rad, only.phase_rad, atol=1e-5)


def test_a_gap_is_clear_background():
    dense = result_of(np.full(SHAPE, 0.5), np.ones(SHAPE))
    picture = stitch([tile(dense, (0, 0)), tile(dense, (560, 0))])
    assert (picture.amplitude[80, 300], picture.phase_rad[80, 300]) == (1, 0)
    assert picture.phase_rad[80, 600] == pytest.approx(1)


def test_what_cannot_be_stitched_is_refused():
    one = seen_from((0, 0))
    with pytest.raises(InputError, match="megapixels"):
        stitch([tile(one, (0, 0)), tile(one, (1e5, 1e5))])
    half = replace(one, amplitude=cv2.pyrDown(one.amplitude), phase_rad=cv2.pyrDown(one.phase_rad))
    with pytest.raises(InputError, match="one size"):
        stitch([tile(one, (0, 0)), tile(half, (150, 0))])
    with pytest.raises(StitchCancelled):
        stitch([tile(one, (0, 0))], cancelled=lambda: True)
