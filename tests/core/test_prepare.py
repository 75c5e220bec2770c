from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcod_core import Frame, InputError, Optics, Region, prepare, raw
from dcod_core.phantoms import PHANTOMS
from dcod_core.propagation import back_propagate
from dcod_core.simulate import simulate

OPTICS = Optics(wavelength_um=0.532, pixel_um=1.12, distance_um=300)
RED = Optics(wavelength_um=0.638, pixel_um=2.0)
COUNTS = simulate("beads", OPTICS, (96, 128)).frame.counts
CLEAN = COUNTS / COUNTS.mean()


def prepared(counts, **options):
    return prepare(Frame(counts=counts), OPTICS, **options)


def mosaic(red, green, blue, shape=(64, 64)):
    counts = np.full(shape, green, float)
    counts[::2, ::2] = np.broadcast_to(red, shape)[::2, ::2]
    counts[1::2, 1::2] = blue
    return counts


def test_a_clean_frame_is_only_scaled_and_is_left_untouched():
    counts = COUNTS.copy()
    hologram = prepared(counts)
    np.testing.assert_allclose(hologram.intensity, CLEAN, rtol=1e-5)
    assert (hologram.intensity.dtype, hologram.measured, hologram.warnings) == (np.float32, None, ())
    np.testing.assert_array_equal(counts, COUNTS)


