"""Joining tiles that were fitted apart, each at a constant phase of its own, into one field."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from dcod_core.arrays import Field, Shape
from dcod_core.frame import Region
from dcod_core.illumination import SHARE_CLEAR
from dcod_core.tiling import Tile

_FAINTEST_ANCHOR, _FIRMEST_ANCHOR = 1e-4, 300  # against 1 for each seam


def join(
    shape: Shape, tiles: Sequence[Tile], fields: Sequence[Field], clear_shares: Sequence[float], blend_px: int
) -> Field:
    """A tile with clear background has it at phase 0 already. The others follow their neighbours."""
    if len(tiles) == 1:
        return fields[0]
    joined, amplitude = np.zeros(shape, np.complex64), np.zeros(shape, np.float32)
    for tile, field, turn in zip(tiles, fields, _turns(tiles, fields, clear_shares, blend_px), strict=True):
        share = field * turn * tile.weight(blend_px)
        joined[tile.extent.slices] += share
        amplitude[tile.extent.slices] += np.abs(share)
    # Where two tiles differ in phase their sum is too dark.
    joined *= np.divide(amplitude, np.abs(joined) + np.float32(1e-12), out=amplitude)
    return joined


def _turns(
    tiles: Sequence[Tile], fields: Sequence[Field], clear_shares: Sequence[float], blend_px: int
) -> Field:
    """The unit factors that make the tiles agree best where they meet, by least squares."""
    anchors = _FIRMEST_ANCHOR * np.interp(clear_shares, SHARE_CLEAR, (0, 1)) ** 2
    anchors[anchors.argmax()] += _FAINTEST_ANCHOR
    system = np.diag(anchors).astype(np.complex128)
    for one, other in combinations(range(len(tiles)), 2):
        if seam := _seam(tiles[one].core, tiles[other].core, blend_px):
            here, there = (fields[index][_within(seam, tiles[index].extent)] for index in (one, other))
            agreement = np.exp(1j * np.angle((here.conj() * there).sum()))
            system[np.ix_((one, other), (one, other))] += [[1, -agreement], [-agreement.conjugate(), 1]]
    return np.exp(1j * np.angle(np.linalg.solve(system, anchors))).astype(np.complex64)


def _seam(one: Region, other: Region, blend_px: int) -> Region | None:
    """The strip along which `other` adjoins `one`, to its right or below."""
    if (other.x, other.y) == (one.x + one.width, one.y):
        return Region(other.x - blend_px, one.y, 2 * blend_px, one.height)
    if (other.x, other.y) == (one.x, one.y + one.height):
        return Region(one.x, other.y - blend_px, one.width, 2 * blend_px)
    return None


def _within(region: Region, extent: Region) -> tuple[slice, slice]:
    return region.moved(-extent.x, -extent.y).slices
