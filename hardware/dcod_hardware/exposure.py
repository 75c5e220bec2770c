"""Judges how well a frame is exposed, and finds an exposure that uses the sensor's range without clipping."""

import math
import threading

import numpy as np

from dcod_core.errors import DcodError
from dcod_core.frame import Frame
from dcod_core.raw import sites, thin
from dcod_hardware.protocols import Camera, Exposure, Levels

HISTOGRAM_BINS = 128
CLIPPED_SHARE = 0.001  # more than this is more than hot pixels
DARK_PEAK = 0.1

_FINE_BINS = 8 * HISTOGRAM_BINS
_PEAK_SHARE = 0.0005  # of pixels lie above the peak
_SAMPLES = 300_000
_GOOD_PEAK = (0.7, 0.92)
_TARGET_PEAK = 0.82
_LONGEST_MS = 500.0  # any longer and the fringes shake, so gain takes over
_ATTEMPTS = 10


class ExposureError(DcodError):
    """No exposure suits the light."""


def assess(frame: Frame) -> Levels:
    frame = thin(frame, math.ceil(math.sqrt(frame.counts.shape[0] * frame.counts.shape[1] / _SAMPLES)))
    counts = _brightest_colour(frame)
    white = _likely_white_level(counts) if frame.white_level is None else frame.white_level
    scale = np.float32(_FINE_BINS / max(white - frame.black_level, 1e-20))
    bins = np.nan_to_num((counts - np.float32(frame.black_level)) * scale, posinf=0).clip(0, _FINE_BINS - 1)
    histogram = np.bincount(bins.astype(np.intp), minlength=_FINE_BINS)
    median, peak = (
        np.searchsorted(histogram.cumsum(), np.array([0.5, 1 - _PEAK_SHARE]) * counts.size) + 0.5
    ) / _FINE_BINS
    clipped_share = float(histogram[-1] / counts.size)
    warning = None
    if clipped_share > CLIPPED_SHARE:
        warning = f"{clipped_share:.1%} of the pixels are clipped: shorten the exposure."
    elif peak < DARK_PEAK:
        warning = "The picture is too dark: check that the light is on, or lengthen the exposure."
    return Levels(
        histogram=tuple(histogram.reshape(HISTOGRAM_BINS, -1).sum(1).tolist()),
        median=float(median),
        peak=float(peak),
        clipped_share=clipped_share,
        warning=warning,
    )


def _likely_white_level(counts: np.ndarray) -> float:
    """A plain file does not say how deep its camera is."""
    brightest = float(counts.max(initial=0, where=np.isfinite(counts)))
    if counts.dtype.kind == "f":
        return 1.25 * brightest
    return next((2.0**bits - 1 for bits in (8, 10, 12, 14, 16) if brightest < 2**bits), 1.25 * brightest)


def _brightest_colour(frame: Frame) -> np.ndarray:
    """Under a laser that is the colour which makes the hologram, and the first to clip."""
    counts = frame.counts
    if frame.bayer:
        colours = [
            np.concatenate([counts[lattice].ravel() for lattice in sites(frame.bayer, colour)])
            for colour in ("R", "G", "B")
        ]
    else:
        colours = [counts[..., index].ravel() for index in range(3)] if counts.ndim == 3 else [counts.ravel()]
    return max(colours, key=lambda colour: float(colour.mean()))


def auto_expose(camera: Camera, cancelled: threading.Event | None = None) -> Exposure:
    """Sets and returns the exposure that puts the brightest fringes just under clipping, at the least gain.

    If it fails or is cancelled, the camera keeps the exposure that it had.
    """
    if camera.info.exposure_range_ms is None:
        raise ExposureError("The exposure of this camera cannot be set from here: use its own software.")
    original = kept = camera.exposure
    try:
        kept = _search(camera, cancelled) or original
    finally:
        camera.set_exposure(kept)
    return kept


def _search(camera: Camera, cancelled: threading.Event | None) -> Exposure | None:
    _set_dose(camera, camera.exposure.time_ms * max(camera.exposure.gain, 1))
    for _ in range(_ATTEMPTS):
        if cancelled and cancelled.is_set():
            return None
        tried, levels = camera.exposure, assess(camera.capture())
        if _GOOD_PEAK[0] <= levels.peak <= _GOOD_PEAK[1]:
            return tried
        factor = min(_TARGET_PEAK / levels.peak, 20)
        if levels.clipped_share > _PEAK_SHARE:  # how far over is hidden, so guess from how much clips
            factor = 0.1 if levels.clipped_share > 0.5 else 0.3 if levels.clipped_share > 0.02 else 0.6
        _set_dose(camera, tried.time_ms * max(tried.gain, 1) * factor)
        if camera.exposure == tried:
            break
    if levels.clipped_share > CLIPPED_SHARE:
        raise ExposureError("Even the shortest exposure clips: dim the light, or put a filter in the beam.")
    if levels.peak < DARK_PEAK or levels.median < DARK_PEAK / 5:
        raise ExposureError(
            "Too little light reaches the sensor: check that it is on and that nothing blocks it."
        )
    return tried


def _set_dose(camera: Camera, dose_ms: float) -> None:
    """A dose is time × gain."""
    least_gain = max(camera.info.gain_range[0], 1) if camera.info.gain_range else max(camera.exposure.gain, 1)
    camera.set_exposure(Exposure(min(dose_ms / least_gain, _LONGEST_MS), least_gain))
    if dose_ms > camera.exposure.time_ms * least_gain * 1.001:
        camera.set_exposure(Exposure(camera.exposure.time_ms, dose_ms / camera.exposure.time_ms))
