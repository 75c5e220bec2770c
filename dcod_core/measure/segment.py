"""Which pixels belong to which object."""

import cv2
import numpy as np
from numpy.typing import NDArray

from dcod_core.arrays import Image, Mask

Labels = NDArray[np.int32]

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))

_OUTLINE_SHARE = 0.15  # of an object's typical height
_EDGE_SHARE = 0.3  # of the height just inside a steep edge
_GLOW_SHARE = 0.45  # a part that never reaches this share of its clump's height is only glow
_CAP = 1.3  # of the typical height, so that a nucleus does not count as an object
_RESOLVED_RADIUS_PX = 6.0
_NECK_SHARE = 0.85  # a neck lower than this share of the smaller part's top separates two objects


def segment(
    signal: Image, floor: float, radius_px: float, *, follow_height: bool, split_touching: bool
) -> Labels:
    """Labels for what rises above `floor`, with 0 for the background. Some numbers may be unused.

    With `follow_height`, thick objects get a higher outline, which leaves out the glow round them.
    """
    inside = signal > floor
    count, clumps = _numbered(inside)
    own, values = clumps[inside], signal[inside]
    heights = np.bincount(own, values**2, count) / np.maximum(np.bincount(own, values, count), 1e-9)
    relative = np.zeros_like(signal)
    relative[inside] = values / heights[own]
    if follow_height:
        beside = cv2.dilate(np.minimum(relative, _CAP), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7)))
        inside = (relative > _OUTLINE_SHARE) & (relative > _EDGE_SHARE * beside)
    mask = _tidied(inside, pinhole_px=radius_px**2 / 2)
    if split_touching:
        labels = _split(_relief(mask, relative, min(radius_px, 48)), mask)
    else:
        labels = _numbered(mask.view(bool))[1]
    if follow_height:
        solid = np.bincount(labels[relative > _GLOW_SHARE], minlength=labels.max() + 1) > 0
        labels *= solid[labels]
    return _with_holes_filled(labels)


def _relief(mask: NDArray[np.uint8], relative: Image, radius_px: float) -> Image:
    """High in the middle of each object, and low at a neck or a crease, but not at a mere step in height."""
    depth = cv2.blur(cv2.distanceTransform(mask, cv2.DIST_L2, 5), (3, 3)).clip(0, mask.size)
    # Objects of a few pixels show no inner structure, so every dip between them means a border.
    cap, power = (2 * _CAP, 1.0) if radius_px < _RESOLVED_RADIUS_PX else (_CAP, 0.25)
    height = cv2.GaussianBlur(np.minimum(relative, cap), (0, 0), 0.3 * max(radius_px - 2, 1)).astype(
        np.float32
    )
    width = 2 * round(0.7 * radius_px) + 1
    uncreased = cv2.morphologyEx(height, cv2.MORPH_CLOSE, np.ones((width, width), np.uint8))
    return np.asarray(np.sqrt(depth) * height**power * height / (uncreased + 1e-3), np.float32)


def _numbered(mask: Mask, connectivity: int = 4) -> tuple[int, Labels]:
    count, parts = cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)
    return count, np.asarray(parts, np.int32)


def _tidied(inside: Mask, pinhole_px: float) -> NDArray[np.uint8]:
    """Without pinholes and whiskers."""
    gaps = _numbered(~inside)[1]
    filled = inside | (np.bincount(gaps.ravel()) <= min(pinhole_px, inside.size / 100))[gaps]
    return np.asarray(cv2.morphologyEx(filled.view(np.uint8), cv2.MORPH_OPEN, _CROSS), np.uint8)


def _split(relief: Image, mask: NDArray[np.uint8]) -> Labels:
    from skimage.segmentation import watershed

    relief *= mask
    summits = (relief == cv2.dilate(relief, _CROSS)) & mask.view(bool)
    count, markers = _numbered(summits)
    tops = np.zeros(count)
    tops[markers[summits]] = relief[summits]
    basins = watershed(-relief, markers, mask=mask)  # type: ignore[no-untyped-call]

    # From the highest pass down, join the basins that no real neck separates.
    parents = list(range(count))

    def root(basin: int) -> int:
        while parents[basin] != basin:
            parents[basin] = parents[parents[basin]]
            basin = parents[basin]
        return basin

    for first, second, height in _passes(basins, relief):
        lower, higher = sorted((root(first), root(second)), key=lambda basin: tops[basin])
        if height > _NECK_SHARE * tops[lower]:
            parents[lower] = higher
    return np.asarray(np.array([root(basin) for basin in range(count)], np.int32)[basins])


def _passes(basins: Labels, relief: Image) -> list[tuple[int, int, float]]:
    """Each pair of touching basins, with the highest point on their border; the highest first."""
    pairs, heights = [], []
    for here, there in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        border = np.nonzero((basins[here] != basins[there]) & (np.minimum(basins[here], basins[there]) > 0))
        pairs.append(np.sort([basins[here][border], basins[there][border]], axis=0))
        heights.append(np.minimum(relief[here][border], relief[there][border]))
    height = np.concatenate(heights)
    order = np.argsort(-height, kind="stable")
    first, second = np.concatenate(pairs, axis=1)[:, order].astype(np.int64)
    highest = np.sort(np.unique(first << 32 | second, return_index=True)[1])
    return list(
        zip(first[highest].tolist(), second[highest].tolist(), height[order][highest].tolist(), strict=True)
    )


def _with_holes_filled(labels: Labels) -> Labels:
    """A patch of background that borders on one object only is part of it, such as a vacuole."""
    count, patches = _numbered(labels == 0, connectivity=8)
    least, most = np.full(count, np.iinfo(np.int32).max, np.int32), np.zeros(count, np.int32)
    for here, there in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        border = np.nonzero((labels[here] == 0) != (labels[there] == 0))
        patch, neighbour = (image[here][border] + image[there][border] for image in (patches, labels))
        np.minimum.at(least, patch, neighbour)
        np.maximum.at(most, patch, neighbour)
    owner = np.where(least == most, most, 0)
    for edge in (patches[0], patches[-1], patches[:, 0], patches[:, -1]):
        owner[edge] = 0
    return np.asarray(labels + owner[patches], np.int32)
