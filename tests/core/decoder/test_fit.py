import math
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

from dcod_core import Hologram, InputError, Optics, Recipe, Reconstruction, Run
from dcod_core.decoder import checkpoint, schedule, solve
from dcod_core.decoder.fit import Fit
from dcod_core.decoder.schedule import schedule_for
from dcod_core.propagation import predict_intensity
from dcod_core.reproduce.indices import field_error
from dcod_core.tiling import lay_tiles

OPTICS = Optics(wavelength_um=0.532, pixel_um=1.12, distance_um=60)


def bump(shape=(64, 64)):
    y, x = np.indices(shape)
    return np.exp(-((y - shape[0] / 2) ** 2 + (x - shape[1] / 3) ** 2) / 5**2).astype(np.float32)


def hologram(shape=(64, 64)):
    intensity = predict_intensity(np.exp(1j * bump(shape)), OPTICS, surround=1)
    return Hologram(intensity=intensity / intensity.mean(), optics=OPTICS)


def recipe(**settings):
    return Recipe(**{"method": "dcod", "channels": 16, "iterations": 12, "device": "cpu", **settings})


def test_the_schedule_is_the_published_one():
    plan = schedule_for(Recipe(method="dcod"), has_start=False)
    assert (plan.steps, plan.late, plan.imitating) == (35_000, 30_000, 0)
    assert [plan.decay_at(step) for step in (0, 29_999, 30_000)] == pytest.approx([0.002, 0.002, 0.0002])
    assert [plan.disturbances_by(step) for step in (0, 499, 500, 29_999, 34_999)] == [0, 0, 1, 59, 59]


def test_each_part_of_the_schedule_can_be_switched_off():
    unrefined = schedule_for(Recipe(method="dcod", refine=False), has_start=False)
    assert (unrefined.steps, unrefined.decay_at(29_999), unrefined.disturbances_by(29_999)) == (
        30_000,
        0.002,
        59,
    )
    assert schedule_for(Recipe(method="dcod", randomise=False), has_start=False).disturbances_by(9_000) == 0
    plain = schedule_for(Recipe(method="physennet"), has_start=False)
    assert (plain.steps, plain.decay_at(0), plain.disturbances_by(9_000)) == (20_000, 0, 0)


@pytest.mark.parametrize(
    "change", [{"weight_decay": 0.0}, {"randomise": False}, {"refine": False}, {"bound": False}, {"seed": 1}]
)
def test_each_switch_reaches_the_fit(change, monkeypatch):
    monkeypatch.setattr(schedule, "RANDOMISE_EVERY", 5)
    usual, changed = (Run(hologram(), recipe(**settings)).finish() for settings in ({}, change))
    assert usual.misfits != changed.misfits


def test_the_optimiser_is_adamw_with_a_decay_that_the_rate_does_not_scale():
    fit = Fit(hologram(), recipe(), schedule_for(recipe(), has_start=False), None)
    twin = fit.state()["optimiser"][0].clone()
    adam = torch.optim.AdamW([twin], lr=0.01, weight_decay=0.2)
    for step in range(1, 6):
        list(fit.advance())
        twin.grad = fit._decoder.gradient.clone()
        adam.param_groups[0]["eps"] = 1e-7 / math.sqrt(1 - 0.999**step)  # where TensorFlow puts it
        adam.step()
    torch.testing.assert_close(fit.state()["optimiser"][0], twin)


@pytest.mark.parametrize("method", ["dcod", "physennet"])
def test_a_decoder_learns_to_predict_the_hologram(method):
    source = hologram()
    result = Run(source, recipe(method=method, iterations=300)).finish()
    assert min(result.misfits) < result.misfits[0] / 20
    if method == "dcod":
        assert min(result.misfits) < 0.1 * source.intensity.var()
        # So few steps find the bump's sign, but leave swells further out.
        assert result.phase_rad[32, 21] > result.phase_rad[[32, 32, 23, 41], [12, 30, 21, 21]].mean() + 0.2
    assert (np.ptp(result.amplitude) < 1e-4) == (method == "physennet")


def test_a_start_leads_to_the_sample_in_few_steps():
    truth = Reconstruction(
        amplitude=np.ones((64, 64), np.float32), phase_rad=bump(), optics=OPTICS, recipe=Recipe()
    )

    def usual_error(start):
        """One run's error turns on its rounding, and so on the CPU and its threads."""
        runs = (Run(hologram(), recipe(iterations=400, seed=seed), start=start) for seed in range(5))
        return np.median([field_error(run.finish().field, truth.field) for run in runs])

    assert usual_error(truth) < min(0.5, usual_error(None) / 2)


