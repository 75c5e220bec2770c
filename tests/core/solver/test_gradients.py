"""The hand-written gradients, against autograd."""

import math

import numpy as np
import pytest
import torch
from torch.nn.functional import interpolate

from dcod_core import Hologram, Optics, Region
from dcod_core.propagation import transfer_function
from dcod_core.solver.ceiling import Ceiling
from dcod_core.solver.grids import prolong, restrict
from dcod_core.solver.material import Material
from dcod_core.solver.prior import Prior
from dcod_core.solver.schedule import for_fine_amplitude, strengths
from dcod_core.solver.sensor import Sensor
from dcod_core.solver.slopes import Planes
from dcod_core.solver.survey import Survey, survey
from dcod_core.solver.texture import TexturePrior

CPU = torch.device("cpu")
NO_OPENINGS = np.zeros((1, 1), bool)


def random_field(grid):
    noise = 0.3 * torch.randn(2, math.prod(grid), generator=torch.Generator().manual_seed(0))
    return (noise + torch.tensor([[1.0], [0.2]])).requires_grad_()


@pytest.mark.parametrize("threads", [1, 2], indirect=True)
def test_the_sensor_gradient_over_two_heights_with_missing_pixels(threads):
    random = np.random.default_rng(0)
    holograms = [
        Hologram(
            intensity=random.uniform(0.5, 1.5, (30, 45)).astype(np.float32),
            measured=random.random((30, 45)) < 0.7,
            optics=Optics(wavelength_um=0.5, pixel_um=1.5, distance_um=distance_um),
        )
        for distance_um in (100, 170)
    ]
    sensor = Sensor(holograms, CPU)
    field = random_field(sensor.grid)
    loss = (
        sensor.damping.real * torch.fft.fft2(torch.complex(*field).view(sensor.grid)).abs() ** 2
    ).sum() / 2
    for hologram in holograms:
        transfer = torch.tensor(
            transfer_function(sensor.grid, hologram.optics.plane_wave, band_limited=False)
        )
        seen = torch.fft.ifft2(torch.fft.fft2(torch.complex(*field).view(sensor.grid)) * transfer)
        error = seen[sensor.region.slices].abs() - torch.tensor(hologram.intensity).sqrt()
        loss += error[torch.tensor(hologram.measured)].square().sum() / 4
    loss.backward()
    gradient, _ = sensor.gradient(field.detach())
    torch.testing.assert_close(torch.view_as_real(gradient).T, field.grad, atol=1e-3, rtol=0)


def planes_of(field):
    amplitude = field.detach().norm(dim=0)
    return Planes(field.detach(), amplitude, 1 / amplitude)


def gradient_of(prior, field):
    nothing = torch.zeros(field.shape[1], dtype=torch.complex64)
    return prior.gradient(planes_of(field), slice(None), nothing, out=torch.empty(field.shape))


@pytest.mark.parametrize("angle_rad", [0, 0.4, -1.5])
def test_the_prior_gradient(angle_rad):
    grid = (32, 64)
    field, prior = random_field(grid), Prior(grid, Ceiling(grid, Region(4, 4, 50, 20), NO_OPENINGS, CPU))
    prior.material = Material(angle_rad, stiffness=4)
    amplitude, pixels = field.norm(dim=0), torch.complex(*field)
    prior.reweigh(planes_of(field), strengths(0.3, Survey(0.1, 0.1, 0.4, 0.01, 0.001), 0.5, 0, 0))
    loss = prior.ceiling_weight * (amplitude - prior.ceiling.level).relu().square().sum()
    for stride in (1, grid[1]):
        here, there = pixels[:-stride], pixels[stride:]
        stray = (
            math.cos(angle_rad) * (there.abs() - here.abs())
            + math.sin(angle_rad) * (here.conj() * there).imag
        )
        loss += (
            prior.weight[:-stride] * (there - here).abs() ** 2 + prior.stray_weight[:-stride] * stray**2
        ).sum()
    (loss / 2).backward()
    torch.testing.assert_close(gradient_of(prior, field), field.grad, atol=1e-4, rtol=1e-4)


def test_the_texture_gradient_in_which_phase_steps_leave_the_amplitude_alone():
    grid = (30, 50)
    field, prior = (
        random_field(grid),
        TexturePrior(grid, Ceiling(grid, Region(4, 4, 40, 20), NO_OPENINGS, CPU)),
    )
    prior.reweigh(planes_of(field), for_fine_amplitude(0.3, 0))
    amplitude = field.norm(dim=0)
    turning = torch.complex(*field) / amplitude * amplitude.detach()
    loss = prior.ceiling_weight * (amplitude - prior.ceiling.level).relu().square().sum()
    for stride in (1, grid[1]):
        loss += (prior.weight[:-stride] * (turning[stride:] - turning[:-stride]).abs() ** 2).sum()
        weight = (prior.weight + prior.stray_weight)[:-stride]
        loss += (weight * (amplitude[stride:] - amplitude[:-stride]) ** 2).sum()
    (loss / 2).backward()
    torch.testing.assert_close(gradient_of(prior, field), field.grad, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("shape", [(4, 10), (3, 9), (6, 200), (171, 5)])
def test_prolonging_is_bilinear_and_restricting_its_adjoint(shape):
    large = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    small = restrict(large).sin()
    expected = interpolate(small[None, None], scale_factor=2, mode="bilinear")[0, 0, : shape[0], : shape[1]]
    torch.testing.assert_close(prolong(small, shape), expected)
    torch.testing.assert_close((expected * large).sum(), (small * restrict(large)).sum())


def test_the_material_of_a_sample_that_absorbs_as_it_delays_is_learnt():
    phase_slope, material = torch.linspace(-1, 1, 100), Material()
    for _ in range(30):
        material = material.learnt(-0.25 * phase_slope, phase_slope)
    assert math.tan(material.angle_rad) == pytest.approx(0.25, abs=1e-3)
    assert material.purity > 0.9


@pytest.mark.parametrize("photons", [100, 10_000])
def test_the_survey_measures_shot_noise(photons):
    intensity = (np.random.default_rng(0).poisson(photons, (128, 160)) / photons).astype(np.float32)
    found = survey(Hologram(intensity=intensity, optics=Optics(wavelength_um=0.5, pixel_um=2)))
    assert found.noise == pytest.approx(0.5 / math.sqrt(photons), rel=0.1)
