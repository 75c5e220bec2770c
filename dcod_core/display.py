"""Colour maps and default levels, shared by the window and the exported figures."""

import math
from functools import cache
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

Quantity = Literal["hologram", "amplitude", "phase", "residual"]
Levels = tuple[float, float]
Rgb = NDArray[np.uint8]

LABELS: dict[Quantity, str] = {
    "hologram": "Intensity (mean = 1)",
    "amplitude": "Amplitude (background = 1)",
    "phase": "Phase (rad)",
    "residual": "Measured − predicted intensity",
}

# Levels never close in further, so that an empty field looks empty and not like a storm of noise.
_LEAST_LEVELS: dict[Quantity, Levels] = {"amplitude": (0.7, 1.1), "phase": (-0.1, 0.5)}
_SAMPLED_PIXELS = 100_000


@cache
def colour_table(quantity: Quantity) -> Rgb:
    """256 RGB colours whose lightness rises evenly: viridis for phase, grey for the rest."""
    ramp = np.arange(256, dtype=np.uint8)[:, None]
    if quantity == "phase":
        return np.ascontiguousarray(cv2.applyColorMap(ramp, cv2.COLORMAP_VIRIDIS)[:, 0, ::-1], np.uint8)
    return ramp.repeat(3, axis=1)


def default_levels(image: np.ndarray, quantity: Quantity) -> Levels:
    """The range of all but the most extreme finite values. It is never empty."""
    step = math.isqrt(image.size // _SAMPLED_PIXELS) | 1  # odd, so that it meets every colour of a mosaic
    values = image[::step, ::step]
    values = values[np.isfinite(values)]
    # Cells focus the light into spots that would leave the rest of a hologram nearly black.
    percentiles = (0.5, 99.3) if quantity == "hologram" else (0.05, 99.95)
    low, high = np.percentile(values, percentiles).tolist() if values.size else (0.0, 1.0)
    if low == high:
        low, high = float(values.min()), float(values.max())
    if quantity in _LEAST_LEVELS:
        return min(low, _LEAST_LEVELS[quantity][0]), max(high, _LEAST_LEVELS[quantity][1])
    if quantity == "residual":
        high = max(-low, high)
        low = -high
    return (low, high) if low < high else (low - 0.5, high + 0.5)


def colourise(image: np.ndarray, quantity: Quantity, levels: Levels | None = None) -> Rgb:
    low, high = levels or default_levels(image, quantity)
    scaled = (image - np.float32(low)) * np.float32(255 / ((high - low) or 1)) + np.float32(0.5)
    # Unlike clip, fmax turns NaN into the lowest colour.
    indices = np.fmin(np.fmax(scaled, 0, out=scaled), 255, out=scaled).astype(np.uint8)
    return np.asarray(cv2.applyColorMap(indices, colour_table(quantity)[:, None]), np.uint8)


def scale_bar_um(at_most_um: float) -> float:
    """The longest length of 1, 2 or 5 times a power of ten that fits."""
    power = 10.0 ** math.floor(math.log10(at_most_um))
    return max((step * power for step in (2, 5) if step * power <= at_most_um), default=power)


def length_label(length_um: float) -> str:
    if length_um >= 1000:
        return f"{length_um / 1000:g} mm"
    return f"{length_um:g} µm" if length_um >= 1 else f"{length_um * 1000:g} nm"
