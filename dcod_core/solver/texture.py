"""The prior for a sample that is textured all over, in which amplitude and phase have detail of their own.

The usual prior would thin such a texture into patches, or push it into the other picture. Here each picture
is smoothed only as far as its own surroundings are smooth.
"""

import torch
from torch import Tensor

from dcod_core.solver.grids import blur_, prolong, restrict
from dcod_core.solver.schedule import Grain, TextureStrengths
from dcod_core.solver.slopes import Planes, Slopes

_USUAL_SLOPE = 0.1


class TexturePrior(Slopes):
    """The slope of the phase costs `weight`, and that of the amplitude `weight + stray_weight`."""

    def reweigh(self, planes: Planes, strengths: TextureStrengths) -> None:
        self.ceiling.learn(planes.amplitude)
        amplitude_energy = self.add_squared_slopes(planes.amplitude[None], self._energy.zero_())
        phase_energy = self.add_squared_slopes(planes.field, torch.neg(amplitude_energy, out=self.weight))
        # A texture is judged over some ten pixels, and an edge over three.
        half = restrict(amplitude_energy.view(self._grid))
        broad = prolong(prolong(restrict(half).div_(16), (len(half), half.shape[1])), self._grid).flatten()
        _to_weights(blur_(phase_energy.clamp_(min=0), self._grid[1], self._spare), strengths.phase)
        blur_(self.weight, self._grid[1], self._spare)
        torch.sub(_to_weights(broad, strengths.amplitude), self.weight, out=self.stray_weight)
        self._settle_weights(strengths.ceiling)

    def gradient(self, planes: Planes, band: slice, added: Tensor, out: Tensor) -> Tensor:
        """The phase's term only turns the field. Left to act on the amplitude, it would darken each edge."""
        (real, imaginary), amplitude, inverse = planes
        weight = torch.add(self.weight[band], self.stray_weight[band], out=out[0])
        flux = [slope.mul_(weight[: len(slope)]) for slope in self._slopes_of(amplitude)]
        radial = self._add_inflow(flux, self._above_ceiling(amplitude, band)).mul_(inverse)

        for slope in self._add_phase_slopes(planes.field, [along.zero_() for along in flux]):
            slope.mul_(self.weight[band][: len(slope)])
        turning = self._add_inflow(flux, out[1].zero_()).mul_(inverse).mul_(inverse)
        torch.addcmul(added.real, radial, real, out=out[0]).addcmul_(turning, imaginary, value=-1)
        turning.mul_(real).add_(added.imag).addcmul_(radial, imaginary)
        return out


def _to_weights(energy: Tensor, grain: Grain) -> Tensor:
    return energy.add_(grain.least_slope**2).div_(_USUAL_SLOPE**2).pow_(-grain.power).mul_(grain.weight)
