"""Phantoms made of separate things: cells and beads."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from dcod_core.phantoms.sample import Sample, TrueObject, View

THICK_CELL_RAD = 7.0

# From offsets x and y in µm, the pixel size and the object's traits, to its absorbance and phase.
Painter = Callable[[np.ndarray, np.ndarray, float, np.ndarray], tuple[np.ndarray, np.ndarray]]


class Place(NamedTuple):
    x_um: float
    y_um: float
    traits: np.ndarray  # uniform numbers from 0 to 1, from which a painter takes the object's looks


_TRAITS = 16
_CELL_REACH_UM = 20.0
_CELL_SPACING_UM = 44.0


def slide(view: View) -> Sample:
    return _paint(view, _scatter(view, _CELL_SPACING_UM), _CELL_REACH_UM, _cell)


def cells(view: View) -> Sample:
    places = _scatter(view, _CELL_SPACING_UM)
    whole = (place for place in places if view.holds(place.x_um, place.y_um, _CELL_REACH_UM + 2))
    return _paint(view, whole, _CELL_REACH_UM, _cell)


def red_cells(view: View) -> Sample:
    return _paint(view, _scatter(view, 6.6), 4.5, _red_cell)


def beads(view: View) -> Sample:
    return _paint(view, _scatter(view, 24.0, crowding=0.25), 4.0, _bead)


def discs(view: View) -> Sample:
    return _paint(view, _scatter(view, 40.0, crowding=0.25), 6.0, _opaque_disc)


def thick_cell(view: View) -> Sample:
    traits = np.random.default_rng(view.seed).random(_TRAITS)
    return _paint(view, [Place(0.0, 0.0, traits)], 26.0, _thick_cell)


def _scatter(view: View, spacing_um: float, crowding: float = 1.5) -> Iterator[Place]:
    """Random places no closer than `spacing_um`, the same wherever the view is (Matérn's second process).

    `crowding` is the number of tries in a square of that side.
    """
    side_um = 8 * spacing_um

    @cache
    def tries(column: int, row: int) -> np.ndarray:
        """Rows of x, y, rank and traits."""
        rng = np.random.default_rng([view.seed, column % 2**32, row % 2**32])
        rows = rng.random((round(64 * crowding), 3 + _TRAITS))
        rows[:, :2] = (rows[:, :2] + np.array([column, row])) * side_um
        if column == row == 0:
            rows[0, :3] = 0  # so that the smallest frame round the origin is not empty
        return rows

    def blocks(axis_um: np.ndarray) -> range:
        first, last = axis_um[0] - spacing_um, axis_um[-1] + spacing_um
        return range(math.floor(first / side_um), math.floor(last / side_um) + 1)

    for column, row in product(blocks(view.x_um), blocks(view.y_um)):
        own = tries(column, row)
        near = np.vstack([tries(column + i, row + j)[:, :3] for i, j in product((-1, 0, 1), repeat=2)])
        close = (own[:, :1] - near[:, 0]) ** 2 + (own[:, 1:2] - near[:, 1]) ** 2 < spacing_um**2
        for kept in own[~(close & (near[:, 2] < own[:, 2:3])).any(axis=1)]:
            yield Place(float(kept[0]), float(kept[1]), kept[3:])


def _paint(view: View, places: Iterable[Place], reach_um: float, painter: Painter) -> Sample:
    x_um, y_um, pixel_um = view.x_um, view.y_um, view.pixel_um
    absorbance, phase_rad = np.zeros((2, len(y_um), len(x_um)), np.float32)
    reach = np.array([-1, 1]) * (reach_um + pixel_um)
    objects = []
    for x, y, traits in places:
        columns, rows = slice(*x_um.searchsorted(x + reach)), slice(*y_um.searchsorted(y + reach))
        if columns.start == columns.stop or rows.start == rows.stop:
            continue
        dx, dy = (x_um[columns] - x).astype(np.float32), (y_um[rows, None] - y).astype(np.float32)
        absorbed, delay = painter(dx, dy, pixel_um, traits)
        absorbance[rows, columns] += absorbed
        phase_rad[rows, columns] += delay
        if view.holds(x, y):
            left, top = float(x_um[view.margin_px]), float(y_um[view.margin_px])
            area_um2 = int(np.count_nonzero(absorbed + delay)) * pixel_um**2
            objects.append(TrueObject(x - left, y - top, area_um2, float(delay.sum()) * pixel_um**2))
    return view.sample(np.exp(-absorbance), phase_rad, *objects)


def _outline(x: np.ndarray, y: np.ndarray, radius_um: float, traits: np.ndarray) -> np.ndarray:
    """The squared radius, scaled to be 1 on a lobed outline."""
    angle = np.arctan2(y, x)
    lobes = sum(
        depth * float(traits[n]) * np.cos((n + 2) * angle + 2 * math.pi * float(traits[n + 3]))
        for n, depth in enumerate((0.16, 0.08, 0.04))
    )
    return np.asarray((x**2 + y**2) / (radius_um * (1 + lobes)) ** 2)


def _dome(radius_squared: np.ndarray, power: float) -> np.ndarray:
    return np.asarray(np.maximum(1 - radius_squared, 0) ** power)


def _cell(x: np.ndarray, y: np.ndarray, _: float, traits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size, height, across, down, core, spot_x, spot_y = traits[6:13].tolist()
    radius = 9.5 + 6 * size
    body = _dome(_outline(x, y, radius, traits), 0.7)

    def inclusion(at_x: float, at_y: float, scale: float) -> np.ndarray:
        return _dome(((x - at_x * radius) ** 2 + (y - at_y * radius) ** 2) / (scale * radius) ** 2, 1.0)

    nucleus = inclusion(0.4 * (across - 0.5), 0.4 * (down - 0.5), 0.36)
    granule = inclusion(0.9 * (spot_x - 0.5), 0.9 * (spot_y - 0.5), 0.16)
    phase = (0.8 + 0.8 * height) * body + (0.5 + 0.5 * core) * nucleus + 0.3 * granule * body
    return 0.04 * body + 0.1 * nucleus, phase


def _thick_cell(x: np.ndarray, y: np.ndarray, _: float, traits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    body = _dome(_outline(x, y, 20.0, traits), 1.5)
    return 0.1 * body, THICK_CELL_RAD * body


def _red_cell(x: np.ndarray, y: np.ndarray, _: float, traits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Evans and Fung's biconcave disc, with a shallower dimple."""
    squared = np.minimum((x**2 + y**2) / (3.5 + 0.8 * float(traits[0])) ** 2, 1)
    thickness = np.sqrt(1 - squared) * (0.7 + 2.0 * squared - 1.12 * squared**2)
    return 0.15 * thickness, (1.2 + 0.4 * float(traits[1])) * thickness


def _bead(x: np.ndarray, y: np.ndarray, _: float, traits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    radius = 2.5 + 1.5 * float(traits[0])
    thickness = _dome((x**2 + y**2) / radius**2, 0.5)
    return np.zeros_like(thickness), 0.5 * radius * thickness


def _opaque_disc(
    x: np.ndarray, y: np.ndarray, pixel_um: float, _: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    covered = np.clip((6.0 - np.hypot(x, y)) / pixel_um + 0.5, 0, 1)
    return -np.log1p(-0.99 * covered), np.zeros_like(covered)
