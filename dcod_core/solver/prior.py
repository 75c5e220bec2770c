"""What a sample is likely to look like: mostly flat, with sharp edges, of few materials, and giving no light.

Every term is a function of the slopes between neighbouring pixels of the complex field, so wraps of the
phase mean nothing to it.
"""

import math

import torch
from torch import Tensor

from dcod_core.arrays import Mask
from dcod_core.frame import Region
from dcod_core.solver.grids import blur_
from dcod_core.solver.schedule import Strengths
from dcod_core.solver.slopes import Planes, Slopes

_SAMPLING_PX = 4  # statistics are taken on every fourth row
_SAY_OF_SHADOWS = 0.17  # their edges decide the material only if there is nothing else
_STRAY_KNEE = 0.075  # a larger stray slope is the border of another material


class Prior(Slopes):
    def learn(self, planes: Planes, region: Region, lit: Mask) -> None:
        """Follow the sample's material, and the brightness of its clear parts."""
        images = [plane.view(self._grid)[region.slices] for plane in (*planes.field, planes.amplitude)]
        real, imaginary, bright = (image[:-1:_SAMPLING_PX, :-1] for image in images)
        neighbours = [(image[:-1:_SAMPLING_PX, 1:], image[1::_SAMPLING_PX, :-1]) for image in images]
        next_real, next_imaginary, next_bright = (torch.stack(pair) for pair in neighbours)
        say = torch.tensor(lit[:-1:_SAMPLING_PX, :-1]).to(bright).clamp_(min=_SAY_OF_SHADOWS)
        self.material = self.material.learnt(
            say * (next_bright - bright), say * (real * next_imaginary - imaginary * next_real)
        )
        self.ceiling.learn(planes.amplitude)

    def reweigh(self, planes: Planes, strengths: Strengths) -> None:
        columns, spare, weight = self._grid[1], self._spare, self.weight
        extra = self.material.stiffness**2 - 1
        stray_energy = self.stray_weight.zero_()
        for slope in self._stray_slopes(planes):
            stray_energy[: len(slope)].addcmul_(slope, slope)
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

    def gradient(self, planes: Planes, band: slice, added: Tensor, out: Tensor) -> Tensor:
        cosine, sine = math.cos(self.material.angle_rad), math.sin(self.material.angle_rad)
        flux = [slope.mul_(self.stray_weight[band][: len(slope)]) for slope in self._stray_slopes(planes)]
        weights = [self.weight[band][:-stride] for stride in self._strides]
        radial = self._add_inflow(flux, self._above_ceiling(planes.amplitude, band), cosine)
        torch.addcmul(self.weight_sum[band], radial, planes.inverse, out=radial)
        real, imaginary = planes.field
        for total, own, other, part, sign in zip(
            out, (real, imaginary), (imaginary, real), (added.real, added.imag), (sine, -sine), strict=True
        ):
            torch.addcmul(part, radial, own, out=total)
            for along, weight, stride in zip(flux, weights, self._strides, strict=True):
                total[:-stride].addcmul_(weight, own[stride:], value=-1).addcmul_(
                    along, other[stride:], value=sign
                )
                total[stride:].addcmul_(weight, own[:-stride], value=-1).addcmul_(
                    along, other[:-stride], value=-sign
                )
        return out

    def _stray_slopes(self, planes: Planes) -> list[Tensor]:
        cosine, sine = math.cos(self.material.angle_rad), math.sin(self.material.angle_rad)
        slopes = self._slopes_of(
            torch.mul(planes.amplitude, cosine, out=self._spare[: len(planes.amplitude)])
        )
        return self._add_phase_slopes(planes.field, slopes, sine)
