"""Dense phantoms with no clear background. Each is one seamless tile, repeated."""

from functools import lru_cache

import cv2
import numpy as np

from dcod_core.phantoms.sample import Sample, View
from dcod_core.propagation import fft2

_TILE_PX = 768
_TILE_PIXEL_UM = 1.0


def tissue(view: View) -> Sample:
    """A stained section: fibres, nuclei and a few open spaces."""
    density = _look_at(_tissue_tile(view.seed), view)
    return view.sample(np.exp(-0.45 * density), 1.1 * density)


def scene(view: View) -> Sample:
    """A picture with the statistics of a photograph, as phase over 1.8π and as half the amplitude."""
    picture = _look_at(_dead_leaves_tile(view.seed), view)
    return view.sample(1 - 0.5 * picture, 1.8 * np.pi * picture)


def _look_at(tile: np.ndarray, view: View) -> np.ndarray:
    step = view.pixel_um / _TILE_PIXEL_UM
    if step > 1.5:
        tile = _blur(tile, 0.35 * step)
    # OpenCV's own wrapping reaches only one tile beyond the edge.
    x, y = np.meshgrid(
        *((axis / _TILE_PIXEL_UM % _TILE_PX).astype(np.float32) for axis in (view.x_um, view.y_um))
    )
    return cv2.remap(tile, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP).clip(tile.min(), tile.max())


def _blur(tile: np.ndarray, sigma_px: float) -> np.ndarray:
    gain = np.exp(-2 * (np.pi * sigma_px * np.fft.fftfreq(_TILE_PX)) ** 2).astype(np.float32)
    return fft2(fft2(tile) * gain * gain[:, None], inverse=True).real.copy()


def _smooth_noise(rng: np.random.Generator, sigma_px: float) -> np.ndarray:
    noise = _blur(rng.standard_normal((_TILE_PX, _TILE_PX), np.float32), sigma_px)
    return np.asarray(noise / noise.std())


@lru_cache(maxsize=2)
def _tissue_tile(seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    solid = np.clip(3 * (_smooth_noise(rng, 14) + 1), 0, 1)
    fibres = np.exp(-((_smooth_noise(rng, 5) / 0.35) ** 2))
    nuclei = np.clip(4 * (_smooth_noise(rng, 2.5) - 1.4), 0, 1)
    grain = 0.07 * _smooth_noise(rng, 1.0)
    return np.asarray(solid * np.maximum(0.45 + 0.4 * fibres + 0.9 * nuclei + grain, 0))


@lru_cache(maxsize=2)
def _dead_leaves_tile(seed: int) -> np.ndarray:
    """Discs of every size that hide one another, with a little shading; from 0 to 1."""
    rng = np.random.default_rng(seed)
    count, smallest_px, largest_px = 6000, 6.0, 120.0
    radii = (smallest_px**-2 - rng.random(count) * (smallest_px**-2 - largest_px**-2)) ** -0.5
    tile = np.full((_TILE_PX, _TILE_PX), 0.5, np.float32)
    for radius, (x, y, grey) in zip(np.sort(radii)[::-1], rng.random((count, 3)), strict=True):
        if radius < 14 and rng.random() < 0.85:
            continue  # photographs have smooth stretches
        for left, top in np.ndindex(3, 3):
            centre = round((x + left - 1) * _TILE_PX), round((y + top - 1) * _TILE_PX)
            cv2.circle(tile, centre, round(radius), 0.2 + 0.6 * grey, cv2.FILLED)
    picture = _blur(tile, 1.0) + 0.08 * _smooth_noise(rng, 25) + 0.01 * _smooth_noise(rng, 2)
    return np.asarray((picture - picture.min()) / np.ptp(picture))
