"""From a frame's counts to a hologram."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from dcod_core import raw
from dcod_core.arrays import Image, Mask
from dcod_core.defects import clipped_pixels, repair
from dcod_core.errors import InputError
from dcod_core.frame import Frame, Region
from dcod_core.hologram import Hologram, Provenance
from dcod_core.optics import Optics
from dcod_core.sensor_grid import Grid, Lattice, thinned, unlabelled_mosaic

MIN_SIDE_PX = 16
SETTINGS_TOLERANCE = 0.02  # cameras round exposure to a line time, and gain to a step

_MOST_LOST = 0.5  # the share of pixels that may be clipped, unlit or missing
_CLIPPING_WORTH_A_WARNING = 0.001
_UNLIT = 0.03  # of the background's mean; dividing by less would only magnify noise


def prepare(
    frame: Frame, optics: Optics, *, background: Frame | None = None, region: Region | None = None
) -> Hologram:
    """The light of the laser's colour above the black level, divided by the background's shape."""
    _check_layout(frame, "hologram")
    area = _checked_region(frame, region)
    grid, warnings = _grid_for(frame, optics)
    if background:
        _check_match(frame, background)
    grid = grid.within(area)
    light = _read(raw.crop(frame, area), grid, "hologram", warnings)
    if _is_constant(raw.crop(frame, area), grid):
        warnings.append("The hologram is blank: every pixel has the same value, so it shows no sample.")
    # Published data sets store "no background" as a constant one.
    if background and not _is_constant(background, grid):
        warnings += _settings_warnings(frame, background)
        _divide(light, _read(raw.crop(background, area), grid, "background", warnings))
    intensity, measured = _assemble(light, grid, area)
    return Hologram(
        intensity=intensity,
        optics=optics,
        measured=None if measured.all() else measured,
        provenance=Provenance(
            capture=frame.origin, background=background.origin if background else None, region=region
        ),
        warnings=tuple(warnings),
    )


class _Light(NamedTuple):
    """The sites of one colour: an image and its masks for each lattice."""

    values: list[Image]  # with a mean of 1
    clipped: list[Mask | None]
    missing: list[Mask | None]


def _check_layout(frame: Frame, name: str) -> None:
    counts = frame.counts
    if counts.dtype.kind not in "buif":
        raise InputError(f"The {name} must hold real intensities, not values of type {counts.dtype}.")
    if not (counts.ndim == 2 or (counts.ndim == 3 and counts.shape[2] in (3, 4) and not frame.bayer)):
        raise InputError(f"The {name} must be one grey or RGB image, not an array of shape {counts.shape}.")


def _checked_region(frame: Frame, region: Region | None) -> Region:
    rows, columns = frame.counts.shape[:2]
    area = region or Region(0, 0, columns, rows)
    if min(area.width, area.height) < MIN_SIDE_PX:
        raise InputError(
            f"The {'region' if region else 'hologram'} is too small: it has {area.width}×{area.height} "
            f"pixels, and fringes need at least {MIN_SIDE_PX}×{MIN_SIDE_PX}."
        )
    if min(area.x, area.y) < 0 or area.x + area.width > columns or area.y + area.height > rows:
        raise InputError(
            f"The region {area.x},{area.y},{area.width},{area.height} (x, y, width, height) "
            f"reaches outside the hologram's {columns}×{rows} pixels."
        )
    return area


def _check_match(frame: Frame, background: Frame) -> None:
    _check_layout(background, "background")
    own, other = ("{1}×{0}".format(*image.counts.shape) for image in (frame, background))
    if own != other:
        raise InputError(
            f"The background's size is {other} pixels but the hologram's is {own}: "
            "use a background from the same camera mode, or none."
        )
    if frame.bayer != background.bayer:
        raise InputError(
            f"The background's Bayer order is {background.bayer or 'none'} but the hologram's is "
            f"{frame.bayer or 'none'}: use a background from the same camera with the same flips, or none."
        )


def _settings_warnings(frame: Frame, background: Frame) -> list[str]:
    settings = (
        ("exposure", frame.exposure_ms, background.exposure_ms, " ms"),
        ("gain", frame.gain, background.gain, ""),
        ("pixel size", frame.pixel_um, background.pixel_um, " µm"),
        ("black level", frame.black_level, background.black_level, ""),
    )
    differences = [
        f"{name} {other:g}{unit}, not {own:g}{unit}"
        for name, own, other, unit in settings
        if own is not None and other is not None and not math.isclose(own, other, rel_tol=SETTINGS_TOLERANCE)
    ]
    advice = "take a new one if the picture is uneven"
    message = f"The background was taken with other camera settings ({'; '.join(differences)}): {advice}."
    return [message] if differences else []


def _grid_for(frame: Frame, optics: Optics) -> tuple[Grid, list[str]]:
    grid = Grid(raw.colour_for(optics.wavelength_um), frame.bayer)
    if frame.counts.ndim == 2 and not frame.bayer:
        if mosaic := unlabelled_mosaic(frame.counts):
            return mosaic, [
                "The hologram is a Bayer mosaic of unknown order, so its brightest colour was used."
            ]
        return grid, []
    brightness = {}
    for other in (Grid(colour, frame.bayer) for colour in ("R", "G", "B")):
        sampled = thinned(other.plane(frame)[other.lattices[0]])
        brightness[other.colour] = float(np.median(sampled)) - frame.black_level
    brightest = max(brightness, key=lambda colour: brightness[colour])
    if brightness[grid.colour] < brightness[brightest] / 3:
        names = {"R": "red", "G": "green", "B": "blue"}
        return grid, [
            f"Light of {optics.wavelength_um * 1000:g} nm is {names[grid.colour]}, but the hologram is "
            f"mostly {names[brightest]}: check the wavelength{' and the Bayer order' if frame.bayer else ''}."
        ]
    return grid, []


def _is_constant(frame: Frame, grid: Grid) -> bool:
    plane = grid.plane(frame)
    first = plane[0, 0]
    return bool((thinned(plane) == first).all() and (plane == first).all())


def _read(frame: Frame, grid: Grid, name: str, warnings: list[str]) -> _Light:
    values, clipped, missing = [], [], []
    for lattice in grid.lattices:
        counts, unknown = _counts(frame, grid, lattice)
        values.append(counts)
        missing.append(unknown)
        clipped.append(clipped_pixels(counts, frame.white_level))
    clipped_share, missing_share = _share(clipped), _share(missing)
    if missing_share > _MOST_LOST:
        raise InputError(
            f"{_percent(missing_share)} of the {name}'s pixels are not numbers (NaN or infinite)."
        )
    if missing_share:
        warnings.append(
            f"{_percent(missing_share)} of the {name}'s pixels are NaN or infinite, and were left out."
        )
    if clipped_share > _MOST_LOST:
        raise InputError(
            f"The {name} is saturated: {_percent(clipped_share)} of its pixels are clipped. "
            "Shorten the exposure or dim the light."
        )
    if clipped_share >= _CLIPPING_WORTH_A_WARNING:
        warnings.append(
            f"{_percent(clipped_share)} of the {name}'s pixels are clipped: shorten the exposure."
        )

    for image, unknown in zip(values, missing, strict=True):
        image -= np.float32(frame.black_level)
        if unknown is not None:
            image[unknown] = image[~unknown].mean(dtype=float) if not unknown.all() else 0
    level = _mean(values)
    if level <= 0 or np.mean(thinned(values[0]) < 0) > 0.3:
        raise InputError(
            f"The {name} is blank: it holds no light above the black level. "
            "Check that the light is on, or lengthen the exposure."
        )
    for image in values:
        image /= np.float32(level)
    return _Light(values, clipped, missing)


def _counts(frame: Frame, grid: Grid, lattice: Lattice) -> tuple[Image, Mask | None]:
    """A lattice's counts, with NaN for all that is not finite, and where that is."""
    stored = grid.plane(frame)[lattice]
    with np.errstate(over="ignore"):
        counts = stored.astype(np.float32, order="C")
    if stored.dtype.kind != "f" or (finite := np.isfinite(counts)).all():
        return counts, None
    counts[~finite] = np.nan
    return counts, ~finite


