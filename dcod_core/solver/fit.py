"""Fitting one field to the holograms of one tile, by preconditioned descent with Nesterov's momentum."""

import math
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import torch

from dcod_core.arrays import Field
from dcod_core.hologram import Hologram
from dcod_core.solver.prior import Prior
from dcod_core.solver.pyramid import Pyramid
from dcod_core.solver.schedule import Strengths, strengths
from dcod_core.solver.sensor import Sensor
from dcod_core.solver.survey import survey

_REWEIGH_EVERY = 6
_SETTLING_STEPS = 4  # at first the field changes too fast for its weights to last
_NOISE_PER_ERROR = 1.4
_LAST_STAGE_TO_JUDGE_NOISE = 0.65  # later the prior is weak enough to fit some of the noise
_DATA_CURVATURE = 1.1
_CURVATURE_PER_WEIGHT = 1.75


class Fit:
    def __init__(
        self, holograms: Sequence[Hologram], device: torch.device, start: Field | None = None
    ) -> None:
        self._sensor = Sensor(holograms, device)
        grid, region = self._sensor.grid, self._sensor.region
        self.survey = survey(holograms[0])
        self._heights = len(holograms)
        self._prior = Prior(grid, region, device)
        self._pyramid = Pyramid(grid, holograms[0].optics.plane_wave, self.survey.slope_squared, device)
        pairs = torch.zeros(4, 2, math.prod(grid), device=device)
        self._field, self._velocity, self._gradient, self._stiff_direction = pairs
        planes = torch.zeros(5, math.prod(grid), device=device)
        self._amplitude, self._inverse, self._rate, self._stiff_rate, self._spare = planes
        self._floor = torch.tensor(1e-6, device=device)
        self._field[0] = 1
        if start is not None:
            self._begin_at(start)

    def field(self) -> Field:
        real, imaginary = (plane.view(self._sensor.grid)[self._sensor.region.slices] for plane in self._field)
        return cast(Field, torch.complex(real, imaginary).cpu().numpy())

    def run(self, steps: int, *, first_stage: float = 0.0, detail: float = 0.0) -> Iterator[float]:
        """Yields each step's mean squared error."""
        noise, misfit = self.survey.noise, math.inf
        for step in range(steps):
            self._measure_amplitude()
            drift_trust = 0.0
            if step < _SETTLING_STEPS or step % _REWEIGH_EVERY == 0:
                self._prior.learn(self._field, self._amplitude)
                stage = first_stage + (1 - first_stage) * step / steps
                # In a crowded hologram fringes pass for noise, until the fit explains them.
                if stage < _LAST_STAGE_TO_JUDGE_NOISE:
                    noise = min(self.survey.noise, _NOISE_PER_ERROR * math.sqrt(misfit))
                averaged = self.survey._replace(noise=noise / math.sqrt(self._heights))
                current = strengths(stage, averaged, self._prior.material.purity, detail)
                self._reweigh(current)
                drift_trust = current.drift_trust
            from_data, misfit = self._sensor.gradient(self._field, drift_trust)
            self._prior.gradient(self._field, self._amplitude, self._inverse, from_data, out=self._gradient)
            run_up = step / (step + 3)
            self._descend(min(current.momentum, run_up), min(current.phase_momentum, run_up))
            yield misfit

    def _begin_at(self, start: Field) -> None:
        """The start is mirrored into the gap."""
        grid, region = self._sensor.grid, self._sensor.region
        margins = [
            (before, size - before - inner)
            for before, size, inner in zip((region.y, region.x), grid, start.shape, strict=True)
        ]
        padded = np.pad(start, margins, mode="symmetric")
        self._field.copy_(torch.from_numpy(np.stack([padded.real, padded.imag])).view(2, -1))
        self._measure_amplitude()
        for _ in range(8):
            self._prior.learn(self._field, self._amplitude)

    def _measure_amplitude(self) -> None:
        real, imaginary = self._field
        power = torch.addcmul(self._floor, real, real, out=self._amplitude).addcmul_(imaginary, imaginary)
        power.mul_(torch.rsqrt(power, out=self._inverse))

    def _reweigh(self, current: Strengths) -> None:
        """New weights, and for each pixel the step that their curvature allows."""
        prior, power = self._prior, torch.mul(self._amplitude, self._amplitude, out=self._gradient[0])
        prior.reweigh(self._field, self._amplitude, current)
        sine_squared = math.sin(prior.material.angle_rad) ** 2
        self._pyramid.reweigh(
            torch.add(prior.weight, prior.stray_weight, alpha=sine_squared, out=self._spare).mul_(power)
        )
        length_squared = power.mul_(sine_squared).add_(1 - sine_squared)  # of the stiff direction
        curvature = torch.mul(prior.weight_sum, _CURVATURE_PER_WEIGHT, out=self._rate).add_(_DATA_CURVATURE)
        stiff = prior.summed_round_pixels(prior.stray_weight, out=self._stiff_rate).mul_(length_squared)
        torch.add(curvature, stiff, alpha=_CURVATURE_PER_WEIGHT, out=stiff).add_(0.7 * current.ceiling)
        stiff.reciprocal_().sub_(curvature.reciprocal_())

    def _descend(self, momentum: float, phase_momentum: float) -> None:
        field, gradient, direction = self._field, self._gradient, self._stiff_direction
        real, imaginary = field
        torch.mul(real, gradient[1], out=self._spare).addcmul_(imaginary, gradient[0], value=-1)
        turn = self._pyramid.turn_rad(self._spare, phase_momentum)

        # The step is shorter along the direction in which the stray slope changes.
        angle_rad = self._prior.material.angle_rad
        torch.mul(field, self._inverse.mul_(math.cos(angle_rad)), out=direction)
        direction[0].sub_(imaginary, alpha=math.sin(angle_rad))
        direction[1].add_(real, alpha=math.sin(angle_rad))
        along = torch.mul(direction[0], gradient[0], out=self._spare).addcmul_(direction[1], gradient[1])
        length_squared = torch.addcmul(self._floor, direction[0], direction[0], out=self._inverse).addcmul_(
            direction[1], direction[1]
        )
        step = gradient.mul_(self._rate).addcmul_(
            direction, along.mul_(self._stiff_rate).div_(length_squared)
        )
        torch.add(step, self._velocity, alpha=momentum, out=self._velocity)
        moved = torch.sub(field, step.add_(self._velocity, alpha=momentum), out=direction)

        # Turning, to second order, where adding would also change the amplitude.
        torch.addcmul(moved, moved, torch.mul(turn, turn, out=self._spare), value=-0.5, out=field)
        real.addcmul_(moved[1], turn)
        imaginary.addcmul_(moved[0], turn, value=-1)
