"""Finding openings in a darker ground: pinholes, the bars of a negative target, gaps in a stained film.

They are brighter than the commonest level round them, which the ceiling would forbid. A lens is bright too,
but it takes its light from close by, while an opening adds light.
"""

from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dcod_core.arrays import Image, Mask
from dcod_core.hologram import Hologram
from dcod_core.propagation import back_propagate
from dcod_core.solver.survey import noise_in_quiet_patches, pooled

_CELL_PX = 16
_GROUND_CELLS = 9  # along the square whose median is the ground
_TWIN_BLUR_PX = 3
_SURROUNDINGS_PX = 96
_LEAST_BALANCE = 0.55  # 1 if all that stands out is brighter than the ground, and 0 or less round a lens
_LEAST_EXCESS_PER_NOISE = 1.5
_LEAST_OPAQUE_RATIO = 3.0
_WINDOW_PX, _MOST_CONTRAST_PER_FRINGES = 101, 1.6


class Openings(NamedTuple):
    near: Mask  # one value for each cell of the frame
    in_opaque_ground: bool


def find_openings(hologram: Hologram) -> Openings:
    amplitude = cast(Image, cv2.GaussianBlur(np.abs(back_propagate(hologram)), (0, 0), _TWIN_BLUR_PX))
    cells = pooled(amplitude, _CELL_PX)
    squares = sliding_window_view(np.pad(cells, _GROUND_CELLS // 2, "edge"), (_GROUND_CELLS,) * 2)
    ground = cv2.resize(np.median(squares, axis=(2, 3)), amplitude.shape[::-1])
    excess = amplitude - ground
    size = np.abs(excess)
    outstanding = excess * (size > 3 * np.median(size[::4, ::4]))
    # A share of all the rest keeps a few stray pixels from deciding.
    weight = _surrounding(np.abs(outstanding) + 0.1 * size)
    found = _surrounding(outstanding) > _LEAST_BALANCE * weight
    # In dim light the ceiling does more good by holding the noise down.
    noise = noise_in_quiet_patches(np.sqrt(hologram.intensity))
    found &= _surrounding(np.square(outstanding)) > _LEAST_EXCESS_PER_NOISE * noise * weight
    near = cv2.dilate(found.view(np.uint8), np.ones((_GROUND_CELLS,) * 2)).view(np.bool_)
    darkest = np.percentile(cells, 25)
    added_light = np.square(np.maximum(cells - darkest, 0))
    is_opaque = amplitude.max() > _LEAST_OPAQUE_RATIO * darkest
    if is_opaque and _has_wide_windows(hologram):
        return Openings(np.zeros_like(near), False)
    return Openings(near, bool(is_opaque and added_light[found].sum() > added_light.sum() / 2))


def _has_wide_windows(hologram: Hologram) -> bool:
    """Their light is its own reference, and they may hold a sample."""
    amplitude = np.sqrt(hologram.intensity)
    fringes = amplitude - cv2.blur(amplitude, (_WINDOW_PX, _WINDOW_PX))
    return bool(amplitude.std() > _MOST_CONTRAST_PER_FRINGES * fringes.std())


def _surrounding(image: Image) -> Image:
    cells, sigma = pooled(image, _CELL_PX), _SURROUNDINGS_PX / _CELL_PX
    return cast(Image, cv2.GaussianBlur(cells, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT))
