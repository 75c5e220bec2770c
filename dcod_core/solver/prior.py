"""What a sample is likely to look like: mostly flat, with sharp edges, of few materials, and giving no light.

Every term is a function of the slopes between neighbouring pixels of the complex field, so wraps of the
phase mean nothing to it. It is minimised by reweighting: for a few steps at a time it is a weighted sum of
squares. Images lie row after row in one dimension, which makes every shift a contiguous slice.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d, pad

from dcod_core.arrays import Shape
from dcod_core.frame import Region
from dcod_core.solver.grids import blur_
from dcod_core.solver.material import Material
from dcod_core.solver.schedule import Strengths

_SAMPLING_PX = 4  # statistics are taken on every fourth row
_STRAY_KNEE = 0.075  # a larger stray slope is the border of another material
_CEILING_QUANTILE = 0.7
_CEILING_CELL_PX = 32


class Prior:
    def __init__(self, grid: Shape, region: Region, device: torch.device) -> None:
        self._grid, self._region, self._strides = grid, region, (1, grid[1])
        planes = torch.zeros(8, math.prod(grid), device=device)
        self.weight, self.stray_weight, self.weight_sum = planes[:3]
        self.ceiling, self._energy, self._spare = planes[3:6]
        self._stray = planes[6:]  # along x and along y
        self.ceiling += 1
        self.ceiling_weight = 0.0
        self.material = Material()
        on_sensor = torch.full(grid, 0.02, device=device)
        on_sensor[region.slices] += 1
        self._on_sensor = self._sampled(on_sensor)

    def learn(self, field: Tensor, amplitude: Tensor) -> None:
        """Follow the sample's material, and the brightness of its clear parts."""
        planes = [plane.view(self._grid)[self._region.slices] for plane in (*field, amplitude)]
        real, imaginary, bright = (plane[:-1:_SAMPLING_PX, :-1] for plane in planes)
        neighbours = [(plane[:-1:_SAMPLING_PX, 1:], plane[1::_SAMPLING_PX, :-1]) for plane in planes]
        next_real, next_imaginary, next_bright = (torch.stack(pair) for pair in neighbours)
        self.material = self.material.learnt(
            next_bright - bright, real * next_imaginary - imaginary * next_real
        )

        # One reweighted step towards a local quantile, spread so that a hole in a dark section has room.
        bright = self._sampled(amplitude)
        excess = bright - self._sampled(self.ceiling)
        pull = torch.where(excess > 0, _CEILING_QUANTILE, 1 - _CEILING_QUANTILE) / (excess.abs() + 0.05)
        pull *= self._on_sensor
        sums = avg_pool2d(
            torch.stack([pull * bright, pull]), _CEILING_CELL_PX // _SAMPLING_PX, ceil_mode=True
        )
        sums = _neighbourhood_mean(sums)
        level = _neighbourhood_mean(max_pool2d(sums[:1] / sums[1:], 9, 1, 4))
        self.ceiling.copy_(interpolate(level[None], self._grid, mode="bilinear").view(-1))

    def reweigh(self, field: Tensor, amplitude: Tensor, strengths: Strengths) -> None:
        columns, spare, weight = self._grid[1], self._spare, self.weight
        extra = self.material.stiffness**2 - 1
        stray = self._stray_slopes(field, amplitude)
        stray_energy = torch.mul(stray[0], stray[0], out=self.stray_weight).addcmul_(stray[1], stray[1])
        energy = torch.mul(stray_energy, extra, out=self._energy)
        for plane in field:
            for stride in self._strides:
                slope = torch.sub(plane[stride:], plane[:-stride], out=spare[:-stride])
                energy[:-stride].addcmul_(slope, slope)

        # Edges: knee·log(1 + slope/knee), which is total variation that spares the largest steps.
        torch.add(energy, strengths.rounding**2, out=weight)
        torch.rsqrt(weight, out=spare).add_(1 / strengths.knee)
        weight.mul_(spare).reciprocal_().mul_(strengths.edges)

        # Flatness: the logarithm of the local energy holds the background flat and leaves a cell free.
        blur_(energy, columns, spare, times=2)
        torch.mul(energy, strengths.release / strengths.flat_slope**2, out=spare).add_(1)
        energy.add_(strengths.flat_slope**2).mul_(spare).reciprocal_()
        weight.add_(blur_(energy, columns, spare), alpha=strengths.flatness)

        blur_(stray_energy, columns, spare).add_(_STRAY_KNEE**2).reciprocal_()
        stray_energy.mul_(strengths.material * _STRAY_KNEE**2).add_(weight, alpha=extra)
        for plane in (weight, self.stray_weight):  # the last row and column have no neighbour
            plane[-columns:] = plane[columns - 1 :: columns] = 0
        self.summed_round_pixels(weight, out=self.weight_sum)
        self.ceiling_weight = strengths.ceiling

    def summed_round_pixels(self, weight: Tensor, out: Tensor) -> Tensor:
        """Each weight serves the slopes to the right and below, so four of them meet at a pixel."""
        torch.mul(weight, 2, out=out)
        for stride in self._strides:
            out[stride:] += weight[:-stride]
        return out

    def gradient(
        self, field: Tensor, amplitude: Tensor, inverse: Tensor, added: Tensor, out: Tensor
    ) -> Tensor:
        """Of half the weighted squares, plus the complex `added`. `inverse` is 1/amplitude."""
        cosine, sine = math.cos(self.material.angle_rad), math.sin(self.material.angle_rad)
        flux = self._stray_slopes(field, amplitude).mul_(self.stray_weight)
        radial = torch.sub(amplitude, self.ceiling, out=self._spare).clamp_(min=0).mul_(self.ceiling_weight)
        for along, stride in zip(flux, self._strides, strict=True):
            radial.sub_(along, alpha=cosine)
            radial[stride:].add_(along[:-stride], alpha=cosine)
        torch.addcmul(self.weight_sum, radial, inverse, out=radial)
        for index, (part, sign) in enumerate(((added.real, sine), (added.imag, -sine))):
            own, other = field[index], field[1 - index]
            total = torch.addcmul(part, radial, own, out=out[index])
            for along, stride in zip(flux, self._strides, strict=True):
                weight, along = self.weight[:-stride], along[:-stride]
                total[:-stride].addcmul_(weight, own[stride:], value=-1).addcmul_(
                    along, other[stride:], value=sign
                )
                total[stride:].addcmul_(weight, own[:-stride], value=-1).addcmul_(
                    along, other[:-stride], value=-sign
                )
        return out

    def _stray_slopes(self, field: Tensor, amplitude: Tensor) -> Tensor:
        cosine, sine = math.cos(self.material.angle_rad), math.sin(self.material.angle_rad)
        real, imaginary = field
        scaled = torch.mul(amplitude, cosine, out=self._spare)
        for along, stride in zip(self._stray, self._strides, strict=True):
            slope = torch.sub(scaled[stride:], scaled[:-stride], out=along[:-stride])
            slope.addcmul_(real[:-stride], imaginary[stride:], value=sine)
            slope.addcmul_(imaginary[:-stride], real[stride:], value=-sine)
        return self._stray

    def _sampled(self, image: Tensor) -> Tensor:
        return image.view(self._grid)[::_SAMPLING_PX, ::_SAMPLING_PX]


def _neighbourhood_mean(images: Tensor) -> Tensor:
    return avg_pool2d(pad(images, (1, 1, 1, 1), mode="replicate"), 3, 1)
