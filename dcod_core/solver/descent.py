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

_BAND_PX = 180_000  # for each thread
_DATA_CURVATURE = 1.1
_CURVATURE_PER_WEIGHT = 1.75
_LONGEST_STEP = 0.5  # far beyond a sound one; it keeps a pixel of misjudged curvature from running away


class Descent:
    """Begins at rest, on a clear slide."""

    def __init__(self, grid: Shape, pyramid: Pyramid, device: torch.device) -> None:
        self._grid, self._pyramid = grid, pyramid
        pairs = torch.zeros(3, 2, math.prod(grid), device=device)
        field, self._velocity, self._moved = pairs
        self._bands = _bands(grid, device)
        self._scratch = pairs.new_empty(6, self._bands[0].stop + 2 * grid[1])
        amplitude, inverse, self._rate, self._stiff_rate, self._spare = pairs.new_zeros(5, math.prod(grid))
        self.planes = Planes(field, amplitude, inverse)
        self._floor = torch.tensor(1e-6, device=device)
        self._steps = 0
        field[0] = 1
        self._measure_amplitude(self.planes)

    def field(self, region: Region) -> Field:
        real, imaginary = (plane.view(self._grid)[region.slices] for plane in self.planes.field)
        return np.asarray(torch.complex(real, imaginary).cpu())

    def place(self, field: Field, region: Region) -> None:
        for plane, part in zip(self.planes.field, (field.real, field.imag), strict=True):
            plane.view(self._grid)[region.slices] = torch.tensor(part)
        self._measure_amplitude(self.planes)

    def reweigh(self, prior: Slopes, pace: Pace) -> None:
        """For each pixel, the step that the curvature of the prior's new weights allows."""
        field, amplitude, _ = self.planes
        power, sine_squared = torch.mul(amplitude, amplitude, out=self._moved[0]), prior.material.opacity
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
        run_up, columns = self._steps / (self._steps + 3), self._grid[1]
        self._steps += 1
        for band in self._bands:
            wider = slice(max(band.start - columns, 0), min(band.stop + columns, len(from_data)))
            out = self._scratch[:2, : wider.stop - wider.start]
            gradient = prior.gradient(self.planes.within(wider), wider, from_data[wider], out)
            gradient = gradient[:, band.start - wider.start : band.stop - wider.start]
            self._move(band, gradient, prior.material.angle_rad, min(pace.momentum, run_up))
        turn_rad = self._pyramid.turn_rad(self._spare, min(pace.phase_momentum, run_up))
        for band in self._bands:
            self._turn(band, turn_rad[band])

    def _move(self, band: slice, gradient: Tensor, angle_rad: float, momentum: float) -> None:
        """Sets the moved field aside, and the phase's gradient for the pyramid."""
        field, _, inverse = self.planes.within(band)
        (real, imaginary), (by_real, by_imaginary) = field, gradient
        torch.mul(real, by_imaginary, out=self._spare[band]).addcmul_(imaginary, by_real, value=-1)

        # The step is shorter along the direction in which the stray slope changes.
        direction, (along, length_squared) = self._scratch[2:4, : len(real)], self._scratch[4:, : len(real)]
        one, other = torch.mul(field, inverse.mul_(math.cos(angle_rad)), out=direction)
        one.sub_(imaginary, alpha=math.sin(angle_rad))
        other.add_(real, alpha=math.sin(angle_rad))
        torch.mul(one, by_real, out=along).addcmul_(other, by_imaginary).mul_(self._stiff_rate[band])
        along.div_(torch.addcmul(self._floor, one, one, out=length_squared).addcmul_(other, other))
        step, velocity = gradient.mul_(self._rate[band]).addcmul_(direction, along), self._velocity[:, band]
        torch.add(step, velocity, alpha=momentum, out=velocity)
        step.add_(velocity, alpha=momentum).clamp_(-_LONGEST_STEP, _LONGEST_STEP)
        torch.sub(field, step, out=self._moved[:, band])

    def _turn(self, band: slice, turn_rad: Tensor) -> None:
        """To second order, where adding would also change the amplitude."""
        planes, moved = self.planes.within(band), self._moved[:, band]
        squared = torch.mul(turn_rad, turn_rad, out=self._scratch[0, : len(turn_rad)])
        real, imaginary = torch.addcmul(moved, moved, squared, value=-0.5, out=planes.field)
        real.addcmul_(moved[1], turn_rad)
        imaginary.addcmul_(moved[0], turn_rad, value=-1)
        self._measure_amplitude(planes)

    def _measure_amplitude(self, planes: Planes) -> None:
        (real, imaginary), amplitude, inverse = planes
        power = torch.addcmul(self._floor, real, real, out=amplitude).addcmul_(imaginary, imaginary)
        power.mul_(torch.rsqrt(power, out=inverse))


def _bands(grid: Shape, device: torch.device) -> list[slice]:
    """Runs of whole rows. A CPU works on one at a time, which then stays in its cache."""
    rows, columns = grid
    count = max(round(rows * columns / _BAND_PX / torch.get_num_threads()), 1) if device.type == "cpu" else 1
    height = math.ceil(rows / count)
    return [slice(top * columns, min(top + height, rows) * columns) for top in range(0, rows, height)]
