"""The wave that lit the sample, found from the clear parts of a reconstruction.

One hologram says little about the broadest features of a field, and light is seldom even. Where the slide
is clear, whatever is left is illumination, so a stiff surface is fitted there and carried under the objects.
"""

from typing import NamedTuple, TypeVar, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from dcod_core.arrays import Field, Image, Mask

Value = TypeVar("Value", np.float32, np.complex64)

BLOCK_PX = 4
_STIFFNESS_PX = 64  # the surface cannot follow anything narrower than about twice this
_POOL = 4  # blocks along one cell of the surface
_FLAT = 0.02  # relative roughness below which a block is always flat
_CALM = 0.015  # roughness beyond that of the calmest blocks which halves a block's vote
_BRIGHTNESS_POWER = 10  # a block that is 7 % darker than the brightest has half a vote
_BALLOTS = 4096
# In rad and in log amplitude, and for a phase below the surface. Matter delays light, so a flat patch that
# lies low is more likely a gap in a section, whose broad phase has sagged.
_TOLERANCES = np.repeat([(0.3, 0.6), (0.2, 0.4), (0.15, 0.15), (0.1, 0.1), (0.07, 0.07)], (2, 2, 2, 2, 4), 0)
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
    roughness = _roughness(mean, power)
    bright = amplitude > 0.4 * _bright_level(amplitude)  # opaque parts are flat too
    flat = bright & (roughness <= max(_FLAT, 1.5 * np.percentile(roughness[bright], 25)))
    level = _clear_level(mean[flat], _roughness(_round_blocks(mean), _round_blocks(power))[flat])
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


def _round_blocks(image: NDArray[Value]) -> NDArray[Value]:
    """The mean of each block and its eight neighbours."""
    parts = image.view(np.float32).reshape(*image.shape, -1)
    return cv2.blur(parts, (3, 3)).view(image.dtype).reshape(image.shape)


def _roughness(mean: Field, power: Image) -> Image:
    return cast(Image, np.sqrt(np.maximum(power / (np.square(np.abs(mean)) + 1e-24) - 1, 0)))


def _bright_level(amplitude: Image) -> float:
    """A negative target is nearly all opaque, so each block counts by its share of the light."""
    ordered = np.sort(amplitude, axis=None)
    light = np.cumsum(np.square(ordered), dtype=np.float64)
    return float(ordered[np.searchsorted(light, 0.8 * light[-1])])


def _clear_level(values: Field, roughness: Image) -> np.complex64:
    """The peak of the values' density in the complex plane, by mean shift from the best of a few.

    A section or a film may cover more than the clear slide does, but it is rougher or darker.
    """
    calm = 1 / (1 + (roughness / (_CALM + np.percentile(roughness, 2))) ** 4)
    brightness = np.abs(values)
    votes = calm * np.minimum(brightness / np.percentile(brightness, 98), 1) ** _BRIGHTNESS_POWER
    # Drawn in proportion to their votes.
    tally = np.cumsum(votes, dtype=np.float64)
    values = values[np.searchsorted(tally, (np.arange(_BALLOTS) + 0.5) * tally[-1] / _BALLOTS)]
    starts = values[:: _BALLOTS // 64]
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
    for tolerance, below_rad in _TOLERANCES.tolist():
        off_rad = np.maximum(misfit[..., 1], misfit[..., 1] * (tolerance / below_rad))
        distance_squared = np.square(misfit[..., 0]) + np.square(off_rad)
        trust = np.square(np.maximum(1 - distance_squared / np.float32(tolerance**2), 0)) * weight
        surface += smoothed(misfit * trust[..., None]) / (smoothed(trust)[..., None] + np.float32(0.02))
        misfit = logarithm - _resize(surface, flat.shape, cv2.INTER_LINEAR)
    clear = trust > 0
    return _beyond_mottle(surface, (logarithm - misfit)[clear], misfit[clear]), clear


def _beyond_mottle(surface: Image, on_clear: Image, mottle: Image) -> Image:
    """A mottled slide has broad patches of its own, so only unevenness beyond the mottle counts as light."""
    if not mottle.size:
        return surface
    mean, share = on_clear.mean(axis=0), 1 - mottle.var(axis=0) / (on_clear.var(axis=0) + np.float32(1e-12))
    return cast(Image, mean + (surface - mean) * np.maximum(share, 0))
