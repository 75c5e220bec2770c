"""Phase unwrapping by merging regions.

The phase circle is cut into three bands. A connected patch of one band cannot hold a wrap, so each patch
needs one whole number of turns. Neighbouring patches vote on their difference along their border, and are
merged most certain first, so that a doubtful border decides nothing that a sure one can.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from dcod_core.arrays import Image, Mask

Integers = NDArray[np.int64]

_TURN = np.float32(2 * np.pi)
_BAND = _TURN / 3
_LOWEST_RAD = -_BAND / 2  # matter is nearly always denser than its medium, so doubt is read as a delay
_SURE_STEP_RAD = 2.0  # a larger step between two pixels could be up or down
_DARK = 0.2  # below this amplitude the phase is noise
_DOUBTFUL_VOTE = 0.05
_CLEAR_VOTE = 0.02  # for no turns at all, from each pixel of clear background
_DENSE_VOTE = 3.0  # the same from each dense patch, so that a few doubtful pixels cannot sink a small cell


def unwrap(wrapped_rad: Image, amplitude: Image, clear: Mask) -> Image:
    """The phase with whole turns added, given that it is near 0 where `clear`."""
    phase: Image = np.where(wrapped_rad < _LOWEST_RAD, wrapped_rad + _TURN, wrapped_rad)
    lit = amplitude > _DARK
    band = (phase > _LOWEST_RAD + _BAND).view(np.uint8) + (phase > _LOWEST_RAD + 2 * _BAND).view(np.uint8)
    if (lit & (band == 2)).any():  # otherwise nothing touches the cut
        patches, count = _patches(band, lit)
        turns = _merge(count, *_votes(patches, phase, amplitude, clear))
        phase += _TURN * turns.astype(np.float32)[patches]
    return phase


def _patches(band: NDArray[np.uint8], lit: Mask) -> tuple[NDArray[np.int32], int]:
    """Numbers from 1, and 0 for the dark pixels."""
    patches, count = np.zeros(band.shape, np.int32), 1
    for index in range(3):
        inside = lit & (band == index)
        found, labels = cv2.connectedComponents(inside.view(np.uint8), connectivity=4)
        np.add(labels, count - 1, out=patches, where=inside)
        count += found - 1
    return patches, count


def _votes(
    patches: NDArray[np.int32], phase: Image, amplitude: Image, clear: Mask
) -> tuple[Integers, Integers, Integers, NDArray[np.float64]]:
    """Each vote says that patch `second` has `turns` more than `first`. Patch 0 stands for the ground."""
    labels, values, brightness = patches.ravel(), phase.ravel(), np.minimum(amplitude.ravel(), 1)
    columns, ballots = patches.shape[1], []
    for stride in (1, columns):
        here = np.flatnonzero(labels[:-stride] != labels[stride:])
        here = here[(labels[here] > 0) & (labels[here + stride] > 0)]
        if stride == 1:
            here = here[here % columns < columns - 1]
        step = values[here + stride] - values[here]
        turns = -np.rint(step / _TURN)
        margin = _SURE_STEP_RAD - np.abs(step + _TURN * turns)
        weight = np.maximum(margin, _DOUBTFUL_VOTE) * brightness[here] * brightness[here + stride]
        ballots.append((labels[here], labels[here + stride], turns * (margin > 0), weight))
    grounding = _CLEAR_VOTE * np.bincount(patches[clear], minlength=patches.max() + 1) + 1e-6
    grounding[patches[phase > _LOWEST_RAD + _BAND]] += _DENSE_VOTE
    nothing = np.zeros(len(grounding))
    ballots.append((nothing, np.arange(len(grounding)), nothing, grounding))
    first, second, turns, weight = (np.concatenate(part) for part in zip(*ballots, strict=True))
    return first.astype(np.int64), second.astype(np.int64), turns.astype(np.int64), weight


def _merge(
    count: int, first: Integers, second: Integers, turns: Integers, weight: NDArray[np.float64]
) -> Integers:
    """Borůvka's algorithm, with the votes pooled again after each round. Returns each patch's turns."""
    everyone = np.arange(count)
    group, total = everyone, np.zeros(count, np.int64)
    while (apart := first != second).any():
        first, second, turns, weight = _pooled(
            count, first[apart], second[apart], turns[apart], weight[apart]
        )
        # Each group joins the neighbour of its strongest vote. The votes come weakest first.
        strongest = np.full(count, -1)
        np.maximum.at(strongest, first, np.arange(len(first)))
        np.maximum.at(strongest, second, np.arange(len(first)))
        is_second = second[strongest] == everyone
        parent = np.where(strongest < 0, everyone, np.where(is_second, first[strongest], second[strongest]))
        offset = np.where(is_second, turns[strongest], -turns[strongest])
        root = (parent[parent] == everyone) & (everyone <= parent)
        parent[root], offset[root] = everyone[root], 0
        while (parent[parent] != parent).any():
            offset, parent = offset + offset[parent], parent[parent]
        total, group = total + offset[group], parent[group]
        first, second, turns = parent[first], parent[second], turns + offset[first] - offset[second]
    total -= total[0]
    return total


def _pooled(
    count: int, first: Integers, second: Integers, turns: Integers, weight: NDArray[np.float64]
) -> tuple[Integers, Integers, Integers, NDArray[np.float64]]:
    """Equal votes added up, in order of weight."""
    turns = np.where(first < second, turns, -turns)
    first, second = np.minimum(first, second), np.maximum(first, second)
    key = (first * count + second) * (np.ptp(turns) + 1) + turns - turns.min()
    _, kept, inverse = np.unique(key, return_index=True, return_inverse=True)
    pooled = np.bincount(inverse, weight).astype(np.float64)
    order = pooled.argsort(kind="stable")
    kept = kept[order]
    return first[kept], second[kept], turns[kept], pooled[order]
