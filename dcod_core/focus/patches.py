"""Which parts of a large frame to focus on."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from dcod_core.arrays import Image

SIDE_PX = 512
_WHOLE_UP_TO_PX = 640
_CELL_PX = 4  # patches are judged on an image binned by this, which hides the noise


class Patch(NamedTuple):
    intensity: Image
    binning: int


def patches(intensity: Image) -> Iterator[Patch]:
    """The two busiest squares at full resolution, then ever wider binned ones for distant samples."""
    if max(intensity.shape) <= _WHOLE_UP_TO_PX:
        yield Patch(_with_quick_transform(intensity), 1)
        return
    activity = _activity(intensity)
    for window in _busiest(activity, SIDE_PX, count=2):
        yield Patch(_with_quick_transform(intensity[window]), 1)
    for binning in (2, 4, 8):
        if min(intensity.shape) > 0.6 * SIDE_PX * binning:
            window = next(_busiest(activity, SIDE_PX * binning, count=1))
            yield Patch(_with_quick_transform(_binned(intensity[window], binning)), binning)


def _activity(intensity: Image) -> Image:
    """High where there are many fringes, rather than a few strong ones."""
    amplitude = np.sqrt(_binned(intensity, _CELL_PX))
    return np.sqrt(cv2.absdiff(amplitude, cv2.blur(amplitude, (5, 5))), dtype=np.float32)


def _busiest(activity: Image, side_px: int, count: int) -> Iterator[tuple[slice, slice]]:
    height, width = (min(side_px // _CELL_PX, size) for size in activity.shape)
    rows, columns = activity.shape[0] - height + 1, activity.shape[1] - width + 1
    merit = np.asarray(cv2.blur(activity, (width, height), anchor=(0, 0))[:rows, :columns], float)
    merit -= 0.95 * merit.min()  # noise alone is busy too
    # On a tilted slide the centre has the distance that suits the whole frame best.
    merit *= 1 - 0.15 * (np.linspace(-1, 1, rows)[:, None] ** 2 + np.linspace(-1, 1, columns) ** 2)
    for _ in range(count):
        y, x = (int(index) for index in np.unravel_index(merit.argmax(), merit.shape))
        if merit[y, x] < 0:
            return
        yield slice(y * _CELL_PX, (y + height) * _CELL_PX), slice(x * _CELL_PX, (x + width) * _CELL_PX)
        merit[max(y - height + 1, 0) : y + height, max(x - width + 1, 0) : x + width] = -1


def _binned(image: Image, binning: int) -> Image:
    rows, columns = (size // binning for size in image.shape)
    whole = image[: rows * binning, : columns * binning]
    return np.asarray(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA), np.float32)


def _with_quick_transform(image: Image) -> Image:
    """Trimmed evenly to sizes with only small prime factors."""
    window = []
    for size in image.shape:
        kept = next(n for n in range(size, 0, -1) if cv2.getOptimalDFTSize(n) == n)
        window.append(slice((size - kept) // 2, (size + kept) // 2))
    return image[window[0], window[1]]
