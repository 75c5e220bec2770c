"""Joins the results of a tile scan into one picture.

The stage says roughly where each tile lies. Their overlaps say exactly, and how their levels differ.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from dcod_core.arrays import Field, Image
from dcod_core.errors import DcodError, InputError
from dcod_core.files.images import read_frame
from dcod_core.files.readers.base import MAX_PIXELS
from dcod_core.propagation import fft2, fft_size
from dcod_core.reconstruction import Reconstruction

Vectors = NDArray[np.float64]  # one row a tile or a pair

_LEAST_OVERLAP_PX = 12
_LEAST_MATCH = 0.55  # the correlation at which two tiles are taken to show the same thing
_GOOD_MATCH = 0.75  # cells that only look alike stay below this
_STAGE_TRUST = 1e-4  # the weight of the stage's word, where a match has about 1
_OUTLIER_PX = 3.0
_DETAIL_SIGMAS_PX = (1.0, 8.0)  # finer is noise, and coarser is what tiles disagree on
_EDGE_PX = 24  # light that left the frame is missing from a tile's edges


class StitchCancelled(DcodError):
    """The operator stopped the stitching."""


class Tile(NamedTuple):
    load: Callable[[], Reconstruction]  # called again when needed, so that few tiles are in memory at once
    x_um: float  # of its centre
    y_um: float


class _Pair(NamedTuple):
    first: int
    second: int
    shift_px: Vectors  # the second's corner from the first's, as (y, x)
    match: float  # their correlation there; 0 if the stage's word was taken
    level_step: Vectors  # the second's log amplitude and phase, less the first's


def stitch(tiles: Sequence[Tile], *, cancelled: Callable[[], bool] = lambda: False) -> Reconstruction:
    """Parts that no tile covers are clear background. The optics and the recipe are the first tile's."""
    first = tiles[0].load()
    shape = np.array(first.amplitude.shape)
    warnings: dict[str, None] = {}
    origins = {}

    @lru_cache(maxsize=3)
    def planes(index: int) -> Image:
        if cancelled():
            raise StitchCancelled("The stitching was stopped.")
        result = tiles[index].load()
        if result.amplitude.shape != first.amplitude.shape:
            raise InputError("Tiles must be of one size: reconstruct each from its whole frame.")
        warnings.update(dict.fromkeys(result.warnings))
        origins[index] = result.origin
        return _on_scale(result, first.pixel_um)

    stage_px = np.array([(tile.y_um, tile.x_um) for tile in tiles]) / first.pixel_um
    _check_size(np.ptp(stage_px, axis=0) + shape)
    pairs = [
        _compare(one, other, planes(one), planes(other), stage_px[other] - stage_px[one])
        for one, other in _neighbours(stage_px, shape)
    ]
    corners_px = _place(stage_px, pairs)
    levels = _solve(len(tiles), pairs, [pair.level_step for pair in pairs], np.ones(len(pairs)))
    amplitude, phase_rad = _blend(planes, corners_px - corners_px.min(axis=0), levels, shape)
    if _match_poorly(pairs, shape):
        warnings[
            "Many tiles have little in common with their neighbours, so they may be misplaced. "
            "If the slide is not empty there, check the stage's axes and steps in the rig's profile."
        ] = None
    return Reconstruction(
        amplitude=amplitude,
        phase_rad=phase_rad,
        optics=first.optics,
        recipe=first.recipe,
        stitched_from=tuple(origin for _, origin in sorted(origins.items()) if origin),
        warnings=tuple(warnings)[-10:],
    )


def restitch(tiles: Sequence[Reconstruction]) -> Reconstruction:
    """Stitches stored results, each at the position that its capture holds."""

    def placed(result: Reconstruction) -> Tile:
        capture = result.inputs[0].capture if result.inputs else None
        position_um = read_frame(Path(capture.path), capture.page).position_um if capture else None
        if position_um is None:
            raise InputError("A tile cannot be placed, since its capture does not say where the stage was.")
        return Tile(lambda: result, *position_um[:2])

    return stitch([placed(result) for result in tiles])


def _match_poorly(pairs: list[_Pair], shape: NDArray[np.int_]) -> bool:
    """Rows and columns are judged apart, since a reversed axis spoils only one of them."""
    by_axis = [
        [pair.match for pair in pairs if np.argmax(abs(pair.shift_px) / shape) == axis] for axis in (0, 1)
    ]
    return any(np.median(matches) < _GOOD_MATCH for matches in by_axis if matches)


