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
_PRIOR_CAUTION = 16.0
_MOST_TURN_RAD = 0.2
_GAIN_FALL, _GAIN_RISE, _LEAST_GAIN, _GENTLE_GAIN = 0.8, 1.05, 0.02, 0.1


class Pyramid:
    """The levels lie end to end in one vector, finest first."""

    def __init__(self, grid: Shape, wave: PlaneWave, slope_squared: float, device: torch.device) -> None:
        cells_px = [2**level for level in range(1, _MOST_LEVELS + 1) if 2**level < min(grid)]
        self._grid = grid
        self._shapes = [(math.ceil(grid[0] / cell_px), math.ceil(grid[1] / cell_px)) for cell_px in cells_px]
        self._sizes = [math.prod(shape) for shape in self._shapes]
        per_level = [(_PRIOR_CAUTION / px**2, _data_curvature(px, wave, slope_squared)) for px in cells_px]
        spread = torch.tensor(per_level).repeat_interleave(torch.tensor(self._sizes), dim=0)
        self._caution, self._data_curvature = spread.T.contiguous().to(device)
        self._rate, self._previous = torch.zeros(2, sum(self._sizes), device=device)
        self._gain = torch.ones_like(self._rate)
        self._velocity = torch.zeros(self._shapes[0], device=device)

    def begin_gently(self) -> None:
        """A field that has formed already has caustics, which the gains have yet to learn of."""
        self._gain.fill_(_GENTLE_GAIN)

    def reweigh(self, prior_weight: Tensor, data_caution: float) -> None:
        """`prior_weight` is that of the squared slope of the phase."""
        curvature = self._summed(prior_weight).mul_(self._caution)
        self._rate = curvature.add_(self._data_curvature, alpha=data_caution).reciprocal_()

    def turn_rad(self, phase_gradient: Tensor, momentum: float) -> Tensor:
        """What to take off the phase."""
        gradient = self._summed(phase_gradient)
        # Near a caustic the curvature is far above the estimate. A gradient that flips its sign shows it.
        steady = self._previous.mul_(gradient).sign_()
        self._gain.mul_(steady.mul_((_GAIN_RISE - _GAIN_FALL) / 2).add_((_GAIN_RISE + _GAIN_FALL) / 2))
        self._previous = gradient
        steps = torch.mul(gradient, self._rate).mul_(self._gain.clamp_(_LEAST_GAIN, 1))
        *finer, step = torch.split(steps, self._sizes)
        step = step.view(self._shapes[-1])
        for level, shape in zip(reversed(finer), reversed(self._shapes[:-1]), strict=True):
            step = level.view(shape).add_(prolong(step, shape))
        limits = -_MOST_TURN_RAD, _MOST_TURN_RAD
        torch.add(step, self._velocity, alpha=momentum, out=self._velocity).clamp_(*limits)
        return prolong(step.add_(self._velocity, alpha=momentum).clamp_(*limits), self._grid).view(-1)

    def _summed(self, image: Tensor) -> Tensor:
        levels = [image.view(self._grid)]
        for _ in self._shapes:
            levels.append(restrict(levels[-1]))
        return torch.cat([level.view(-1) for level in levels[1:]])


def _data_curvature(cell_px: int, wave: PlaneWave, slope_squared: float) -> float:
    """A hill of phase is a lens, which changes the brightness, and a prism, which shifts the fringes."""
    defocus_rad = math.pi * wave.wavelength_um * wave.distance_um / (2 * cell_px * wave.pixel_um) ** 2
    response = defocus_rad**2 * (0.5 + 0.2 * cell_px**2 * slope_squared)
    return cell_px**2 * (min(response, 1) + 3e-7)
