"""The form that every prior takes for a few steps at a time: a weighted sum of squared slopes.

Images lie row after row in one dimension, which makes every shift a contiguous slice. A field is a real and
an imaginary plane.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

from dcod_core.arrays import Shape
from dcod_core.solver.ceiling import Ceiling
from dcod_core.solver.material import Material


class Planes(NamedTuple):
    field: Tensor
    amplitude: Tensor
    inverse: Tensor  # of the amplitude

    def within(self, band: slice) -> "Planes":
        return Planes(self.field[:, band], self.amplitude[band], self.inverse[band])


class Slopes(ABC):
    """Any slope of the field costs `weight`, and one that strays from the material `stray_weight` more."""

    def __init__(self, grid: Shape, ceiling: Ceiling) -> None:
        self._grid, self._strides, self.ceiling = grid, (1, grid[1]), ceiling
        planes = ceiling.level.new_zeros(7, math.prod(grid))
        self.weight, self.stray_weight, self.weight_sum, self._energy, self._spare = planes[:5]
        self._flux = planes[5:].unbind()
        self.ceiling_weight = 0.0
        self.material = Material()

    @abstractmethod
    def gradient(self, planes: Planes, band: slice, added: Tensor, out: Tensor) -> Tensor:
        """Of half the weighted squares and of the ceiling's penalty, plus the complex `added`.

        The arguments hold only a `band` of rows, and a row where that was cut off comes out wrong.
        """

    def summed_round_pixels(self, weight: Tensor, out: Tensor) -> Tensor:
        """Each weight serves the slopes to the right and below, so four of them meet at a pixel."""
        torch.mul(weight, 2, out=out)
        for stride in self._strides:
            out[stride:] += weight[:-stride]
        return out

    def add_squared_slopes(self, images: Tensor, total: Tensor, share: float = 1.0) -> Tensor:
        for image in images:
            for stride in self._strides:
                slope = torch.sub(image[stride:], image[:-stride], out=self._spare[:-stride])
                total[:-stride].addcmul_(slope, slope, value=share)
        return total

    def _settle_weights(self, ceiling_weight: float) -> None:
        columns = self._grid[1]
        for plane in (self.weight, self.stray_weight):  # the last row and column have no neighbour
            plane[-columns:] = plane[columns - 1 :: columns] = 0
        self.summed_round_pixels(self.weight, out=self.weight_sum)
        self.ceiling_weight = ceiling_weight

    def _slopes_of(self, image: Tensor) -> list[Tensor]:
        """Along x and along y."""
        return [
            torch.sub(image[stride:], image[:-stride], out=along[: len(image) - stride])
            for along, stride in zip(self._flux, self._strides, strict=True)
        ]

    def _add_phase_slopes(self, field: Tensor, slopes: list[Tensor], share: float = 1.0) -> list[Tensor]:
        """Those of the phase times the power, which need no unwrapping."""
        real, imaginary = field
        for slope, stride in zip(slopes, self._strides, strict=True):
            slope.addcmul_(real[:-stride], imaginary[stride:], value=share)
            slope.addcmul_(imaginary[:-stride], real[stride:], value=-share)
        return slopes

    def _add_inflow(self, flux: list[Tensor], total: Tensor, share: float = 1.0) -> Tensor:
        """The adjoint of taking slopes."""
        for along, stride in zip(flux, self._strides, strict=True):
            total[:-stride].sub_(along, alpha=share)
            total[stride:].add_(along, alpha=share)
        return total

    def _above_ceiling(self, amplitude: Tensor, band: slice) -> Tensor:
        """The gradient of its penalty."""
        excess = torch.sub(amplitude, self.ceiling.level[band], out=self._spare[: len(amplitude)])
        return excess.clamp_(min=0).mul_(self.ceiling_weight)
