"""TwIST (Bioucas-Dias and Figueiredo, 2007) with total variation.

The hologram is taken as linear in the scattered field o: (I − 1) / 2 = Re(P·o). That holds for small, sparse
objects, whose twin image is spread out and so has far more variation than they have.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from dcod_core.arrays import Field, Image, Shape
from dcod_core.methods.base import Estimate, Request, Step
from dcod_core.propagation import fft2, padded_shape, transfer_function

STEPS = 150
_WEIGHT_PER_CONTRAST = 0.1
_DENOISING_STEPS = 4

# The two-step weights for an operator whose eigenvalues lie between this and 1.
_SMALLEST_EIGENVALUE = 1e-3
_ALPHA = 2 / (1 + math.sqrt(1 - ((1 - _SMALLEST_EIGENVALUE) / (1 + _SMALLEST_EIGENVALUE)) ** 2))
_BETA = 2 * _ALPHA / (1 + _SMALLEST_EIGENVALUE)


def solve(request: Request) -> Iterator[Step]:
    hologram = request.holograms[0]
    rows, columns = hologram.intensity.shape
    shape = padded_shape((rows, columns), hologram.optics.plane_wave)
    transfer = transfer_function(shape, hologram.optics.plane_wave)
    fringes = (hologram.intensity / hologram.intensity.mean() - 1) / 2
    weight = _WEIGHT_PER_CONTRAST * max(float(fringes.std()), 1e-6) * 5**-request.recipe.detail
    denoiser = _Denoiser(shape, weight)

    def residual_of(scattered: Field) -> Image:
        residual: Image = fringes - fft2(fft2(scattered) * transfer, inverse=True).real[:rows, :columns]
        return residual if hologram.measured is None else residual * hologram.measured

    def cost_of(scattered: Field, residual: Image) -> float:
        return float(np.square(residual).sum() / 2 + weight * _length(_gradient(scattered)).sum())

    def estimate(scattered: Field) -> Estimate:
        return Estimate(1 + scattered[:rows, :columns])

    previous = current = np.zeros(shape, np.complex64)
    residual, on_sensor = residual_of(current), np.zeros(shape, np.complex64)
    cost, steps = cost_of(current, residual), request.recipe.iterations or STEPS
    for finished in range(1, steps + 1):
        on_sensor[:rows, :columns] = residual
        shrunk = denoiser.denoise(current + fft2(fft2(on_sensor) * transfer.conj(), inverse=True))
        leap = (1 - _ALPHA) * previous + (_ALPHA - _BETA) * current + _BETA * shrunk
        previous, previous_cost = current, cost
        # The monotone form: a two-step leap that raises the cost gives way to the plain step.
        for current in (leap, shrunk):
            residual = residual_of(current)
            if (cost := cost_of(current, residual)) <= previous_cost:
                break
        yield Step(finished / steps, 4 * float(np.square(residual).mean()), partial(estimate, current))


class _Denoiser:
    """Chambolle's projection for total variation. Each call carries on from the last one's dual variable."""

    def __init__(self, shape: Shape, weight: float) -> None:
        self._dual, self._weight = np.zeros((2, *shape), np.complex64), weight

    def denoise(self, field: Field) -> Field:
        for _ in range(_DENOISING_STEPS):
            self._dual += _gradient((field + _divergence(self._dual)) * 0.24)
            self._dual *= self._weight / np.maximum(_length(self._dual), self._weight)
        return field + _divergence(self._dual)


def _gradient(field: Field) -> NDArray[np.complex64]:
    slopes = np.zeros((2, *field.shape), np.complex64)
    np.subtract(field[1:], field[:-1], out=slopes[0, :-1])
    np.subtract(field[:, 1:], field[:, :-1], out=slopes[1, :, :-1])
    return slopes


def _divergence(slopes: NDArray[np.complex64]) -> Field:
    field: Field = slopes[0] + slopes[1]
    field[1:] -= slopes[0, :-1]
    field[:, 1:] -= slopes[1, :, :-1]
    return field


def _length(slopes: NDArray[np.complex64]) -> Image:
    squares = np.square(slopes.view(np.float32))
    both = squares[0] + squares[1]
    length: Image = np.sqrt(both[:, ::2] + both[:, 1::2])
    return length
