"""A field, moving down a gradient with a step for each pixel and Nesterov's momentum."""

import math

import numpy as np
import torch
from torch import Tensor

from dcod_core.arrays import Field, Shape
from dcod_core.frame import Region
from dcod_core.solver.pyramid import Pyramid
from dcod_core.solver.schedule import Pace
from dcod_core.solver.slopes import Planes, Slopes

_DATA_CURVATURE = 1.1
_CURVATURE_PER_WEIGHT = 1.75
_LONGEST_STEP = (
    0.5  # far beyond a sound one; it keeps a pixel whose curvature was misjudged from running away
)


class Descent:
    """Begins at rest, on a clear slide."""

    def __init__(self, grid: Shape, pyramid: Pyramid, device: torch.device) -> None:
        self._grid, self._pyramid = grid, pyramid
        pairs = torch.zeros(4, 2, math.prod(grid), device=device)
        field, self._velocity, self._gradient, self._stiff_direction = pairs
        amplitude, inverse, self._rate, self._stiff_rate, self._spare = pairs.new_zeros(5, math.prod(grid))
        self.planes = Planes(field, amplitude, inverse)
        self._floor = torch.tensor(1e-6, device=device)
        self._steps = 0
        field[0] = 1
        self._measure_amplitude()

    def field(self, region: Region) -> Field:
        real, imaginary = (plane.view(self._grid)[region.slices] for plane in self.planes.field)
        return np.asarray(torch.complex(real, imaginary).cpu())

    def place(self, field: Field, region: Region) -> None:
        for plane, part in zip(self.planes.field, (field.real, field.imag), strict=True):
            plane.view(self._grid)[region.slices] = torch.tensor(part)
        self._measure_amplitude()

    def reweigh(self, prior: Slopes, pace: Pace) -> None:
        """For each pixel, the step that the curvature of the prior's new weights allows."""
        field, amplitude, _ = self.planes
        power, sine_squared = torch.mul(amplitude, amplitude, out=self._gradient[0]), prior.material.opacity
        phase_weight = torch.add(prior.weight, prior.stray_weight, alpha=sine_squared, out=self._spare)
        self._pyramid.reweigh(phase_weight.mul_(power), pace.caution)
        # Where the field changes fast, the stiff direction of a pixel is not that of its neighbours.
        leak = prior.add_squared_slopes(field, self._spare.zero_(), sine_squared).mul_(prior.stray_weight)
        curvature = prior.summed_round_pixels(leak, out=self._rate).add_(prior.weight_sum)
        curvature.mul_(_CURVATURE_PER_WEIGHT).add_(_DATA_CURVATURE)
        length_squared = power.mul_(sine_squared).add_(1 - sine_squared)  # of the stiff direction
        stiff = prior.summed_round_pixels(prior.stray_weight, out=self._stiff_rate).mul_(length_squared)
        torch.add(curvature, stiff, alpha=_CURVATURE_PER_WEIGHT, out=stiff).add_(0.7 * prior.ceiling_weight)
        stiff.reciprocal_().sub_(curvature.reciprocal_())

    def step(self, prior: Slopes, from_data: Tensor, pace: Pace) -> None:
        run_up = self._steps / (self._steps + 3)
        momentum, self._steps = min(pace.momentum, run_up), self._steps + 1
        gradient, direction = prior.gradient(self.planes, from_data, self._gradient), self._stiff_direction
        field, _, inverse = self.planes
        real, imaginary = field
        torch.mul(real, gradient[1], out=self._spare).addcmul_(imaginary, gradient[0], value=-1)
        turn = self._pyramid.turn_rad(self._spare, min(pace.phase_momentum, run_up))

        # The step is shorter along the direction in which the stray slope changes.
        angle_rad = prior.material.angle_rad
        torch.mul(field, inverse.mul_(math.cos(angle_rad)), out=direction)
        direction[0].sub_(imaginary, alpha=math.sin(angle_rad))
        direction[1].add_(real, alpha=math.sin(angle_rad))
        along = torch.mul(direction[0], gradient[0], out=self._spare).addcmul_(direction[1], gradient[1])
        length_squared = torch.addcmul(self._floor, direction[0], direction[0], out=inverse)
        along.mul_(self._stiff_rate).div_(length_squared.addcmul_(direction[1], direction[1]))
        step = gradient.mul_(self._rate).addcmul_(direction, along)
        torch.add(step, self._velocity, alpha=momentum, out=self._velocity)
        step.add_(self._velocity, alpha=momentum).clamp_(-_LONGEST_STEP, _LONGEST_STEP)
        moved = torch.sub(field, step, out=direction)

        # Turning, to second order, where adding would also change the amplitude.
        torch.addcmul(moved, moved, torch.mul(turn, turn, out=self._spare), value=-0.5, out=field)
        real.addcmul_(moved[1], turn)
        imaginary.addcmul_(moved[0], turn, value=-1)
        self._measure_amplitude()

    def _measure_amplitude(self) -> None:
        (real, imaginary), amplitude, inverse = self.planes
        power = torch.addcmul(self._floor, real, real, out=amplitude).addcmul_(imaginary, imaginary)
        power.mul_(torch.rsqrt(power, out=inverse))
