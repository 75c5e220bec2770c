"""Small pictures of captures, for a gallery."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dcod_core.files import atomic
from dcod_core.frame import Frame

THUMBNAIL_PX = 128


def thumbnail(frame: Frame) -> NDArray[np.uint8]:
    """Grey, at most THUMBNAIL_PX on its longer side, and stretched to show the fringes."""
    rows, columns = frame.counts.shape[:2]
    block = -(-max(rows, columns) // THUMBNAIL_PX)
    block += block % 2 if frame.bayer else 0  # whole Bayer cells, or the mosaic would show
    high, wide = min(block, rows), min(block, columns)
    blocks = frame.counts[: rows - rows % high, : columns - columns % wide]
    sums = blocks.reshape(rows // high, high, -1).sum(axis=1, dtype=np.float32)
    small = np.nan_to_num(sums.reshape(rows // high, columns // wide, -1).sum(axis=2), posinf=0, neginf=0)
    low, top = np.percentile(small, [0.5, 99.5])
    if top <= low:
        return np.full(small.shape, 128, np.uint8)
    return np.asarray(np.interp(small, [low, top], [0, 255]), np.uint8)


def cached(path: Path, frame: Callable[[], Frame]) -> NDArray[np.uint8]:
    from PIL import Image

    with suppress(OSError, SyntaxError), Image.open(path, formats=["PNG"]) as picture:
        return np.array(picture)
    small = thumbnail(frame())
    with suppress(atomic.StorageError), atomic.writing(path, overwrite=True, is_cache=True) as file:
        Image.fromarray(small).save(file, "PNG")
    return small
