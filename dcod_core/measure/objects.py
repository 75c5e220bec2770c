"""The table of a result's objects."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from dcod_core.errors import InputError
from dcod_core.frame import Region
from dcod_core.reconstruction import Reconstruction

REFRACTION_INCREMENT_UM3_PG = 0.19  # of protein, and nearly of a whole cell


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
    labels: NDArray[np.int32]  # 0 is background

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
    if not 0.01 <= refraction_increment_um3_pg <= 2:
        raise InputError("The refraction increment is impossible.")
    mask = (result.phase_rad > (threshold_rad or 0.3)).astype(np.uint8)
    _, labels, stats, centres = cv2.connectedComponentsWithStats(cv2.morphologyEx(mask, cv2.MORPH_OPEN, None))
    rows, p = [], result.pixel_um
    for n in range(1, len(stats)):
        box = Region(*stats[n, :4].tolist())
        inside = labels[box.slices] == n
        area, phase = int(stats[n, 4]) * p**2, float(result.phase_rad[box.slices][inside].mean())
        volume = phase * area * result.optics.wavelength_um / (2 * math.pi)
        rows.append(
            MeasuredObject(
                n,
                *(centres[n] * p).tolist(),
                area,
                2 * math.sqrt(area / math.pi),
                phase,
                1.0,
                volume,
                volume / refraction_increment_um3_pg,
                False,
                box,
            )
        )
    return Objects(tuple(rows), labels)
