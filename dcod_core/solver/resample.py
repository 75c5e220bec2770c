"""Fitting on coarser pixels, where the sensor's are finer than any detail that the light can carry."""

import math
from dataclasses import replace
from typing import TypeVar

import cv2
import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from dcod_core.arrays import Field, Shape
from dcod_core.hologram import Hologram
from dcod_core.illumination import resize_field
from dcod_core.optics import PIXEL_RANGE_UM

Value = TypeVar("Value", np.float32, np.complex64)

_HEADROOM = 2  # intensity holds fringes twice as fine as the field
_FEWEST_PX = 64


def useful_binning(hologram: Hologram) -> int:
    """The steepest light that matters crosses the whole frame, and no fringe is finer than its own."""
    wave, shape = hologram.optics.plane_wave, hologram.intensity.shape
    sine = math.sin(math.atan2(max(shape) * wave.pixel_um, wave.distance_um))
    finest_px = wave.wavelength_um / (2 * sine * wave.pixel_um)
    most = min(min(shape) / _FEWEST_PX, PIXEL_RANGE_UM[1] / hologram.optics.pixel_um)
    return max(int(min(finest_px / _HEADROOM, most)), 1)


def coarser_hologram(hologram: Hologram, binning: int) -> Hologram:
    if binning == 1:
        return hologram
    intensity, measured = coarser(hologram.intensity, binning).clip(0), None
    if hologram.measured is not None:
        share = cv2.resize(
            hologram.measured.astype(np.float32), intensity.shape[::-1], interpolation=cv2.INTER_AREA
        )
        measured = share > 0.1  # a quarter of a mosaic's sites are red
    optics = structs.replace(hologram.optics, pixel_um=hologram.optics.pixel_um * binning)
    return replace(hologram, intensity=intensity, measured=measured, optics=optics)


def coarser(image: NDArray[Value], binning: int) -> NDArray[Value]:
    """Through the cosine transform, which neither blurs nor aliases, and keeps pixel centres in place."""
    if binning == 1:
        return image
    from scipy.fft import dctn, idctn

    whole = np.pad(image, [(0, -size % binning) for size in image.shape], mode="symmetric")
    shape = [size // binning for size in whole.shape]
    resampled: NDArray[Value] = idctn(dctn(whole, norm="forward"), s=shape, norm="forward")
    return resampled


def finer(field: Field, binning: int, shape: Shape) -> Field:
    """Cubic, since the prior has drawn edges at which an ideal interpolation would ring."""
    if binning == 1:
        return field
    enlarged = resize_field(field, (field.shape[0] * binning, field.shape[1] * binning), cv2.INTER_CUBIC)
    return enlarged[: shape[0], : shape[1]]
