"""What `fast` makes of samples whose truth is known."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

from dcod_core import Frame, Optics, Recipe, Region, Run, prepare
from dcod_core.methods import fast
from dcod_core.phantoms import draw
from dcod_core.propagation import propagate
from dcod_core.simulate import expose, sensor_intensity, simulate
from dcod_core.solver.crew import tiles_at_once
from dcod_core.solver.fit import Fit
from tests.core.solver.samples import OPTICS, error, rms, simulated


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(fast, "_TILE_PX", 256)


@pytest.mark.parametrize(
    ("phantom", "optics", "more", "most"),
    [
        ("cells", OPTICS, {}, 0.06),
        ("cells", OPTICS, {"photons": 50}, 0.25),
        ("red-cells", Optics(wavelength_um=0.45, pixel_um=1.4, distance_um=400), {}, 0.3),
        ("bars", Optics(wavelength_um=0.65, pixel_um=1.55, distance_um=500), {}, 0.2),
        ("cells", Optics(wavelength_um=0.5, pixel_um=3, distance_um=700, source_distance_um=500), {}, 0.08),
        ("cells", Optics(wavelength_um=0.5, pixel_um=1.2, distance_um=350, medium_index=1.33), {}, 0.06),
    ],
)
def test_the_twin_image_is_gone(phantom, optics, more, most):
    hologram, truth = simulated(phantom, optics=optics, **more)
    result = Run(hologram).finish()
    assert error(result, truth) < most
    assert error(Run(hologram, Recipe(method="backprop")).finish(), truth) > 0.6
    assert not result.warnings


def test_a_faint_sample_in_bright_light_keeps_its_phase():
    sample = draw("cells", (128, 160), 1.12, margin_px=64)
    faint = replace(sample, amplitude=np.ones_like(sample.amplitude), phase_rad=0.05 * sample.phase_rad)
    hologram = prepare(expose(sensor_intensity(faint, OPTICS), OPTICS, photons=50_000), OPTICS)
    assert error(Run(hologram).finish(), faint.without_margin()) < 0.2


@pytest.mark.parametrize("share", [0.98, 1.02])
def test_a_distance_slightly_off_invents_no_lens(share):
    optics = Optics(wavelength_um=0.48, pixel_um=1.55, distance_um=650)
    hologram, truth = simulated("phase-bars", (160, 160), optics)
    assert error(Run(hologram.refocused(share * 650)).finish(), truth) < 0.15


def test_pixels_finer_than_the_light_are_fitted_on_a_coarser_grid():
    oil = Optics(wavelength_um=0.532, pixel_um=0.04, distance_um=5, medium_index=1.52)
    hologram, truth = simulated("cells", (383, 410), oil, scale=0.1)
    assert error(Run(hologram).finish(), truth) < 0.25


def test_light_that_falls_off_is_not_mistaken_for_the_sample():
    frame, truth = simulate("cells", OPTICS, (192, 256))
    light = np.linspace(1, 0.8, 256, dtype=np.float32)
    result = Run(prepare(Frame(counts=frame.counts * light), OPTICS)).finish()
    assert error(result, truth) < 0.1


def test_pixels_that_were_not_measured_are_ignored():
    hologram, truth = simulated("cells")
    measured = np.random.default_rng(0).random(truth.phase_rad.shape) > 0.002
    spoiled = replace(
        hologram, intensity=np.where(measured, hologram.intensity, np.float32(1.5)), measured=measured
    )
    assert error(Run(spoiled).finish(), truth) < 0.08


def test_less_detail_is_smoother_and_more_fits_closer():
    hologram, _ = simulated("red-cells", (96, 96), photons=500)
    smooth, usual, fine = (Run(hologram, Recipe(detail=detail)).finish() for detail in (-1, 0, 1))
    assert smooth.misfits[-1] > usual.misfits[-1] > fine.misfits[-1]
    grain = [np.median(np.abs(np.diff(result.phase_rad))) for result in (smooth, usual, fine)]
    assert 1.1 * grain[0] < grain[1] < grain[2] / 1.1


def test_several_heights_beat_one_and_the_multi_height_method():
    sample = draw("scene", (128, 128), 1.12, margin_px=96)
    heights = [OPTICS.refocused(distance_um) for distance_um in (250, 310, 390)]
    holograms = [
        prepare(expose(sensor_intensity(sample, optics), optics, seed=seed), optics)
        for seed, optics in enumerate(heights)
    ]

    def left(chosen, method):
        found, truth = Run(chosen, Recipe(method=method)).finish().field, sample.without_margin().field
        return np.linalg.norm(found * np.vdot(found, truth) / np.vdot(found, found) - truth)

    assert left(holograms, "fast") < min(left(holograms[:1], "fast"), left(holograms, "multiheight"))


def test_the_next_frame_needs_under_a_third_of_the_steps_though_the_cells_moved():
    def frame(x_um):
        sample = draw("slide", (160, 160), 1.12, centre_um=(x_um, 0), margin_px=80)
        return prepare(
            expose(sensor_intensity(sample, OPTICS), OPTICS, seed=x_um), OPTICS
        ), sample.without_margin()

    first = Run(frame(0)[0]).finish()
    hologram, truth = frame(3)
    following = Run(hologram, start=first).finish()
    assert len(following.misfits) < len(first.misfits) / 3
    assert error(following, truth) < error(Run(hologram).finish(), truth) + 0.03


def test_refining_keeps_a_cell_that_nearly_fills_the_frame():
    hologram, truth = simulated("cells", (112, 112), scale=1.6)
    first = Run(hologram).finish()
    assert error(Run(hologram, start=first).finish(), truth) < error(first, truth) + 0.02


def test_a_wrong_distance_and_a_dense_sample_are_reported():
    hologram, _ = simulated("red-cells", (192, 192))
    assert any(
        "sharpest at 25" in warning
        for warning in Run(hologram.refocused(320), Recipe(iterations=30)).finish().warnings
    )
    assert any("too dense" in warning for warning in Run(simulated("scene")[0]).finish().warnings)


@pytest.mark.parametrize("threads", [1], indirect=True)
def test_tiles_join_with_no_seam_and_the_part_in_view_comes_first(small_tiles, threads):
    hologram, truth = simulated("slide", (160, 420), OPTICS.refocused(180))
    run = Run(hologram, first=Region(340, 0, 80, 160))
    next(step for step in run if step.done >= 0.5)
    left_rad, right_rad = map(rms, np.hsplit(run.result().phase_rad - truth.phase_rad, 2))
    assert right_rad < left_rad / 3
    whole = run.finish()
    across = Region(110, 0, 200, 160)
    alone = Run(hologram.cropped(across)).finish()
    inner = np.s_[:, 24:-24]
    assert rms((whole.phase_rad[across.slices] - alone.phase_rad)[inner]) < 0.1 * rms(alone.phase_rad[inner])
    assert error(whole, truth) < 0.1


def test_which_tile_comes_first_does_not_change_the_result(small_tiles):
    hologram, _ = simulated("slide", (64, 420), OPTICS.refocused(180))
    one, other = (Run(hologram, Recipe(iterations=6), first=Region(x, 0, 9, 9)).finish() for x in (0, 400))
    np.testing.assert_array_equal(one.field, other.field)


@pytest.mark.parametrize("threads", [1], indirect=True)
def test_stopping_a_refinement_keeps_the_earlier_picture_where_it_had_not_come(small_tiles, threads):
    hologram, truth = simulated("slide", (64, 420), OPTICS.refocused(180))
    earlier = replace(
        Run(hologram, Recipe(iterations=1)).finish(), amplitude=truth.amplitude, phase_rad=truth.phase_rad
    )
    run = Run(hologram, start=earlier, first=Region(0, 0, 9, 9))
    next(step for step in run if not step.interim)
    np.testing.assert_allclose(run.result().phase_rad[:, 280:], truth.phase_rad[:, 280:], atol=0.02)


@pytest.mark.parametrize("threads", [2], indirect=True)
def test_tiles_fitted_at_once_give_the_same_picture_and_leave_the_threads_as_they_were(small_tiles, threads):
    hologram, _ = simulated("slide", (64, 420), OPTICS.refocused(180))
    run = Run(hologram, Recipe(iterations=10))
    next(step for step in run if not step.interim)
    with ThreadPoolExecutor(1) as newcomer:
        assert newcomer.submit(torch.get_num_threads).result() == torch.get_num_threads() == 2
    together = run.finish()
    torch.set_num_threads(1)
    in_turn = Run(hologram, Recipe(iterations=10)).finish()
    assert 2 * len(together.misfits) >= len(in_turn.misfits) > len(together.misfits)
    np.testing.assert_array_equal(together.field, in_turn.field)


@pytest.mark.parametrize(
    ("tiles", "threads", "expected"), [(1, 8, 1), (6, 1, 1), (6, 2, 2), (6, 12, 3)], indirect=["threads"]
)
def test_how_many_tiles_are_fitted_at_once(tiles, threads, expected):
    assert tiles_at_once(tiles, torch.device("cpu")) == expected
    assert tiles_at_once(tiles, torch.device("cuda")) == 1


def test_working_in_bands_of_rows_changes_nothing(monkeypatch):
    hologram, _ = simulated("tissue", (64, 80))
    whole = Run(hologram, Recipe(iterations=12)).finish()
    monkeypatch.setattr("dcod_core.solver.descent._BAND_PX", 1000)
    np.testing.assert_allclose(Run(hologram, Recipe(iterations=12)).finish().field, whole.field, atol=1e-4)


def test_a_tilted_slide_is_in_focus_at_both_ends(small_tiles):
    sample = draw("red-cells", (192, 1200), 1.12)
    distances_um = 180 + np.tan(np.radians(1)) * 1.12 * (np.arange(1200) - 600)
    planes_um = np.linspace(distances_um[0], distances_um[-1], 13)
    seen = sum(
        propagate(sample.field, OPTICS.refocused(plane_um).plane_wave)
        * np.interp(distances_um, planes_um, share)
        for plane_um, share in zip(planes_um, np.eye(13), strict=True)
    )
    hologram = prepare(expose(np.abs(seen) ** 2, OPTICS), OPTICS.refocused(180))
    found = Run(hologram, Recipe(iterations=100)).finish().field
    parts = [np.s_[16:-16, x : x + 100] for x in (20, 550, 1080)]
    assert max(rms(np.abs(found - sample.field)[part]) for part in parts) < 0.2 * sample.field.std()
    # Focus shows in the slopes; the broad phase sags at any frame's edge.
    left, middle, right = (rms(np.abs(np.diff((found - sample.field)[part]))) for part in parts)
    assert max(left, right) < 1.5 * middle


def test_running_out_of_memory_means_smaller_tiles(monkeypatch):
    widths = []

    def scarce(holograms, *rest):
        widths.append(holograms[0].intensity.shape[1])
        if widths[-1] > 400:
            raise torch.OutOfMemoryError
        return Fit(holograms, *rest)

    monkeypatch.setattr("dcod_core.solver.part.Fit", scarce)
    result = Run(simulated("slide", (64, 500))[0], Recipe(iterations=4, device="cpu")).finish()
    assert widths[0] == 500 and max(widths[-2:]) <= 400
    assert not result.stopped_early


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_agrees_with_the_cpu():
    hologram, truth = simulated("slide", (256, 256))
    on_cpu, on_gpu = (
        error(Run(hologram, Recipe(device=device)).finish(), truth) for device in ("cpu", "cuda")
    )
    assert on_gpu == pytest.approx(on_cpu, abs=0.02)
