"""Phantoms made of bars, for judging resolution."""

from typing import NamedTuple

import numpy as np

from dcod_core.phantoms.sample import Sample, View

GRATING_PERIODS_UM = (8.0, 4.0)  # 125 and 250 line pairs/mm, left and right of the origin


class Bar(NamedTuple):
    left_um: float
    top_um: float
    width_um: float
    height_um: float


class BarElement(NamedTuple):
    """Three upright bars and, to their right, three level ones."""

    left_um: float
    top_um: float
    period_um: float

    @property
    def bars(self) -> list[Bar]:
        x, y, period = self
        upright = [Bar(x + n * period, y, period / 2, 2.5 * period) for n in range(3)]
        return upright + [Bar(x + 3.5 * period, y + n * period, 2.5 * period, period / 2) for n in range(3)]


def bar_elements() -> list[BarElement]:
    """Groups 6, 7 and 8 of the 1951 USAF series, a column each: 64 to 456 line pairs/mm."""
    elements = []
    for group, left_um in ((6, -95.0), (7, 10.0), (8, 70.0)):
        periods_um = 1000 / 2 ** (group + np.arange(6) / 6)
        tops_um = 3.2 * (periods_um.cumsum() - periods_um - periods_um.sum() / 2)
        elements += [BarElement(left_um, *pair) for pair in zip(tops_um, periods_um, strict=True)]
    return elements


def bars(view: View) -> Sample:
    covered = _target(view)
    return view.sample(1 - 0.95 * covered, np.zeros_like(covered))


def phase_bars(view: View) -> Sample:
    covered = _target(view)
    return view.sample(np.ones_like(covered), covered)


def gratings(view: View) -> Sample:
    lines = [
        Bar(left_um + n * period_um, -48.0, period_um / 2, 96.0)
        for left_um, period_um in zip((-104.0, 8.0), GRATING_PERIODS_UM, strict=True)
        for n in range(round(96 / period_um))
    ]
    covered = _coverage(view, lines)
    return view.sample(1 - 0.1 * covered, 0.8 * covered)


def _target(view: View) -> np.ndarray:
    return _coverage(view, [bar for element in bar_elements() for bar in element.bars])


def _coverage(view: View, all_bars: list[Bar]) -> np.ndarray:
    """The share of each pixel that the bars cover."""
    left, top, width, height = np.array(all_bars).T

    def along(axis_um: np.ndarray, start: np.ndarray, length: np.ndarray) -> np.ndarray:
        before = (axis_um[:, None] - start) / view.pixel_um + 0.5
        return np.asarray(before.clip(0, 1) - (before - length / view.pixel_um).clip(0, 1), np.float32)

    return np.asarray(along(view.y_um, top, height) @ along(view.x_um, left, width).T)
