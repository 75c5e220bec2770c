"""The physics: how far a field is from explaining the holograms."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dcod_core.arrays import Image, Shape
from dcod_core.frame import Region
from dcod_core.hologram import Hologram
from dcod_core.optics import PlaneWave
from dcod_core.propagation import fft_size, reach_px, transfer_function
from dcod_core.solver.drift import Drift

_GAP_RANGE_PX = (32, 192)
_RIPPLE_DAMPING, _UNSEEN_DAMPING = 0.06, 0.1


def grid_for(shape: Shape, wave: PlaneWave) -> Shape:
    """The field is larger than the sensor. What lies in the gap is free, and explains light from outside."""
    gap = int(np.clip(0.75 * reach_px(wave), *_GAP_RANGE_PX))
    # Torch is as quick with one factor of 7, which wastes fewer pixels.
    rows, columns = (min(fft_size(size + gap), 7 * fft_size(math.ceil((size + gap) / 7))) for size in shape)
    return rows, columns


def _damping(grid: Shape, wave: PlaneWave) -> Image:
    """The price of the finest ripples. Were they free, they could scatter light away to mimic absorption."""
    ripple = 4 * (np.fft.fftfreq(grid[0])[:, None] ** 2 + np.fft.fftfreq(grid[1]) ** 2).astype(np.float32)
    unseen = 1 - np.abs(transfer_function(grid, wave))
    return np.asarray(_RIPPLE_DAMPING * ripple**2 + _UNSEEN_DAMPING * unseen, np.float32)


class _Height(NamedTuple):
    forward: Tensor
    backward: Tensor
    amplitude: Tensor
    weight: Tensor | None


class Sensor:
    """Half the summed squared error of the amplitude on the measured pixels, as a mean over the heights.

    The one term of the prior that lives in the spectrum is added here, where the spectrum is at hand.
    """

    def __init__(self, holograms: Sequence[Hologram], device: torch.device) -> None:
        rows, columns = holograms[0].intensity.shape
        waves = [hologram.optics.plane_wave for hologram in holograms]
        self.grid = grid_for((rows, columns), max(waves, key=reach_px))
        self.region = Region((self.grid[1] - columns) // 2, (self.grid[0] - rows) // 2, columns, rows)
        self._heights = []
        for hologram, wave in zip(holograms, waves, strict=True):
            # Both scales of the inverse transform ride on the transfer function, for nothing.
            transfer = transfer_function(self.grid, wave, band_limited=False) / np.float32(np.prod(self.grid))
            weight = None if hologram.measured is None else hologram.measured.astype(np.float32)
            self._heights.append(
                _Height(
                    torch.from_numpy(transfer).to(device),
                    torch.from_numpy(transfer.conj() / np.float32(len(waves))).to(device),
                    torch.from_numpy(np.sqrt(hologram.intensity)).to(device),
                    None if weight is None else torch.from_numpy(weight).to(device),
                )
            )
        damping = _damping(self.grid, min(waves, key=reach_px)) / np.prod(self.grid)
        self.damping = torch.from_numpy(damping.astype(np.complex64)).to(device)
        self._drift = Drift(self.grid, waves[0], rows * columns / math.prod(self.grid), device)
        self._field = torch.empty(self.grid, dtype=torch.complex64, device=device)
        self._residual = torch.zeros_like(self._field)
        self._inverse, self._error = torch.empty(2, rows, columns, device=device)
        self._floor = torch.tensor(1e-6, device=device)

    def gradient(self, field: Tensor, drift_trust: float = 0.0) -> tuple[Tensor, float]:
        """Takes real and imaginary planes. Returns a complex gradient, and the mean squared error.

        With any `drift_trust`, the sample's plane then moves towards a better fit.
        """
        window = self.region.slices
        torch.complex(field[0], field[1], out=self._field.view(-1))
        spectrum, total, squared_error = torch.fft.fft2(self._field), None, 0.0
        for height in self._heights:
            moved = torch.mul(spectrum, height.forward, out=self._field)
            seen = torch.fft.ifft2(moved, norm="forward")[window]
            inverse = torch.addcmul(self._floor, seen.real, seen.real, out=self._inverse)
            inverse.addcmul_(seen.imag, seen.imag).rsqrt_()
            error = torch.reciprocal(inverse, out=self._error).sub_(height.amplitude)
            if height.weight is not None:
                error.mul_(height.weight)
            squared_error += float(torch.dot(error.view(-1), error.view(-1))) / error.numel()
            torch.mul(seen, error.mul_(inverse), out=self._residual[window])
            returned = torch.fft.fft2(self._residual).mul_(height.backward)
            total = returned if total is None else total.add_(returned)
        assert total is not None
        if drift_trust and (factor := self._drift.step(spectrum, total, drift_trust)) is not None:
            for height in self._heights:
                height.forward.mul_(factor)
                height.backward.mul_(factor.conj())
        total.addcmul_(spectrum, self.damping)
        return torch.fft.ifft2(total, norm="forward").view(-1), squared_error / len(self._heights)