def _divide(light: _Light, empty: _Light) -> None:
    unlit = [image < _UNLIT for image in empty.values]
    if (share := _share(unlit)) > _MOST_LOST:
        raise InputError(
            f"The background is dark in {_percent(share)} of its pixels: take it with the light on."
        )
    for index, (image, divisor) in enumerate(zip(light.values, empty.values, strict=True)):
        image /= np.maximum(divisor, _UNLIT, out=divisor)
        light.clipped[index] = _either(light.clipped[index], empty.clipped[index])
        lost = _either(light.missing[index], empty.missing[index])
        light.missing[index] = _either(lost, unlit[index] if unlit[index].any() else None)


def _assemble(light: _Light, grid: Grid, area: Region) -> tuple[Image, Mask]:
    shape = area.height, area.width
    plane, measured = np.zeros(shape, np.float32), grid.mask(shape)
    for image, missing in zip(light.values, light.missing, strict=True):
        if missing is not None:
            image[missing] = cv2.mean(image, (~missing).view(np.uint8))[0]
            image[missing] = cv2.medianBlur(image, 3)[missing]
    level = np.float32(_mean(light.values))
    if not level > 0:
        raise InputError("The hologram is dark wherever the background is lit: use another background.")
    for lattice, image, *lost in zip(grid.lattices, light.values, light.clipped, light.missing, strict=True):
        np.divide(image, level, out=plane[lattice])
        if (unmeasured := _either(*lost)) is not None:
            measured[lattice] = ~unmeasured
    repair(plane, measured, grid)
    intensity = grid.interpolated(plane)
    cv2.threshold(intensity, 0, 0, cv2.THRESH_TOZERO, dst=intensity)
    if not (level := np.float32(_mean([intensity]))) > 0:
        raise InputError("The hologram is blank apart from hot pixels: check that the light is on.")
    intensity /= level
    return intensity, measured


def _either(one: Mask | None, other: Mask | None) -> Mask | None:
    return other if one is None else one if other is None else one | other


def _mean(images: list[Image]) -> float:
    return sum(cv2.mean(image)[0] for image in images) / len(images)


def _share(masks: list[Mask | None] | list[Mask]) -> float:
    return sum(np.count_nonzero(mask) / mask.size for mask in masks if mask is not None) / len(masks)


def _percent(share: float) -> str:
    digits = np.format_float_positional(100 * share, precision=2, fractional=False, trim="-")
    return f"{digits} %"
