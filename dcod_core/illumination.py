"""The wave that lit the sample, found from the clear parts of a reconstruction.

One hologram says little about the broadest features of a field, and light is seldom even. Where the slide
is clear, whatever is left is illumination, so a stiff surface is fitted there and carried under the objects.
"""

from typing import NamedTuple, cast

import cv2
import numpy as np

from dcod_core.arrays import Field, Image, Mask

BLOCK_PX = 4
_STIFFNESS_PX = 64  # the surface cannot follow anything narrower than about twice this
_POOL = 4  # blocks along one cell of the surface
_FLAT = 0.02  # relative roughness below which a block is always flat
_TOLERANCES = (0.3, 0.3, 0.2, 0.2, 0.15, 0.15, 0.1, 0.1, 0.07, 0.07)  # in rad and in log amplitude
SHARE_CLEAR = (0.10, 0.20)  # with less clear area the light is taken as even; with more, as fitted


class Illumination(NamedTuple):
    wave: Field  # of the field's size
    clear: Mask  # one value for each block of BLOCK_PX


def find_illumination(field: Field) -> Illumination:
    rows, columns = field.shape
    blocks = (max(rows // BLOCK_PX, 1), max(columns // BLOCK_PX, 1))
    mean = resize_field(field, blocks, cv2.INTER_AREA) + np.float32(1e-12)
    power = _resize(np.square(field.real) + np.square(field.imag), blocks, cv2.INTER_AREA)
    amplitude = np.abs(mean)
    roughness = np.sqrt(np.maximum(power / amplitude**2 - 1, 0))
    # Opaque parts are flat too. A negative target is nearly all opaque, hence the high percentile.
    bright = amplitude > 0.4 * np.percentile(amplitude, 98)
    flat = bright & (roughness <= max(_FLAT, 1.5 * np.percentile(roughness[bright], 25)))
    level = _commonest(mean[flat])
    logarithm = np.dstack([np.log(amplitude / abs(level)), np.angle(mean * np.conj(level))]).astype(
        np.float32
    )
    surface, clear = _fit_surface(logarithm, flat)
    surface *= np.interp(clear.mean(), SHARE_CLEAR, (0, 1))
    coarse = (level * np.exp(surface[..., 0] + 1j * surface[..., 1])).astype(np.complex64)
    return Illumination(resize_field(coarse, (rows, columns), cv2.INTER_LINEAR), clear)


def resize_field(field: Field, shape: tuple[int, int], interpolation: int) -> Field:
    pairs = np.ascontiguousarray(field, np.complex64).view(np.float32).reshape(*field.shape, 2)
    return _resize(pairs, shape, interpolation).view(np.complex64)[..., 0]


def _resize(image: Image, shape: tuple[int, ...], interpolation: int) -> Image:
    return cast(Image, cv2.resize(image, (shape[1], shape[0]), interpolation=interpolation))


def _commonest(values: Field) -> np.complex64:
    """The peak of the values' density in the complex plane, by mean shift from the best of a few."""
    values = values[:: max(len(values) // 4096, 1)]
    starts = values[:: max(len(values) // 64, 1)]
    level = starts[(np.abs(values / starts[:, None] - 1) < 0.25).sum(axis=1).argmax()]
    for radius in (0.25, 0.25, 0.15, 0.1, 0.05):
        level = np.average(values, weights=np.exp(-(np.abs(values / level - 1) ** 2) / radius**2) + 1e-12)
    return np.complex64(level)


def _fit_surface(logarithm: Image, flat: Mask) -> tuple[Image, Mask]:
    """Smooth the misfit of the blocks that agree, add it, and look again with a tighter tolerance."""
    cells = tuple(-(-size // _POOL) for size in flat.shape)
    sigma = _STIFFNESS_PX / BLOCK_PX / _POOL

    def smoothed(image: Image) -> Image:
        pooled = _resize(image, cells, cv2.INTER_AREA)
        return cast(Image, cv2.GaussianBlur(pooled, (0, 0), sigma, borderType=cv2.BORDER_REFLECT))

    # A lone flat block is more likely part of a texture than of the background.
    weight = flat * cv2.blur(flat.astype(np.float32), (3, 3)) ** 3
    surface, misfit = np.zeros((*cells, 2), np.float32), logarithm
    for tolerance in _TOLERANCES:
        distance_squared = np.square(misfit[..., 0]) + np.square(misfit[..., 1])
        trust = np.square(np.maximum(1 - distance_squared / np.float32(tolerance**2), 0)) * weight
        surface += smoothed(misfit * trust[..., None]) / (smoothed(trust)[..., None] + np.float32(0.02))
        misfit = logarithm - _resize(surface, flat.shape, cv2.INTER_LINEAR)
    return surface, trust > 0
