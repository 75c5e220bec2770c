"""Amplitude and phase along a line."""

import math
from typing import NamedTuple

import numpy as np

from dcod_core.arrays import Image
from dcod_core.errors import InputError
from dcod_core.reconstruction import Reconstruction


class Profile(NamedTuple):
    """Each value is NaN where the line is outside the picture."""

    distance_um: np.ndarray  # from the start, in the sample's plane; the last is the line's length
    amplitude: np.ndarray
    phase_rad: np.ndarray


_MAX_POINTS = 100_000


def line_profile(
    result: Reconstruction, start_px: tuple[float, float], end_px: tuple[float, float]
) -> Profile:
    """The ends are (x, y), with the centre of the top left pixel at (0, 0). There is a point every pixel."""
    length_px = math.dist(start_px, end_px)
    if not math.isfinite(length_px):
        raise InputError("The ends of a line must be finite numbers.")
    count = min(math.ceil(length_px) + 1, _MAX_POINTS)
    x, y = np.linspace(start_px, end_px, count).T
    distance_um = np.linspace(0, length_px * result.pixel_um, count)
    return Profile(distance_um, _values_at(result.amplitude, x, y), _values_at(result.phase_rad, x, y))


def _values_at(image: Image, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    from scipy.ndimage import map_coordinates

    rows, columns = image.shape
    inside = (x >= -0.5) & (x <= columns - 0.5) & (y >= -0.5) & (y <= rows - 0.5)
    return np.where(inside, map_coordinates(image, [y, x], order=1, mode="nearest"), np.nan)