def _check_size(size_px: Vectors) -> None:
    if not size_px.prod() <= MAX_PIXELS:
        raise InputError(
            f"These tiles span {size_px[1]:,.0f}×{size_px[0]:,.0f} pixels, and the limit is "
            f"{MAX_PIXELS // 10**6} megapixels: stitch the tiles of one scan, or fewer of them."
        )


def _on_scale(result: Reconstruction, pixel_um: float) -> Image:
    """Amplitude and phase as two channels. Under a point source, each distance has its own pixel size."""
    planes = np.dstack([result.amplitude, result.phase_rad])
    if result.pixel_um == pixel_um:
        return planes
    rows, columns = result.amplitude.shape
    zoom = cv2.getRotationMatrix2D(((columns - 1) / 2, (rows - 1) / 2), 0, result.pixel_um / pixel_um)
    return _warped(planes, zoom, (rows, columns))


def _warped(planes: Image, matrix: NDArray[Any], shape: tuple[int, int]) -> Image:
    moved = cv2.warpAffine(
        planes, matrix, shape[::-1], flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT
    )
    return np.asarray(moved, np.float32)


def _neighbours(corners_px: Vectors, shape: NDArray[np.int_]) -> Iterator[tuple[int, int]]:
    """Tiles that share a side. Those that share only a corner add little."""
    for one in range(len(corners_px)):
        overlap = shape - np.abs(corners_px[one + 1 :] - corners_px[one])
        sides = (overlap.min(axis=1) >= _LEAST_OVERLAP_PX) & ((overlap / shape).max(axis=1) > 0.85)
        yield from ((one, one + 1 + int(other)) for other in np.flatnonzero(sides))


def _overlaps(one: Image, other: Image, shift_px: NDArray[np.int_]) -> tuple[Image, Image]:
    (y, x), (rows, columns) = shift_px, one.shape[:2]
    return (
        one[max(y, 0) : rows + min(y, 0), max(x, 0) : columns + min(x, 0)],
        other[max(-y, 0) : rows + min(-y, 0), max(-x, 0) : columns + min(-x, 0)],
    )


def _compare(first: int, second: int, one: Image, other: Image, stage_px: Vectors) -> _Pair:
    rough_px = np.rint(stage_px).astype(int)
    error_px, match = _register(*_overlaps(one, other, rough_px))
    shift_px = rough_px + error_px if match else stage_px
    ours, theirs = (part[::2, ::2] for part in _overlaps(one, other, np.rint(shift_px).astype(int)))
    gain = np.median(np.maximum(theirs[..., 0], 1e-3) / np.maximum(ours[..., 0], 1e-3))
    level_step = np.array([np.log(gain), np.median(theirs[..., 1] - ours[..., 1])])
    return _Pair(first, second, shift_px, match, level_step)


def _register(one: Image, other: Image) -> tuple[Vectors, float]:
    """The shift s at which one(p + s) looks most like other(p), and their correlation there, or 0."""
    rows, columns = one.shape[:2]
    reach = min(rows, columns) // 2
    grid = fft_size(rows + reach), fft_size(columns + reach)
    window = np.outer(*(_ramp(size, min(_EDGE_PX, size / 4)) for size in (rows, columns)))
    near = np.ix_(*(np.arange(-reach, reach + 1) % size for size in grid))

    def spectrum(image: Field | Image) -> Field:
        return fft2(np.pad(image * window, ((0, grid[0] - rows), (0, grid[1] - columns))))

    def correlation(left: Field, right: Field) -> Image:
        return np.asarray(fft2(left * right.conj(), inverse=True).real[near], np.float32)

    ours, theirs, flat = _detail(one), _detail(other), spectrum(np.ones_like(window))
    # Each shift is judged on the part that overlaps at that shift, so that none is favoured.
    our_power = correlation(spectrum(np.abs(ours) ** 2), flat)
    their_power = correlation(flat, spectrum(np.abs(theirs) ** 2))
    floor = 1e-6 * window.sum()  # of detail too faint to matter: a thousandth of a radian
    power = (np.maximum(our_power, 0) + floor) * (np.maximum(their_power, 0) + floor)
    score = correlation(spectrum(ours), spectrum(theirs)) / np.sqrt(power)
    # A grating or a straight edge fits at many shifts: take the one nearest to the stage's word.
    squares = np.linspace(-1, 1, 2 * reach + 1) ** 2
    merit = score - 0.2 * (squares[:, None] + squares)
    y, x = np.unravel_index(np.argmax(merit), merit.shape)
    if merit[y, x] < _LEAST_MATCH or not (0 < y < 2 * reach and 0 < x < 2 * reach):
        return np.zeros(2), 0.0
    fractions = _vertex(*score[y - 1 : y + 2, x]), _vertex(*score[y, x - 1 : x + 2])
    return np.array([y - reach, x - reach]) + fractions, float(score[y, x])


