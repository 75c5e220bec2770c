"""The table of a result's objects."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from dcod_core.arrays import Image
from dcod_core.errors import InputError
from dcod_core.frame import Region
from dcod_core.measure.baseline import LEAST_PHASE_RAD, find_baseline
from dcod_core.measure.segment import Labels, segment
from dcod_core.reconstruction import Reconstruction

REFRACTION_INCREMENT_UM3_PG = 0.19  # of protein, and nearly of a whole cell

_LEAST_ABSORBANCE = 0.2  # of amplitude; clear background wavers by less
_SPECK_SHARE = 0.25  # of the typical diameter
_FAINT_SHARE = 0.25  # of the typical height
_NEVER_FAINT_RAD = 0.4


class MeasuredObject(NamedTuple):
    number: int  # from 1; its value in the label image
    x_um: float  # the centroid, from the centre of the top left pixel
    y_um: float
    area_um2: float
    diameter_um: float  # of a circle of that area
    mean_phase_rad: float
    mean_amplitude: float
    optical_volume_um3: float  # the optical path difference, summed over the area
    dry_mass_pg: float
    at_edge: bool  # cut by the frame, so its figures are too small
    box: Region


@dataclass(frozen=True, eq=False)
class Objects:
    rows: tuple[MeasuredObject, ...]
    labels: Labels  # 0 is background

    @property
    def count(self) -> int:
        return len(self.rows)

    @property
    def dry_mass_pg(self) -> float:
        return math.fsum(row.dry_mass_pg for row in self.rows)

    def outline_px(self, row: MeasuredObject) -> NDArray[np.int32]:
        """The x and y of the object's border pixels, in order, and back to the first."""
        mask = (self.labels[row.box.slices] == row.number).astype(np.uint8)
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=row.box[:2])
        points = max(contours, key=len).reshape(-1, 2)
        return np.vstack([points, points[:1]]).astype(np.int32)


def measure_objects(
    result: Reconstruction,
    *,
    refraction_increment_um3_pg: float = REFRACTION_INCREMENT_UM3_PG,
    threshold_rad: float | None = None,
    min_diameter_um: float | None = None,
    split_touching: bool = True,
) -> Objects:
    """Finds what delays or absorbs the light, and measures it above the background round it.

    With no `threshold_rad`, outlines follow the noise and each object's height, and faint smudges are left
    out. With no `min_diameter_um`, so are specks far smaller than the typical object.
    """
    _check(refraction_increment_um3_pg, threshold_rad, min_diameter_um)
    if not (np.isfinite(result.phase_rad).all() and np.isfinite(result.amplitude).all()):
        raise InputError("The result holds values that are not numbers, so it cannot be measured.")
    absorbance = -np.log(np.maximum(result.amplitude, np.float32(0.05))) - np.float32(_LEAST_ABSORBANCE)
    baseline = find_baseline(result.phase_rad, absorbance)
    phase_rad = result.phase_rad - baseline.phase_rad
    signal = np.asarray(cv2.GaussianBlur(np.maximum(phase_rad, absorbance), (3, 3), 0.5), np.float32)
    floor = threshold_rad or max(LEAST_PHASE_RAD, 3 * baseline.noise_rad)
    labels = segment(
        signal, floor, baseline.radius_px, follow_height=threshold_rad is None, split_touching=split_touching
    )

    inside = labels > 0
    own = labels[inside]
    area_px = np.bincount(own, minlength=1)

    def means(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(own, values, len(area_px)) / np.maximum(area_px, 1))

    pixel_um = result.pixel_um
    diameter_um, height = 2 * np.sqrt(area_px / np.pi) * pixel_um, means(signal[inside])
    if min_diameter_um is None:
        wanted = diameter_um >= max(_SPECK_SHARE * _typical(diameter_um, area_px * height), 2.5 * pixel_um)
    else:
        wanted = (diameter_um >= min_diameter_um) & (area_px > 0)
    if threshold_rad is None:
        faint = min(_FAINT_SHARE * _typical(height, area_px * height), _NEVER_FAINT_RAD)
        wanted &= height >= max(faint, 1.5 * floor)

    y_px, x_px = map(means, np.nonzero(inside))
    area_um2 = area_px * pixel_um**2
    spilt = _spilt(
        labels, phase_rad, len(area_px), reach_px=min(max(round(0.6 * baseline.radius_px - 1), 1), 32)
    )
    mean_phase_rad = means(phase_rad[inside]) + spilt / np.maximum(area_px, 1)
    volume_um3 = area_um2 * mean_phase_rad * result.optics.wavelength_um / (2 * math.pi)
    columns = [x_px * pixel_um, y_px * pixel_um, area_um2, diameter_um, mean_phase_rad]
    columns += [means(result.amplitude[inside]), volume_um3, volume_um3 / refraction_increment_um3_pg]
    kept = np.flatnonzero(wanted)[np.lexsort((x_px[wanted], y_px[wanted]))]
    numbers = np.zeros(len(area_px), np.int32)
    numbers[kept] = 1 + np.arange(len(kept))
    return _tabulated(numbers[labels], np.column_stack(columns)[kept].tolist())


def _spilt(labels: Labels, phase_rad: Image, count: int, reach_px: int) -> np.ndarray:
    """Each object's sum of phase just outside it, where blur has moved some and a soft edge tails off."""
    grown = cv2.dilate(labels.astype(np.float32), np.ones((2 * reach_px + 1,) * 2, np.uint8))
    ring = (grown > 0) & (labels == 0)
    return np.bincount(grown[ring].astype(np.intp), phase_rad[ring], count)


def _tabulated(labels: Labels, figures: list[list[float]]) -> Objects:
    from scipy.ndimage import find_objects

    rows = []
    for number, (down, across) in enumerate(find_objects(labels), 1):
        at_edge = 0 in (down.start, across.start) or down.stop == len(labels) or across.stop == len(labels[0])
        box = Region(across.start, down.start, across.stop - across.start, down.stop - down.start)
        rows.append(MeasuredObject._make([number, *figures[number - 1], at_edge, box]))
    return Objects(tuple(rows), labels)


def _typical(values: np.ndarray, weights: np.ndarray) -> float:
    """The weighted median."""
    order = np.argsort(values)
    reached = np.cumsum(np.maximum(weights[order], 0))
    return float(values[order[np.searchsorted(reached, reached[-1] / 2)]])


def _check(increment_um3_pg: float, threshold_rad: float | None, min_diameter_um: float | None) -> None:
    if not 0.01 <= increment_um3_pg <= 2:
        raise InputError(
            f"A refraction increment of {increment_um3_pg:g} µm³/pg is impossible: "
            f"cells have about {REFRACTION_INCREMENT_UM3_PG}."
        )
    if threshold_rad is not None and not 0 < threshold_rad < math.inf:
        raise InputError(f"The threshold must be above 0 rad, not {threshold_rad:g}.")
    if min_diameter_um is not None and not 0 <= min_diameter_um < math.inf:
        raise InputError(f"The smallest diameter must be 0 µm or more, not {min_diameter_um:g}.")
