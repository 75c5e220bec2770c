"""What a hologram says about itself before any fit: its contrast, its noise and its regularity."""

import math
from typing import NamedTuple, cast

import cv2
import numpy as np

from dcod_core.arrays import Image, Mask
from dcod_core.hologram import Hologram
from dcod_core.propagation import fft2

_PATCH_PX = 12
_LONGEST_PERIOD_PX = 14.0  # wider bars are fitted well as they are
_LINE_HEIGHT = 100  # above the spectrum round it
_LEAST_LINE_CONTRAST = 0.08  # fainter lines are more likely the fringes of a cover glass
_SECOND_DIFFERENCE = np.array([1, -2, 1], np.float32)


class Survey(NamedTuple):
    """All on the square root of the intensity, where shot noise is even."""

    contrast: float  # away from broad shadows
    whole_contrast: float
    peak: float  # the strongest fringes
    noise: float
    slope_squared: float  # the mean, per pixel
    is_periodic: bool = False  # strong fringes, mostly in sharp lines of the spectrum, as a grating's are


def survey(hologram: Hologram, lit: Mask | bool = True) -> Survey:
    amplitude = np.sqrt(hologram.intensity)
    slope_squared = sum(float(np.square(np.diff(amplitude, axis=axis)).mean()) for axis in (0, 1))
    intensity = _measured_sites(hologram)
    power, frequency_squared = _power_spectrum(intensity)
    finest_noise = math.sqrt(np.median(power[frequency_squared > 0.55**2]) / math.log(2))
    # Fringes can only add to either figure: sparse samples spare some patches, smooth ones some frequencies.
    noise = min(noise_in_quiet_patches(np.sqrt(intensity)), finest_noise)
    peak = np.percentile(cv2.absdiff(amplitude, cv2.blur(amplitude, (65, 65)))[::2, ::2], 99.9)
    is_periodic = _is_periodic(power, frequency_squared * (intensity.size / amplitude.size))
    contrasts = float(amplitude.std(where=lit)), float(amplitude.std())
    return Survey(*contrasts, float(peak), noise, slope_squared, is_periodic)


def pooled(image: Image, cell_px: int) -> Image:
    """The mean of each cell of about that size."""
    cells = [max(size // cell_px, 1) for size in image.shape[::-1]]
    return cast(Image, cv2.resize(image, cells, interpolation=cv2.INTER_AREA))


def _measured_sites(hologram: Hologram) -> Image:
    """Interpolation hides noise, so of a mosaic only one plane of real sites is looked at."""
    measured = hologram.measured
    if measured is None or measured.mean() > 0.6:
        return hologram.intensity
    planes = [np.s_[row::2, column::2] for row in (0, 1) for column in (0, 1)]
    return hologram.intensity[max(planes, key=lambda plane: measured[plane].mean())]


def noise_in_quiet_patches(amplitude: Image) -> float:
    """Immerkær's filter, whose gain on white noise is 6."""
    filtered = cv2.sepFilter2D(amplitude, -1, _SECOND_DIFFERENCE, _SECOND_DIFFERENCE)
    power = pooled(np.square(filtered / 6, dtype=np.float32), _PATCH_PX)
    return 1.1 * math.sqrt(np.percentile(power, 25))  # the lower quartile of pure noise is 0.9 of its mean


def _is_periodic(power: Image, frequency_squared: Image) -> bool:
    surroundings = np.exp(cv2.blur(np.log(power + np.float32(1e-20)), (25, 25)))
    lines = (power > _LINE_HEIGHT * surroundings) & (frequency_squared > _LONGEST_PERIOD_PX**-2)
    in_lines, in_fringes = power[lines].sum(), power[frequency_squared > 0.01**2].sum()
    return bool(in_lines > max(in_fringes / 2, _LEAST_LINE_CONTRAST**2 * power.size))


def _power_spectrum(intensity: Image) -> tuple[Image, Image]:
    """On the scale of the amplitude's variance, with each point's squared cycles a site."""
    rows, columns = intensity.shape
    window = np.sqrt(np.outer(np.hanning(rows), np.hanning(columns)), dtype=np.float32)
    power = np.abs(fft2((intensity - intensity.mean()) * window / 2)) ** 2 / np.square(window).sum()
    return power, (np.fft.fftfreq(rows)[:, None] ** 2 + np.fft.fftfreq(columns) ** 2).astype(np.float32)
