"""TwIST and multi-height recovery."""

from dataclasses import replace

import numpy as np
import pytest

from dcod_core import Hologram, InputError, Optics, Recipe, Region, Run, prepare
from dcod_core.methods.multiheight import transport_phase
from dcod_core.propagation import predict_intensity
from dcod_core.reproduce.indices import field_error
from dcod_core.simulate import simulate

OPTICS = Optics(wavelength_um=0.532, pixel_um=1.12)


def record(phantom, distance_um, corner=(8, 8), stated_um=None, seed=0):
    frame, truth = simulate(phantom, OPTICS.refocused(distance_um), (144, 176), seed=seed)
    region = Region(*corner, 160, 128)
    return prepare(frame, OPTICS.refocused(stated_um or distance_um), region=region), truth.field[
        region.slices
    ]


def error(holograms, truth, **settings):
    return field_error(Run(holograms, Recipe(**settings)).finish().field, truth)


def test_twist_removes_the_twin_image_of_sparse_objects():
    hologram, truth = record("beads", 250)
    assert error(hologram, truth, method="twist") < error(hologram, truth, method="backprop") / 2


def test_twist_with_less_detail_is_smoother():
    hologram, _ = record("red-cells", 250)
    smooth, fine = (Run(hologram, Recipe(method="twist", iterations=20, detail=d)).finish() for d in (-1, 1))
    assert np.abs(np.diff(smooth.field)).mean() < 0.7 * np.abs(np.diff(fine.field)).mean()


def test_transport_of_intensity_finds_a_smooth_phase():
    y, x = np.indices((96, 128))
    phase = 0.5 * np.exp(-((y - 40) ** 2 + (x - 70) ** 2) / 6**2)
    field = np.exp(1j * phase).astype(np.complex64)
    optics = [OPTICS.refocused(distance_um) for distance_um in (10, 60, 110)]
    found = transport_phase(
        [Hologram(intensity=predict_intensity(field, o), optics=o) for o in optics], (96, 128)
    )
    assert found[40, 70] - found[40, 90] == pytest.approx(0.5, rel=0.15)


def test_multiheight_copes_with_shifts_wrong_distances_and_any_order():
    first, truth = record("red-cells", 200)
    others = [record("red-cells", 290, (4, 11), 280)[0], record("red-cells", 150, (13, 6), 157)[0]]
    assert error([first, *others], truth, method="multiheight") < error(first, truth, method="backprop") / 2.5


def test_multiheight_says_when_a_height_does_not_belong():
    holograms = [record("red-cells", 200)[0], record("red-cells", 250, seed=1)[0]]
    assert (
        "could not be matched"
        in Run(holograms, Recipe(method="multiheight", iterations=1)).finish().warnings[0]
    )


def test_multiheight_refuses_holograms_at_one_distance():
    with pytest.raises(InputError, match="all at one distance"):
        Run([record("red-cells", 200)[0]] * 2, Recipe(method="multiheight")).finish()


@pytest.mark.parametrize(("method", "distances_um"), [("twist", [1000]), ("multiheight", [1000.125, 1100])])
def test_a_blank_frame_gives_clear_background(method, distances_um):
    blanks = [
        Hologram(intensity=np.ones((40, 56), np.float32), optics=OPTICS.refocused(z)) for z in distances_um
    ]
    result = Run(blanks, Recipe(method=method, iterations=5)).finish()
    np.testing.assert_allclose(result.field, 1, atol=1e-4)


def test_multiheight_uses_the_interpolated_pixels_of_a_colour_sensor():
    holograms = [record("red-cells", distance_um)[0] for distance_um in (200, 250)]
    greens = [replace(hologram, measured=np.indices((128, 160)).sum(0) % 2 == 0) for hologram in holograms]
    plain, mosaic = (
        Run(h, Recipe(method="multiheight", iterations=10)).finish() for h in (holograms, greens)
    )
    assert field_error(mosaic.field, plain.field) < 0.1