def test_from_fast_is_the_same_as_a_start_from_its_result():
    source = hologram()
    by_flag = Run(source, recipe(from_fast=True)).finish()
    by_hand = Run(source, recipe(), start=Run(source, Recipe(device="cpu")).finish()).finish()
    np.testing.assert_allclose(by_flag.field, by_hand.field, atol=1e-4)


def test_the_result_is_the_best_late_step_and_not_the_last(monkeypatch):
    misfits = iter([0.1] + [5.0] * 17 + [3.0, 2.0, 9.0])
    monkeypatch.setattr(
        Fit, "_misfit_of", lambda _, picture: picture.mean() - picture.mean().detach() + next(misfits)
    )
    fields = [step.estimate().field for step in Run(hologram(), recipe(iterations=21)) if not step.interim]
    assert np.array_equal(fields[20], fields[19])
    assert not np.array_equal(fields[19], fields[18])


@pytest.mark.parametrize("shape", [(16, 16), (33, 70)])
def test_any_size_is_taken(shape):
    result = Run(hologram(shape), recipe()).finish()
    assert result.amplitude.shape == shape and np.isfinite(result.field).all()


def test_pixels_that_were_not_measured_do_not_count():
    measured = np.ones((64, 64), bool)
    measured[5, 5] = False
    clean = replace(hologram(), measured=measured)
    spoilt = replace(clean, intensity=np.where(measured, clean.intensity, 0))
    first, second = (next(Run(source, recipe())).misfit for source in (clean, spoilt))
    assert first == pytest.approx(second, rel=1e-4)


def test_tiles_with_their_own_gain_and_phase_are_joined_without_a_seam():
    shape = (200, 330)
    truth = np.stack([1 - bump(shape) / 2, 0.02 * np.indices(shape)[1]]).astype(np.float32)
    tiles = lay_tiles(shape, 160, 32)
    pictures = [
        np.stack([truth[0][tile.extent.slices] * (1 + n / 9), truth[1][tile.extent.slices] + n])
        for n, tile in enumerate(tiles)
    ]
    joined = solve._joined(shape, tiles, pictures)
    np.testing.assert_allclose(joined.field, truth[0] * np.exp(1j * truth[1]), atol=1e-4)


def test_a_long_step_pauses_without_changing_the_picture(monkeypatch):
    monkeypatch.setattr(solve, "_PAUSE_EVERY_S", -1)
    run = Run(hologram(), recipe(iterations=2))
    steps = [(step.interim, step.estimate().field) for step in run]
    assert len(steps) > 10 and len(run.misfits) == 2
    assert all(np.array_equal(field, steps[0][1]) for interim, field in steps if interim)


@pytest.mark.parametrize(("shape", "stop"), [((64, 64), 7), ((64, 64), 12), ((32, 200), 12), ((32, 200), 17)])
def test_a_resumed_run_gives_the_same_result_and_repeats_no_work(shape, stop, tmp_path, monkeypatch):
    monkeypatch.setattr(schedule, "RANDOMISE_EVERY", 5)
    monkeypatch.setattr(schedule, "_LARGEST_TILE_PX", 160)
    monkeypatch.setattr(checkpoint, "_LONGEST_GAP_S", 0)
    whole, path = Run(hologram(shape), recipe()).finish(), tmp_path / "state"
    list(islice((step for step in Run(hologram(shape), recipe(), checkpoint=path) if not step.interim), stop))
    advances, advance = [], Fit.advance
    monkeypatch.setattr(Fit, "advance", lambda fit: advances.append(1) or advance(fit))
    resumed = Run(hologram(shape), recipe(), checkpoint=path).finish()
    assert len(advances) == len(whole.misfits) - stop
    assert resumed.misfits == whole.misfits and not resumed.stopped_early
    np.testing.assert_array_equal(resumed.field, whole.field)


def test_another_runs_checkpoint_is_refused_and_kept(tmp_path):
    path = tmp_path / "state"
    next(Run(hologram(), recipe(), checkpoint=path))
    kept = path.read_bytes()
    mirrored = replace(hologram(), intensity=hologram().intensity[:, ::-1])
    for source, settings in (
        (hologram(), recipe(seed=1)),
        (hologram().refocused(61), recipe()),
        (mirrored, recipe()),
    ):
        with pytest.raises(InputError, match="another hologram, or with other settings"):
            next(Run(source, settings, checkpoint=path))
    assert path.read_bytes() == kept


@pytest.mark.parametrize("length", [0, 3, 5_000])
def test_a_damaged_checkpoint_gives_one_clear_message(length, tmp_path):
    path = tmp_path / "state"
    next(Run(hologram(), recipe(), checkpoint=path))
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match="not a readable checkpoint"):
        next(Run(hologram(), recipe(), checkpoint=path))
