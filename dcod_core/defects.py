"""Pixels that do not tell the truth: clipped, hot and dead ones."""

import cv2
import numpy as np

from dcod_core.arrays import Image, Mask
from dcod_core.sensor_grid import Grid, thinned

# A Raspberry Pi 5 declares a white level of 65535 for 10-bit data that clips at 65472.
_NEAR_WHITE = 0.998
_LEAST_HEAP = 8

# A defect differs from its neighbours by more than each of these. Light does not, because a bright or
# dark spot comes with rings, and with a width.
_NOISE_MULTIPLE = 7.0
_LEVEL_SHARE = 0.1
_SPREAD_MULTIPLE = 6.0
_SPREAD_MULTIPLE_IF_CLIPPED = 1.5  # its value is wrong in any case

# One of each opposite pair among a site's 24 nearest, in steps of the grid; the nearest four pairs first.
_PAIRS = np.array(
    [(0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0), (1, 2), (2, 1), (1, -2), (2, -1), (2, 2), (2, -2)]
)


def clipped_pixels(counts: Image, white_level: float | None) -> Mask | None:
    """Pixels at the white level or, as files seldom state it, in a heap at the highest value."""
    highest = float(np.fmax.reduce(counts, axis=None))
    if white_level is not None and highest >= _NEAR_WHITE * white_level:
        return counts >= _NEAR_WHITE * white_level
    at_top = np.asarray(counts == highest)
    heap = np.count_nonzero(at_top)
    if heap < _LEAST_HEAP:
        return None
    if any(_NEAR_WHITE * (2**bits - 1) <= highest < 2**bits for bits in range(8, 17, 2)):
        return at_top
    # At any other ceiling, the values below lead up to the heap and are far rarer.
    below = counts * ~at_top
    second = np.fmax.reduce(below, axis=None)
    return at_top if second > 0.95 * highest and heap > 4 * np.count_nonzero(below == second) else None


def repair(plane: Image, measured: Mask, grid: Grid) -> None:
    """Gives hot and dead pixels the value that their neighbours suggest, and marks them as not measured.

    The mean of the grid's sites must be 1.
    """
    suspects, floors = [], []
    for lattice in grid.lattices:
        values = np.ascontiguousarray(plane[lattice])
        surprise = cv2.medianBlur(values, 3)
        cv2.absdiff(values, surprise, dst=surprise)
        # For Gaussian noise, three quarters of these differences are below 1.15 standard deviations.
        noise = float(np.quantile(thinned(surprise), 0.75)) / 1.15
        floors.append(max(_NOISE_MULTIPLE * noise, _LEVEL_SHARE))
        found = np.divmod(np.flatnonzero((surprise > floors[-1]) | (values <= 0)), values.shape[1])
        suspects.append([axis.start + axis.step * at for axis, at in zip(lattice, found, strict=True)])
    rows, columns = np.concatenate(suspects, axis=1)

    # Nearly every suspect is a fringe, which its nearest neighbours show at a third of the cost.
    value = plane[rows, columns]
    near = np.sort(_pair_means(plane, rows, columns, _PAIRS[:4] @ grid.basis), axis=0)
    kept = np.abs(value - (near[1] + near[2]) / 2) > 2 * (near[2] - near[1])
    rows, columns, value, near = rows[kept], columns[kept], value[kept], near[:, kept]

    # The extreme pairs are left out, since they may hold another defect.
    wide = np.sort(_pair_means(plane, rows, columns, _PAIRS @ grid.basis), axis=0)
    low, high, expected = wide[1], wide[-2], (near[1] + near[2]) / 2
    excess = np.maximum(value - high, low - value)
    floor = max(floors) * np.sqrt(np.maximum(expected, 1))
    multiple = np.where(measured[rows, columns], _SPREAD_MULTIPLE, _SPREAD_MULTIPLE_IF_CLIPPED)
    defective = (excess > floor) & (excess > multiple * (high - low))
    defective &= (high > 0.25) | (value > 1.5)  # Poisson's spot in a shadow can be one pixel wide
    defective |= (value <= 0) & (near[0] > max(min(floors), 0.5))
    plane[rows[defective], columns[defective]] = expected[defective]
    measured[rows[defective], columns[defective]] = False


def _pair_means(plane: Image, rows: np.ndarray, columns: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Offsets × pixels. The mean of two opposite neighbours is blind to a slope."""

    def neighbours(steps: np.ndarray) -> np.ndarray:
        at = []
        for start, step, size in zip((rows, columns), steps.T, plane.shape, strict=True):
            moved = start + step[:, None]
            at.append(np.where((moved < 0) | (moved >= size), start - step[:, None], moved))
        return np.asarray(plane[at[0], at[1]])

    return np.asarray((neighbours(offsets) + neighbours(-offsets)) / 2)
