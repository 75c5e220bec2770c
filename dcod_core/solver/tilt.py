"""Following a slide that is not parallel to the sensor."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from dcod_core.arrays import Field, Shape
from dcod_core.focus import NoFocusError, find_focus
from dcod_core.frame import Region
from dcod_core.hologram import Hologram
from dcod_core.propagation import Refocuser

_PATCH_PX = 384
_MOST_PATCHES_A_SIDE = 3
_SEARCH_SHARE = 0.35  # of the stated distance, either way


class Tilt(NamedTuple):
    """How much further the sample is than the stated distance, over the frame."""

    at_origin_um: float = 0.0
    per_column_um: float = 0.0
    per_row_um: float = 0.0

    def at_centre_um(self, region: Region) -> float:
        x, y = region.centre
        return self.at_origin_um + self.per_column_um * x + self.per_row_um * y

    def half_range_um(self, width: float, height: float) -> float:
        return (abs(self.per_column_um) * width + abs(self.per_row_um) * height) / 2

    def side_px_within(self, depth_um: float) -> float:
        """The largest square whose corners are no further than this from the plane through its centre."""
        return depth_um / max(self.half_range_um(1, 1), 1e-12)


class PatchFocus(NamedTuple):
    x: float
    y: float
    further_um: float


def patches_for_tilt(shape: Shape) -> list[Region]:
    """None in a frame too small to hold the three that a plane needs."""
    patches = [Region(x, y, width, height) for (y, height), (x, width) in product(*map(_spans, shape))]
    return patches if len(patches) >= 3 else []


def focus_of(patch: Region, hologram: Hologram) -> list[PatchFocus]:
    """One, or none if the patch has no focus near the stated distance."""
    stated_um = hologram.optics.known_distance_um
    range_um = stated_um * (1 - _SEARCH_SHARE), stated_um * (1 + _SEARCH_SHARE)
    try:
        return [PatchFocus(*patch.centre, find_focus(hologram.cropped(patch), range_um) - stated_um)]
    except NoFocusError:
        return []


def tilt_through(foci: Sequence[PatchFocus], hologram: Hologram) -> Tilt:
    """The plane through the foci, if most agree on one and it leaves the depth of focus."""
    rows, columns = hologram.intensity.shape
    stated_um = hologram.optics.known_distance_um
    depth_um = hologram.optics.depth_of_focus_um
    tilt = _plane_through(
        np.array([(1, *focus) for focus in foci]), tolerance_um=max(depth_um / 2, 0.01 * stated_um)
    )
    half_range_um = tilt.half_range_um(columns, rows)
    if half_range_um < depth_um / 2:
        return Tilt()
    # The operator's distance stands: it must be that of some part of the frame.
    centre_um = tilt.at_centre_um(Region(0, 0, columns, rows))
    excess_um = centre_um - min(max(centre_um, -half_range_um), half_range_um)
    return tilt._replace(at_origin_um=tilt.at_origin_um - excess_um)


def laid_on_slide(field: Field, hologram: Hologram, tilt: Tilt) -> Field:
    """From the plane through a tile's centre to the tilted slide, by interpolating between three planes."""
    rows, columns = field.shape
    half_range_um = tilt.half_range_um(columns, rows)
    if not half_range_um:
        return field
    wave, distance_um = hologram.optics.plane_wave, hologram.optics.known_distance_um
    step_um = min(0.8 * half_range_um, distance_um / 2)
    further_um = hologram.optics.refocused(distance_um + step_um).plane_wave
    # Under a point source the scale changes with the distance, so the step is measured in pixels.
    depth_px = further_um.wavelength_um * further_um.distance_um / further_um.pixel_um**2
    travel_um = depth_px * wave.pixel_um**2 / wave.wavelength_um - wave.distance_um
    refocuser = Refocuser(field)
    nearer, further = (refocuser.at(wave._replace(distance_um=sign * travel_um)) for sign in (1, -1))
    y, x = np.ogrid[:rows, :columns]
    steps = ((tilt.per_column_um * (x - columns / 2) + tilt.per_row_um * (y - rows / 2)) / step_um).astype(
        np.float32
    )
    laid: Field = field + steps * (further - nearer) / 2 + steps**2 * ((further + nearer) / 2 - field)
    return laid


def _spans(size: int) -> list[tuple[int, int]]:
    count = min(max(size // _PATCH_PX, 1), _MOST_PATCHES_A_SIDE)
    side = min(_PATCH_PX, size)
    return [(round((index + 0.5) * size / count - side / 2), side) for index in range(count)]


def _plane_through(points: np.ndarray, tolerance_um: float) -> Tilt:
    """Each row is 1, x, y and a height. A patch may have focused on dust, so the best-agreed plane wins."""
    if len(points) < 3:
        return Tilt()
    # With the origin in the middle, patches in one row leave the slope across it at zero.
    middle = points[:, 1:3].mean(axis=0)
    places, heights_um = points[:, :3] - (0, *middle), points[:, 3]

    def plane(chosen: list[int] | np.ndarray) -> np.ndarray:
        return np.asarray(np.linalg.lstsq(places[chosen], heights_um[chosen], rcond=None)[0])

    trials = (plane(list(trio)) for trio in combinations(range(len(points)), 3))
    agreeing = max((np.abs(places @ trial - heights_um) < tolerance_um for trial in trials), key=np.sum)
    if agreeing.sum() <= max(np.linalg.matrix_rank(places[agreeing]), len(points) / 2):
        return Tilt()
    height_um, *slopes = plane(agreeing)
    return Tilt(float(height_um - middle @ slopes), *map(float, slopes))