def _detail(planes: Image) -> Field:
    fine, coarse = (cv2.GaussianBlur(planes, (0, 0), sigma) for sigma in _DETAIL_SIGMAS_PX)
    return np.asarray((fine - coarse).view(np.complex64)[..., 0], np.complex64)


def _vertex(before: float, peak: float, after: float) -> float:
    curvature = before - 2 * peak + after
    return float(np.clip((before - after) / (2 * curvature), -1, 1)) if curvature < 0 else 0.0


def _ramp(size: int, width: float) -> Image:
    """It rises smoothly from each end, and is 1 from `width` inwards."""
    inside = np.minimum(np.arange(size), np.arange(size)[::-1]) + 0.5
    return np.asarray(np.sin(np.minimum(inside / width, 1) * np.pi / 2) ** 2, np.float32)


def _place(stage_px: Vectors, pairs: list[_Pair]) -> Vectors:
    """The corners that agree best with all matches. A false match disagrees with the rest, and fades."""
    errors = np.array([pair.shift_px - stage_px[pair.second] + stage_px[pair.first] for pair in pairs])
    trust = np.array([pair.match**2 or _STAGE_TRUST for pair in pairs])
    # Starting from the stage's word decides a tie between the matches round one loop.
    corrections, tolerance_px = np.zeros_like(stage_px), max(np.abs(errors).max(initial=0) / 2, _OUTLIER_PX)
    for _ in range(8 if pairs else 0):
        fitted = np.array([corrections[pair.second] - corrections[pair.first] for pair in pairs])
        misfit = np.hypot(*(errors - fitted).T) / tolerance_px
        corrections = _solve(len(stage_px), pairs, list(errors), trust / (1 + misfit**2))
        tolerance_px = max(tolerance_px / 2, _OUTLIER_PX / 3)
    return stage_px + corrections


def _solve(count: int, pairs: list[_Pair], steps: list[Vectors], weights: Vectors) -> Vectors:
    """Two values a tile, with a mean of 0, whose differences fit each pair's step."""
    normal, pull = np.eye(count) * 1e-9, np.zeros((count, 2))
    for pair, step, weight in zip(pairs, steps, weights, strict=True):
        both = [pair.first, pair.second]
        normal[np.ix_(both, both)] += weight * np.array([[1, -1], [-1, 1]])
        pull[both] += weight * np.array([-step, step])
    return np.asarray(np.linalg.solve(normal, pull), np.float64)


def _blend(
    planes: Callable[[int], Image], corners_px: Vectors, levels: Vectors, shape: NDArray[np.int_]
) -> tuple[Image, Image]:
    whole_px = np.rint(corners_px).astype(int)
    _check_size(size := whole_px.max(axis=0) + shape)
    amplitude, phase_rad, total = (np.zeros(size, np.float32) for _ in range(3))
    rows, columns = shape.tolist()
    # A tile's word counts for less and less towards its edges, so none leaves a line.
    weight = np.outer(*(_ramp(side, side / 2) + np.float32(1e-6) for side in (rows, columns)))
    for index, ((top, left), (log_gain, offset_rad)) in enumerate(zip(whole_px, levels, strict=True)):
        down, right = corners_px[index] - whole_px[index]
        tile = _warped(planes(index), np.array([[1, 0, right], [0, 1, down]]), (rows, columns))
        area = slice(top, top + rows), slice(left, left + columns)
        amplitude[area] += np.maximum(tile[..., 0], 0) * np.float32(math.exp(-log_gain)) * weight
        phase_rad[area] += (tile[..., 1] - np.float32(offset_rad)) * weight
        total[area] += weight
    uncovered = total == 0
    amplitude[uncovered] = total[uncovered] = 1
    amplitude /= total
    phase_rad /= total
    return amplitude, phase_rad
