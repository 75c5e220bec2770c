"""What a sample is likely to look like: mostly flat, with sharp edges, of few materials, and giving no light.

Every term is a function of the slopes between neighbouring pixels of the complex field, so wraps of the
phase mean nothing to it.
"""

import math

import torch
from torch import Tensor

from dcod_core.frame import Region
from dcod_core.solver.grids import blur_
from dcod_core.solver.schedule import Strengths
from dcod_core.solver.slopes import Planes, Slopes

_SAMPLING_PX = 4  # statistics are taken on every fourth row
_STRAY_KNEE = 0.075  # a larger stray slope is the border of another material


class Prior(Slopes):
    def learn(self, planes: Planes, region: Region) -> None:
        """Follow the sample's material, and the brightness of its clear parts."""
        images = [plane.view(self._grid)[region.slices] for plane in (*planes.field, planes.amplitude)]
        real, imaginary, bright = (image[:-1:_SAMPLING_PX, :-1] for image in images)
        neighbours = [(image[:-1:_SAMPLING_PX, 1:], image[1::_SAMPLING_PX, :-1]) for image in images]
        next_real, next_imaginary, next_bright = (torch.stack(pair) for pair in neighbours)
        self.material = self.material.learnt(
            next_bright - bright, real * next_imaginary - imaginary * next_real
        )
        self.ceiling.learn(planes.amplitude)

    def reweigh(self, planes: Planes, strengths: Strengths) -> None:
        columns, spare, weight = self._grid[1], self._spare, self.weight
        extra = self.material.stiffness**2 - 1
        stray = self._stray_slopes(planes)
        stray_energy = torch.mul(stray[0], stray[0], out=self.stray_weight).addcmul_(stray[1], stray[1])
        energy = self.add_squared_slopes(planes.field, torch.mul(stray_energy, extra, out=self._energy))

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
        self._settle_weights(strengths.ceiling)

    def gradient(self, planes: Planes, added: Tensor, out: Tensor) -> Tensor:
        cosine, sine = math.cos(self.material.angle_rad), math.sin(self.material.angle_rad)
        flux = self._stray_slopes(planes).mul_(self.stray_weight)
        radial = self.ceiling.excess(planes.amplitude, out=self._spare).mul_(self.ceiling_weight)
        torch.addcmul(self.weight_sum, self._add_inflow(radial, cosine), planes.inverse, out=radial)
        for index, (part, sign) in enumerate(((added.real, sine), (added.imag, -sine))):
            own, other = planes.field[index], planes.field[1 - index]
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

    def _stray_slopes(self, planes: Planes) -> Tensor:
        cosine, sine = math.cos(self.material.angle_rad), math.sin(self.material.angle_rad)
        real, imaginary = planes.field
        scaled = torch.mul(planes.amplitude, cosine, out=self._spare)
        for along, stride in zip(self._flux, self._strides, strict=True):
            slope = torch.sub(scaled[stride:], scaled[:-stride], out=along[:-stride])
            slope.addcmul_(real[:-stride], imaginary[stride:], value=sine)
            slope.addcmul_(imaginary[:-stride], real[stride:], value=-sine)
        return self._flux
