"""Long strides for the broad phase.

A hologram barely feels a broad hill of phase, so steps taken pixel by pixel would need thousands of rounds
to raise one. Here the phase gradient is summed on ever coarser grids, and each takes the step that its
own curvature allows.
"""

import math

import torch
from torch import Tensor

from dcod_core.arrays import Shape
from dcod_core.optics import PlaneWave
from dcod_core.solver.grids import prolong, restrict

_MOST_LEVELS = 7
# The levels overlap and step together, so each must leave room for the others.
_DATA_CAUTION = 3.0
_PRIOR_CAUTION = 16.0
_MOST_TURN_RAD = 0.2
_GAIN_FALL, _GAIN_RISE, _LEAST_GAIN = 0.8, 1.05, 0.02


class Pyramid:
    def __init__(self, grid: Shape, wave: PlaneWave, slope_squared: float, device: torch.device) -> None:
        cells_px = [2**level for level in range(1, _MOST_LEVELS + 1) if 2**level < min(grid)]
        shapes = [(math.ceil(grid[0] / cell_px), math.ceil(grid[1] / cell_px)) for cell_px in cells_px]
        self._grid = grid
        self._data_curvatures = [_data_curvature(cell_px, wave, slope_squared) for cell_px in cells_px]
        self._rates: list[Tensor] = []
        self._gains = [torch.ones(shape, device=device) for shape in shapes]
        self._previous = [torch.zeros(shape, device=device) for shape in shapes]
        self._velocity = torch.zeros(shapes[0], device=device)

    def reweigh(self, prior_weight: Tensor) -> None:
        """`prior_weight` is that of the squared slope of the phase."""
        summed, self._rates = prior_weight.view(self._grid), []
        for level, curvature in enumerate(self._data_curvatures, 1):
            summed = restrict(summed)
            self._rates.append(summed.mul(_PRIOR_CAUTION / 4**level).add_(curvature).reciprocal_())

    def turn_rad(self, phase_gradient: Tensor, momentum: float) -> Tensor:
        """What to take off the phase."""
        summed, steps = phase_gradient.view(self._grid), []
        for level, (rate, gain) in enumerate(zip(self._rates, self._gains, strict=True)):
            summed = restrict(summed)
            # Near a caustic the curvature is far above the estimate. A gradient that flips its sign shows it.
            steady = self._previous[level].mul_(summed).sign_()
            gain.mul_(steady.mul_((_GAIN_RISE - _GAIN_FALL) / 2).add_((_GAIN_RISE + _GAIN_FALL) / 2))
            self._previous[level] = summed
            steps.append(torch.mul(summed, rate).mul_(gain.clamp_(_LEAST_GAIN, 1)))
        step = steps.pop()
        while steps:
            rows, columns = steps[-1].shape
            step = steps.pop().add_(prolong(step)[:rows, :columns])
        torch.add(step, self._velocity, alpha=momentum, out=self._velocity).clamp_(
            -_MOST_TURN_RAD, _MOST_TURN_RAD
        )
        return prolong(
            step.add_(self._velocity, alpha=momentum).clamp_(-_MOST_TURN_RAD, _MOST_TURN_RAD)
        ).view(-1)


def _data_curvature(cell_px: int, wave: PlaneWave, slope_squared: float) -> float:
    """A hill of phase acts as a lens, which changes the brightness, and as a prism, which shifts the fringes."""
    defocus_rad = math.pi * wave.wavelength_um * wave.distance_um / (2 * cell_px * wave.pixel_um) ** 2
    response = defocus_rad**2 * (0.5 + 0.2 * cell_px**2 * slope_squared)
    return cell_px**2 * (_DATA_CAUTION * min(response, 1) + 1e-6)
