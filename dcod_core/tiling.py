"""Cutting a large frame into overlapping tiles, and joining their results."""

import math
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from dcod_core.arrays import Image, Shape
from dcod_core.frame import Region


class Tile(NamedTuple):
    core: Region  # the cores cover the frame once
    extent: Region  # the core, and the halo whose fringes it needs

    def weight(self, blend_px: int) -> Image:
        """Over the extent: 1 in the core, falling to 0 across each border with a neighbour.

        The weights of all tiles sum to 1, if `blend_px` is within the halo and half a core.
        """
        core, extent = self.core.slices, self.extent.slices
        ramps = []
        for inner, outer in zip(core, extent, strict=True):
            position = np.arange(outer.start, outer.stop, dtype=np.float32) + 0.5
            ramp = np.ones_like(position)
            if outer.start < inner.start:
                ramp *= np.clip(0.5 + (position - inner.start) / (2 * blend_px), 0, 1)
            if outer.stop > inner.stop:
                ramp *= np.clip(0.5 + (inner.stop - position) / (2 * blend_px), 0, 1)
            ramps.append(ramp)
        return np.outer(*ramps).astype(np.float32, copy=False)


def lay_tiles(shape: Shape, largest_px: int, halo_px: int) -> list[Tile]:
    """The fewest tiles, row by row, whose extents are all of one size and at most `largest_px` a side."""
    return [
        Tile(Region(x, y, width, height), Region(outer_x, outer_y, outer_width, outer_height))
        for (y, height, outer_y, outer_height), (x, width, outer_x, outer_width) in product(
            *(_spans(size, largest_px, halo_px) for size in shape)
        )
    ]


def _spans(size: int, largest: int, halo: int) -> list[tuple[int, int, int, int]]:
    if size <= largest:
        return [(0, size, 0, size)]
    count = math.ceil((size - 2 * halo) / (largest - 2 * halo))
    extent = math.ceil((size - 2 * halo) / count) + 2 * halo
    starts = [round(index * (size - extent) / (count - 1)) for index in range(count)]
    borders = [0, *((left + extent + right) // 2 for left, right in pairwise(starts)), size]
    return [
        (low, high - low, start, extent) for (low, high), start in zip(pairwise(borders), starts, strict=True)
    ]