@pytest.mark.parametrize("dtype", ["u2", ">u2", "i4", "u8", "f2", "f4", "f8"])
def test_the_number_type_and_memory_order_do_not_matter(dtype):
    counts = (COUNTS // 40).clip(0, 255).astype(np.uint8)
    stored = np.asfortranarray(counts.astype(dtype))
    np.testing.assert_array_equal(prepared(stored).intensity, prepared(counts).intensity)


def test_black_level_and_shading_leave_the_ratio_true_and_clipping_is_reported():
    y, x = np.mgrid[-1:1:256j, -1:1:256j]
    shading = 1 - 0.2 * (x**2 + y**2)
    sensor = {"black_level": 64, "white_level": 1023}
    background = Frame(counts=np.rint(64 + 600 * shading), **sensor)
    counts = np.rint(64 + np.where(y < 0.9, 300, 600) * shading)  # the last rows are clear
    intensity = prepare(Frame(counts=counts, **sensor), OPTICS, background=background).intensity
    np.testing.assert_allclose(intensity[:240] / intensity[-1].mean(), 0.5, atol=0.005)

    clipped = np.random.default_rng(0).permutation(counts.size).reshape(counts.shape) < 0.02 * counts.size
    counts[clipped] = 1023
    for frame in (Frame(counts=counts, **sensor), Frame(counts=counts, black_level=64)):
        hologram = prepare(frame, OPTICS, background=background)
        assert hologram.warnings == ("2 % of the hologram's pixels are clipped: shorten the exposure.",)
        assert not hologram.measured[clipped].any()


@pytest.mark.parametrize(("ceiling", "white_level"), [(65472, 65535), (4095, 65535), (3900, None)])
def test_clipping_is_found_below_the_declared_white_level(ceiling, white_level):
    counts = np.rint(CLEAN * ceiling / 1.3).clip(0, ceiling)
    hologram = prepare(Frame(counts=counts, white_level=white_level), OPTICS)
    assert not hologram.measured[counts == ceiling].any()
    assert hologram.measured[counts < 0.99 * ceiling].all()
    assert "clipped" in hologram.warnings[0]


@pytest.mark.parametrize("left_right", [False, True])
@pytest.mark.parametrize("top_bottom", [False, True])
@pytest.mark.parametrize("region", [None, Region(1, 0, 40, 33), Region(4, 3, 31, 40)])
def test_red_is_read_from_red_sites_after_flips_and_crops(left_right, top_bottom, region):
    light = 1 + 0.2 * np.cos(np.arange(64) / 5) * np.ones((64, 1))
    flips = {"left_right": left_right, "top_bottom": top_bottom}
    frame = raw.flip(Frame(counts=mosaic(800 * light, 200, 100), bayer="RGGB"), **flips)
    background = raw.flip(Frame(counts=mosaic(400 * light, 300, 50), bayer="RGGB"), **flips)
    counts = frame.counts[region.slices] if region else frame.counts

    hologram = prepare(frame, RED, region=region)
    np.testing.assert_array_equal(hologram.measured, counts > 600)
    assert np.ptp(hologram.intensity[hologram.measured] / counts[hologram.measured]) < 1e-8
    flat = prepare(frame, RED, region=region, background=background)
    np.testing.assert_allclose(flat.intensity, 1, atol=1e-5)


@pytest.mark.parametrize(("wavelength_um", "channel"), [(0.405, 2), (0.532, 1), (0.638, 0)])
@pytest.mark.parametrize("channels", [3, 4])
def test_the_wavelength_chooses_the_channel(wavelength_um, channel, channels):
    counts = np.full((*COUNTS.shape, channels), 900.0)
    counts[..., channel] = COUNTS
    hologram = prepare(Frame(counts=counts), Optics(wavelength_um=wavelength_um, pixel_um=1.12))
    np.testing.assert_allclose(hologram.intensity, CLEAN, rtol=1e-5)
    assert not hologram.warnings


def test_light_of_another_colour_than_the_wavelength_is_reported():
    frame = Frame(counts=mosaic(30, 700, 40), bayer="RGGB")
    assert "638 nm is red, but the hologram is mostly green" in prepare(frame, RED).warnings[0]


@pytest.mark.parametrize("order", ["RGGB", "GRBG", "GBRG", "BGGR"])
@pytest.mark.parametrize(("optics", "colour"), [(OPTICS, "G"), (RED, "R")])
def test_a_mosaic_stored_as_grey_gives_the_same_hologram(order, optics, colour):
    counts = COUNTS * np.where(raw.measured_mask(COUNTS.shape, order, colour), 1, 0.2)
    guessed = prepare(Frame(counts=counts), optics)
    np.testing.assert_array_equal(
        guessed.intensity, prepare(Frame(counts=counts, bayer=order), optics).intensity
    )
    assert "Bayer" in guessed.warnings[0]


def test_stripes_two_pixels_apart_are_no_mosaic():
    assert prepared(COUNTS * np.tile([1, 0.5], 64)).measured is None


def test_only_the_shape_of_a_background_counts():
    shading = np.linspace(1, 0.4, 128) * np.ones((96, 1))
    for level in (0.01, 7000):
        hologram = prepared(COUNTS * shading, background=Frame(counts=level * shading))
        np.testing.assert_allclose(hologram.intensity, CLEAN, rtol=1e-5)


@pytest.mark.parametrize("level", [0, 1, 65535])
def test_a_constant_background_means_none(level):
    hologram = prepared(COUNTS, background=Frame(counts=np.full(COUNTS.shape, level)))
    np.testing.assert_array_equal(hologram.intensity, prepared(COUNTS).intensity)
    assert not hologram.warnings


def test_zeros_in_a_background_are_left_out():
    empty = np.random.default_rng(0).normal(1000, 1, COUNTS.shape)
    empty[40, 50] = empty[:10, :10] = 0
    hologram = prepared(COUNTS, background=Frame(counts=empty))
    np.testing.assert_array_equal(hologram.measured, empty > 0)
    np.testing.assert_allclose(hologram.intensity[empty > 0], CLEAN[empty > 0], rtol=0.02)
    assert hologram.intensity.max() < 1.02 * CLEAN.max()


def test_a_background_with_other_settings_is_never_used_silently():
    frame = Frame(counts=COUNTS, exposure_ms=10.0, gain=1.0)
    background = replace(frame, counts=np.random.default_rng(0).normal(1000, 1, COUNTS.shape))
    assert not prepare(frame, OPTICS, background=replace(background, exposure_ms=10.01)).warnings
    (warning,) = prepare(frame, OPTICS, background=replace(background, exposure_ms=20.0, gain=2.0)).warnings
    assert "exposure 20 ms, not 10 ms; gain 2, not 1" in warning
    with pytest.raises(InputError, match="Bayer order is GRBG"):
        prepare(replace(frame, bayer="RGGB"), OPTICS, background=replace(background, bayer="GRBG"))


def test_values_that_are_not_finite_are_left_out():
    counts = COUNTS.copy()
    counts[5, 50], counts[60, 7], counts[0, 0] = np.nan, np.inf, -np.inf
    hologram = prepared(counts)
    np.testing.assert_array_equal(hologram.measured, np.isfinite(counts))
    np.testing.assert_allclose(hologram.intensity, CLEAN, atol=0.2)
    assert "NaN" in hologram.warnings[0]


def test_a_uniform_frame_is_a_blank_hologram_that_says_so():
    hologram = prepared(np.full((32, 48), 100, np.uint8))
    assert (hologram.intensity == 1).all()
    assert "blank" in hologram.warnings[0]


@pytest.mark.parametrize(
    ("counts", "options", "cause"),
    [
        (np.zeros((32, 32)), {}, "blank"),
        (np.pad([[900]], 16), {}, "blank apart from hot pixels"),
        (np.random.default_rng(0).normal(0.01, 1, (64, 64)), {}, "blank"),
        (np.full((32, 32), 255, np.uint8), {}, "saturated"),
        (np.minimum(COUNTS, 4095), {}, "saturated"),
        (np.full((32, 32), np.nan), {}, "NaN"),
        (np.ones((8, 500)), {}, "too small: it has 500×8"),
        (np.ones((0, 0)), {}, "too small"),
        (np.ones(500), {}, "one grey or RGB image"),
        (np.ones((5, 32, 32)), {}, "one grey or RGB image"),
        (COUNTS + 1j, {}, "real intensities"),
        (COUNTS, {"region": Region(100, 0, 32, 32)}, "outside the hologram's 128×96"),
        (COUNTS, {"region": Region(-1, 0, 32, 32)}, "outside"),
        (COUNTS, {"region": Region(0, 0, 32, -32)}, "region is too small"),
        (
            COUNTS,
            {"background": Frame(counts=COUNTS.T)},
            "size is 96×128 pixels but the hologram's is 128×96",
        ),
        (COUNTS, {"background": Frame(counts=np.eye(96, 128) * 9)}, "background is dark"),
        (COUNTS, {"background": Frame(counts=np.minimum(COUNTS, 4095))}, "background is saturated"),
    ],
)
def test_an_unusable_input_is_refused_with_its_cause(counts, options, cause):
    with pytest.raises(InputError, match=cause):
        prepared(counts, **options)


@pytest.mark.parametrize("bayer", [None, "GRBG"])
def test_hot_and_dead_pixels_do_not_become_objects(bayer):
    near = OPTICS.refocused(60)
    frame = replace(simulate("cells", near, (128, 128)).frame, bayer=bayer)
    counts = frame.counts.copy()
    hot, dead = ([0, 20, 21, 90, 127], [0, 20, 21, 100, 41]), ([10, 100, 127], [70, 30, 127])
    counts[hot], counts[dead] = 30_000, 0
    clean, mended = prepare(frame, near), prepare(replace(frame, counts=counts), near)
    assert not mended.measured[hot].any() and not mended.measured[dead].any()
    assert np.abs(back_propagate(mended) - back_propagate(clean)).max() < 0.01


def test_a_dead_pixel_in_a_uniform_frame_is_not_taken_for_clipping():
    counts = np.full((32, 32), 1000)
    counts[9, 9] = 0
    np.testing.assert_allclose(prepared(counts).intensity, 1, rtol=1e-6)


@pytest.mark.parametrize("name", PHANTOMS)
@pytest.mark.parametrize(("distance_um", "photons"), [(40, 5000), (300, 30), (300, None)])
def test_fringes_and_noise_are_not_taken_for_defects(name, distance_um, photons):
    optics = OPTICS.refocused(distance_um)
    assert prepare(simulate(name, optics, (160, 160), photons=photons).frame, optics).measured is None


def test_an_off_axis_region_under_a_point_source_shows_the_same_sample():
    optics = Optics(wavelength_um=0.5, pixel_um=2.0, distance_um=500, source_distance_um=2000)
    frame, region = simulate("discs", optics, (384, 384), seed=1).frame, Region(200, 210, 180, 170)
    whole = np.abs(back_propagate(prepare(frame, optics)))[region.slices]
    part = np.abs(back_propagate(prepare(frame, optics, region=region)))
    assert whole[40:-40, 40:-40].min() < 0.6
    assert np.abs(part - whole)[40:-40, 40:-40].max() < 0.08


@given(st.integers(16, 40), st.integers(16, 40), st.sampled_from([None, "RGGB", "GBRG"]), st.integers(0, 99))
def test_any_rough_frame_gives_a_finite_hologram_with_a_mean_of_one(rows, columns, bayer, seed):
    rng = np.random.default_rng(seed)
    counts, empty = rng.exponential(100, (2, rows, columns))
    counts[rng.random(counts.shape) < 0.1] = np.nan
    frame = Frame(counts=counts, bayer=bayer, black_level=5)
    intensity = prepare(frame, RED if seed % 2 else OPTICS, background=replace(frame, counts=empty)).intensity
    assert intensity.shape == (rows, columns)
    assert intensity.min() >= 0
    assert intensity.mean() == pytest.approx(1, abs=1e-4)
