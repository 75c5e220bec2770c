"""The light on the sensor with no sample in it, which a hologram is divided by.

It is an ordinary Frame with its exposure, gain and Bayer order, and an experiment uses it only for captures
that share them.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from dcod_core.arrays import Image
from dcod_core.errors import DcodError
from dcod_core.frame import Frame
from dcod_hardware.exposure import assess
from dcod_hardware.protocols import Position
from dcod_hardware.rig import Rig
from dcod_hardware.stages import GuardedStage, LimitError, MoveStopped

AVERAGED_FRAMES = 16
MEDIAN_FRAMES = 21
MEDIAN_BYTES = 200_000_000  # the most that is held for a median; more frames make several, which are averaged
STILL_PATIENCE_S = 30.0

_FEWEST_FOR_A_MEDIAN = 5
_SPACING_UM = 100.0  # between the places that a stage visits: wider than a cell and its strongest rings
_DARK_MEDIAN = 0.01
_MOST_CLIPPED = 0.01
_STRIP_ROWS = 32
_BLOCK_PX = 4
_MOVED = 3.0  # times what noise alone would give


class BackgroundError(DcodError):
    """The frames would make a background that spoils every hologram."""


def take_background(
    rig: Rig,
    *,
    moving: bool = False,
    stopped: threading.Event | None = None,
    report: Callable[[float, str], None] = lambda done, text: None,
) -> Frame | None:
    """The mean of frames with the slide out; or, if `moving`, their median as it moves. None if stopped.

    A motorised stage moves the slide and brings it back. With any other rig the operator moves it.
    """
    stopped = stopped or threading.Event()
    stage = rig.stage if moving and rig.stage and not rig.stage.by_hand else None
    count = MEDIAN_FRAMES if moving else AVERAGED_FRAMES
    text = "Keep moving the slide" if moving and not stage else "Taking the background"
    was_lit = bool(rig.light and rig.light.is_on)
    try:
        if rig.light:
            rig.light.switch(True)
        report(0.0, text)
        frames = _touring(rig, stage, count, stopped) if stage else _frames(rig, count, moving, stopped)
        background = None
        with suppress(MoveStopped):
            background = _combine(frames, count, moving, lambda done: report(done, text))
        if rig.light and not was_lit:
            rig.light.switch(False)
    except BackgroundError:
        raise  # the rig is sound, and the operator needs the light to put the exposure right
    except BaseException:
        if rig.light:
            rig.light.put_off()
        raise
    return background


def _frames(rig: Rig, count: int, moving: bool, stopped: threading.Event) -> Iterator[Frame]:
    """A median of a slide that stood still would be the sample itself, so such frames are passed over."""
    last, moved_at = None, time.monotonic()
    while count:
        if stopped.is_set():
            raise MoveStopped
        frame = rig.capture()
        patch = _patch(frame) if moving else None
        if patch is None or last is None or patch.shape != last.shape or _has_moved(patch, last):
            last, moved_at, count = patch, time.monotonic(), count - 1
            yield frame
        elif time.monotonic() - moved_at > STILL_PATIENCE_S:
            raise BackgroundError(
                "The picture does not change: keep moving the slide, or take it out and average instead."
            )


def _touring(rig: Rig, stage: GuardedStage, count: int, stopped: threading.Event) -> Iterator[Frame]:
    start = stage.position_um()
    places = list(islice(_places_around(stage, start), count))
    if len(places) < count:
        raise BackgroundError(
            "The stage's limits leave too little room to move the slide: take it out and average instead."
        )
    for x_um, y_um in places:
        stage.move_to((x_um, y_um, None), stopped)
        yield rig.capture()
    stage.move_to((*start[:2], None), stopped)


def _places_around(stage: GuardedStage, start: Position) -> Iterator[tuple[float, float]]:
    """Rings of a square grid, from the middle outwards, as far as the limits allow."""
    steps = [(x, y) for x in range(-4, 5) for y in range(-4, 5)]
    for x, y in sorted(steps, key=lambda step: (max(map(abs, step)), math.atan2(*step))):
        place = start[0] + x * _SPACING_UM, start[1] + y * _SPACING_UM
        with suppress(LimitError):
            stage.check((*place, None))
            yield place


def _combine(frames: Iterator[Frame], count: int, median: bool, report: Callable[[float], None]) -> Frame:
    first = next(frames)
    _check_exposure(first)
    fit = max(MEDIAN_BYTES // first.counts.nbytes, _FEWEST_FOR_A_MEDIAN) if median else 1
    groups = math.ceil(count / fit)
    ends = {round(count * (index + 1) / groups) for index in range(groups)}
    total, held = np.zeros(first.counts.shape, np.float32), []
    frame, taken = first, 1
    while True:
        if _settings(frame) != _settings(first):
            raise BackgroundError(
                "The camera's settings changed while the background was taken: take it again."
            )
        held.append(frame.counts)
        if taken in ends:
            _add_median(total, held)
            held.clear()
        report(taken / count)
        if (following := next(frames, None)) is None:
            total /= np.float32(groups)
            return replace(first, counts=total, position_um=None, origin=None)
        frame, taken = following, taken + 1


def _add_median(total: Image, frames: list[NDArray[Any]]) -> None:
    if len(frames) == 1:
        total += frames[0]
        return
    for top in range(0, len(total), _STRIP_ROWS):
        rows = slice(top, top + _STRIP_ROWS)
        ordered = np.sort(np.stack([counts[rows] for counts in frames], -1, dtype=np.float32))
        total[rows] += (ordered[..., len(frames) // 2] + ordered[..., (len(frames) - 1) // 2]) / 2


def _settings(frame: Frame) -> tuple[object, ...]:
    return frame.counts.shape, frame.bayer, frame.exposure_ms, frame.gain


def _check_exposure(frame: Frame) -> None:
    levels = assess(frame)
    if levels.median < _DARK_MEDIAN:
        raise BackgroundError("The background is dark: check that the light is on, or lengthen the exposure.")
    if levels.clipped_share > _MOST_CLIPPED:
        raise BackgroundError(
            f"{levels.clipped_share:.0%} of the background's pixels are clipped: shorten the exposure."
        )


def _patch(frame: Frame) -> Image:
    """One value for each 2×2 pixels, which mixes a mosaic's colours, at a mean of 1."""
    counts = frame.counts if frame.counts.ndim == 2 else frame.counts.mean(axis=2, dtype=np.float32)
    light = _binned(counts.astype(np.float32, copy=False), 2) - np.float32(frame.black_level)
    return light / np.float32(max(light.mean(), 1e-9))


def _has_moved(patch: Image, last: Image) -> bool:
    """Noise averages out over a block of pixels, and fringes that have moved do not."""
    change = patch - last
    return bool(_binned(change, _BLOCK_PX).var() * _BLOCK_PX**2 > _MOVED * change.var())


def _binned(image: Image, side: int) -> Image:
    rows, columns = (size // side for size in image.shape)
    whole = image[: rows * side, : columns * side]
    return np.asarray(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA), np.float32)
