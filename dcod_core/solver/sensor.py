"""The physics: how far a field is from explaining the holograms."""

import math
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from dcod_core.arrays import Image, Shape
from dcod_core.frame import Region
from dcod_core.hologram import Hologram
from dcod_core.optics import PlaneWave
from dcod_core.propagation import reach_px, transfer_function
from dcod_core.solver.drift import Drift

_GAP_RANGE_PX = (32, 192)
_DARKEST = 1e-3  # an amplitude below this has no phase to speak of
_RIPPLE_DAMPING, _UNSEEN_DAMPING = 0.06, 0.1


def grid_for(shape: Shape, wave: PlaneWave) -> Shape:
    """The field is larger than the sensor. What lies in the gap is free, and explains light from outside."""
    gap = int(np.clip(0.75 * reach_px(wave), *_GAP_RANGE_PX))
    return _quick_size(shape[0] + gap), _quick_size(shape[1] + gap)


def _quick_size(at_least: int) -> int:
    """With small prime factors only. Rows of a multiple of 256 would compete for the same lines of cache."""
    sizes = count(8 * math.ceil(at_least / 8), 8)
    return next(size for size in sizes if (2 * 3 * 5) ** 20 * 7 % size == 0 and size % 256)


def _damping(grid: Shape, wave: PlaneWave) -> Image:
    """The price of the finest ripples. Were they free, they could scatter light away to mimic absorption."""
    ripple = 4 * (np.fft.fftfreq(grid[0])[:, None] ** 2 + np.fft.fftfreq(grid[1]) ** 2).astype(np.float32)
    unseen = 1 - np.abs(transfer_function(grid, wave))
    return np.asarray(_RIPPLE_DAMPING * ripple**2 + _UNSEEN_DAMPING * unseen, np.float32)


class _Height(NamedTuple):
    forward: Tensor
    backward: Tensor
    weight: Tensor  # 1 where the sensor measured, and 0 elsewhere on the grid
    amplitude: Tensor  # times the weight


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
            weight, amplitude = np.zeros((2, *self.grid), np.float32)
            weight[self.region.slices] = 1 if hologram.measured is None else hologram.measured
            amplitude[self.region.slices] = np.sqrt(hologram.intensity) * weight[self.region.slices]
            parts = transfer, transfer.conj() / np.float32(len(waves)), weight, amplitude
            self._heights.append(_Height(*(torch.from_numpy(image).to(device) for image in parts)))
        damping = _damping(self.grid, min(waves, key=reach_px)) / np.prod(self.grid)
        self.damping = torch.from_numpy(damping.astype(np.complex64)).to(device)
        self._drift = Drift(self.grid, waves[0], rows * columns / math.prod(self.grid), device)
        images = torch.empty(1 + min(len(waves), 2), *self.grid, dtype=torch.complex64, device=device)
        self._spectrum, *self._work = images
        self._amplitude, self._error = torch.empty(2, *self.grid, device=device)

    def gradient(self, field: Tensor, drift_trust: float = 0.0) -> tuple[Tensor, float]:
        """Takes real and imaginary planes. Returns a complex gradient, and the mean squared error.

        The gradient lasts until the next call. With any `drift_trust`, the sample's plane then moves
        towards a better fit.
        """
        spectrum, squared_error = self._spectrum, 0.0
        torch.complex(field[0], field[1], out=spectrum.view(-1))
        _transform(spectrum)
        for index, height in enumerate(self._heights):
            seen = _transform(
                torch.mul(spectrum, height.forward, out=self._work[min(index, 1)]), inverse=True
            )
            amplitude = _magnitude(seen, out=self._amplitude)
            error = torch.mul(amplitude, height.weight, out=self._error).sub_(height.amplitude)
            squared_error += float(error.view(-1) @ error.view(-1)) / (self.region.width * self.region.height)
            seen.mul_(error.div_(amplitude.clamp_(min=_DARKEST)))
            if index:
                self._work[0].addcmul_(_transform(seen), height.backward)
            else:
                _transform(seen).mul_(height.backward)
        total = self._work[0]
        if drift_trust and (factor := self._drift.step(spectrum, total, drift_trust)) is not None:
            for height in self._heights:
                height.forward.mul_(factor)
                height.backward.mul_(factor.conj())
        total.addcmul_(spectrum, self.damping)
        return _transform(total, inverse=True).view(-1), squared_error / len(self._heights)

    def pull(self, field: Tensor) -> tuple[Tensor, float]:
        """`gradient` for a complex image. Taking all of it off makes the field agree with the hologram."""
        gradient, misfit = self.gradient(torch.view_as_real(field).view(-1, 2).T)
        return gradient.view(self.grid), misfit


def _magnitude(image: Tensor, out: Tensor) -> Tensor:
    if image.is_cpu:  # NumPy's is several times as quick
        np.abs(image.numpy(), out=out.numpy())
        return out
    return torch.abs(image, out=out)


def _transform(image: Tensor, *, inverse: bool = False) -> Tensor:
    """Fourier's, unscaled and in place: fresh memory would cost nearly as much as the sums."""
    if image.is_cpu and torch.get_num_threads() <= 2:  # OpenCV's uses one, but is over twice as quick
        pairs = torch.view_as_real(image).numpy()
        cv2.dft(pairs, pairs, cv2.DFT_INVERSE if inverse else 0)
        return image
    return image.copy_(torch.fft.ifft2(image, norm="forward") if inverse else torch.fft.fft2(image))
