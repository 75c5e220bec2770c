"""Autofocus."""

from collections.abc import Callable

import numpy as np

from dcod_core.errors import DcodError
from dcod_core.hologram import Hologram
from dcod_core.propagation import fft2


class NoFocusError(DcodError):
    """The hologram shows no plane in which a sample is sharp."""


class FocusCancelled(DcodError):
    """The caller gave up the search."""


def find_focus(
    hologram: Hologram,
    range_um: tuple[float, float] | None = None,
    *,
    cancelled: Callable[[], bool] = lambda: False,
) -> float:
    """The distance from sample to sensor."""
    optics, patch = hologram.optics, hologram.intensity[:512, :512]
    if cancelled():
        raise FocusCancelled("The search for the focus was stopped.")
    if patch.std() == 0:
        raise NoFocusError("No focus was found.")
    power = np.log(np.abs(fft2(patch - patch.mean())) + 1e-9)
    wavelength = optics.wavelength_um / optics.medium_index
    fy, fx = (np.fft.fftfreq(n, optics.pixel_um) for n in patch.shape)
    lag = 1 / wavelength - np.sqrt(np.maximum(wavelength**-2 - fy[:, None] ** 2 - fx**2, 0))
    bins = np.rint(lag / lag.max() * 2047).astype(int).ravel()
    count = np.bincount(bins)
    radial = np.bincount(bins, power.ravel()) / np.maximum(count, 1)
    ripple = (radial - np.convolve(np.pad(radial, 20, "edge"), np.ones(41) / 41, "valid")) * (count > 0)
    peak = 400 + np.abs(np.fft.rfft(ripple, 16384))[400:].argmax()
    found = float(peak / 16384 * 2047 / lag.max() / 2)
    return found if optics.source_distance_um is None else found / (1 + found / optics.source_distance_um)
