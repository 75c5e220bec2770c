"""The brightness of the clear background, which a sample cannot exceed: it gives no light."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d, pad

from dcod_core.arrays import Mask, Shape
from dcod_core.frame import Region

_SAMPLING_PX = 4
_QUANTILE = 0.7
_CELL_PX = 32
_LIFT = 100.0  # beyond any amplitude


class Ceiling:
    def __init__(self, grid: Shape, region: Region, lifted: Mask, device: torch.device) -> None:
        """`lifted` is a coarse map of where the clear parts are too scarce to show their brightness."""
        self._grid = grid
        self._lift = torch.tensor(lifted, device=device)[None, None] * _LIFT
        on_sensor = torch.full(grid, 0.02, device=device)
        on_sensor[region.slices] += 1
        self._on_sensor = self._sampled(on_sensor).clone()
        self.level = interpolate(1 + self._lift, grid, mode="bilinear").view(-1)

    def learn(self, amplitude: Tensor) -> None:
        """One reweighted step towards a local quantile, spread so that a hole in a dark section has room."""
        bright = self._sampled(amplitude)
        excess = bright - self._sampled(self.level)
        pull = torch.where(excess > 0, _QUANTILE, 1 - _QUANTILE) / (excess.abs() + 0.05)
        pull *= self._on_sensor
        sums = avg_pool2d(torch.stack([pull * bright, pull]), _CELL_PX // _SAMPLING_PX, ceil_mode=True)
        sums = _neighbourhood_mean(sums)
        level = _neighbourhood_mean(max_pool2d(sums[:1] / sums[1:], 9, 1, 4))
        lifted = level[None] + interpolate(self._lift, level.shape[1:])
        self.level = interpolate(lifted, self._grid, mode="bilinear").view(-1)

    def _sampled(self, image: Tensor) -> Tensor:
        return image.view(self._grid)[::_SAMPLING_PX, ::_SAMPLING_PX]


def _neighbourhood_mean(images: Tensor) -> Tensor:
    return avg_pool2d(pad(images, (1, 1, 1, 1), mode="replicate"), 3, 1)
