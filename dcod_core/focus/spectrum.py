"""A patch's whitened spectrum, and the two signs of focus that are read from it.

Distances here are depths: λz/p², the square of the first Fresnel zone's radius in pixels. At a depth d,
frequency f (cycles a pixel) lies on ring number d·f² of the spectrum. `sines` is λ/p, the sine of the
angle at which light of one cycle a pixel leaves. Both refer to the equivalent plane wave.
"""

import math

import cv2
import numpy as np

from dcod_core.arrays import Field, Image, Shape
from dcod_core.propagation import fft2, fft_size

_BINS_PER_STEP = 8  # radii are resolved this much more finely than the transform's own step
_DITHER = 1e-3  # below any sensor's noise; with none, whitening would make a pattern of rounding errors
_WHITENING_WIDTH = 0.2  # in log frequency: wider than a ring, narrower than the sample's own fall-off
_MOST_AMPLITUDE = 3.0  # of a whitened value, so that a grating or a stray fringe cannot outvote the rest
_GEOMETRIC_MEAN = 0.56  # of exponentially distributed power, relative to its mean

_BAND_OCTAVES = 0.7  # half the width of a band in which rings are sought
_RIPPLE_VARIANCE = 0.72  # of the compressed power of noise, with its mirror image and the taper allowed for

_FIRST_RING = 0.5
_NEIGHBOURHOOD = 0.4  # in radii of the first Fresnel zone


class Spectrum:
    def __init__(self, intensity: Image) -> None:
        self.shape: Shape = intensity.shape
        self.side = min(self.shape)
        fringes = np.sqrt(intensity)
        fringes += _DITHER * np.random.default_rng(0).standard_normal(self.shape, np.float32)
        fringes -= cv2.blur(fringes, (self.side // 4,) * 2)
        values = fft2(fringes * _taper(self.shape[0])[:, None] * _taper(self.shape[1]))
        bins_per_cycle = _BINS_PER_STEP * max(self.shape)
        radius = np.hypot(np.fft.fftfreq(self.shape[0])[:, None], np.fft.fftfreq(self.shape[1]))
        self._bins = np.rint(radius * bins_per_cycle).astype(np.intp)
        self._counts = np.bincount(self._bins.ravel())
        self._frequencies = np.arange(len(self._counts)) / bins_per_cycle

        power = np.abs(values) ** 2 + np.float32(1e-12)
        envelope = self._envelope(power)
        noise = envelope[self._frequencies <= 0.5].min()
        self._trust = np.sqrt(envelope / (envelope + 2 * noise))
        scale = envelope.astype(np.float32)[self._bins]
        power /= scale
        self._ripple = self._sum_by_radius(np.log(power + np.float32(_GEOMETRIC_MEAN)))
        self._whitened: Field = values / np.sqrt(scale * (1 + power / np.float32(_MOST_AMPLITUDE**2)))
        self._cropped: tuple[Field, np.ndarray] = self._whitened, self._bins

    def _sum_by_radius(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._bins.ravel(), values.ravel())

    def _envelope(self, power: np.ndarray) -> np.ndarray:
        """The mean power at each radius, smoothed so that the rings do not show in it."""
        radii = np.arange(len(self._counts)) + 2 * _BINS_PER_STEP
        knots = np.linspace(math.log(radii[0]), math.log(radii[-1]), 60)
        weights = np.exp(-0.5 * ((knots[:, None] - np.log(radii)) / _WHITENING_WIDTH) ** 2) / radii**2
        mean_log = weights @ self._sum_by_radius(np.log(power)) / (weights @ self._counts)
        return np.asarray(np.exp(np.interp(np.log(radii), knots, mean_log)) / _GEOMETRIC_MEAN)

    def ring_evidence(self, depths: np.ndarray, sines: np.ndarray, finest: float) -> np.ndarray:
        """How plainly the power ripples as each depth predicts, up to the frequency `finest`.

        The image and its twin interfere in rings, like an electron microscope's Thon rings. Their spacing
        gives the distance whatever the sample is made of. Each band of frequencies has its own say, since
        a sample's phase shifts the rings differently in each, and none can shout the others down.
        """
        used = (self._counts > 0) & (self._frequencies > 0) & (self._frequencies < finest)
        frequencies, counts = self._frequencies[used], self._counts[used]
        ripple = self._ripple[used] / counts
        centres = finest * 2 ** (-_BAND_OCTAVES * (0.5 + np.arange(40) / 2.5))
        centres = centres[centres * self.side >= 6]
        bands = np.array([_band(frequencies, ripple, counts, centre) for centre in centres], np.float32)
        angle = _lag_rad(frequencies, depths[:, None], sines[:, None]).astype(np.float32) * 2
        strength = (np.cos(angle) @ bands.T) ** 2 + (np.sin(angle) @ bands.T) ** 2

        sine = np.minimum(centres * sines[:, None], 1)
        twin_offset = depths[:, None] * centres / np.sqrt(1.001 - sine**2)
        strength *= np.clip(4 * (1 - twin_offset / self.side), 0, 1)
        rings = depths[:, None] * centres**2 * (4**_BAND_OCTAVES - 4**-_BAND_OCTAVES)
        return np.asarray(_BAND_OCTAVES * (np.log1p(strength / 3) * np.minimum(rings / 8, 1)).sum(axis=1))

    def coherence(self, depth: float, sines: float, last_ring: float, band_depth: float) -> float:
        """From 0 to 1: how nearly the detail at this depth has one phase in each neighbourhood.

        An edge in focus does, be it dark, clear or both; a blurred one runs through every phase. The
        detail is that between two rings of `band_depth`.
        """
        highest = highest_frequency(band_depth, sines, last_ring)
        lowest = min(math.sqrt(_FIRST_RING / band_depth), 0.6 * highest)
        values, bins = self._crop(highest)
        frequencies = self._frequencies[: np.searchsorted(self._frequencies, highest) + 1]
        across = np.log(np.clip(frequencies / lowest, 1, highest / lowest)) / math.log(highest / lowest)
        gain = np.abs(np.sin(np.pi * across)) ** 0.7 * self._trust[: len(frequencies)]
        factors = (gain * np.exp(1j * _lag_rad(frequencies, depth, sines))).astype(np.complex64)
        detail = fft2(factors.take(bins, mode="clip") * values, inverse=True)

        sigma = _NEIGHBOURHOOD * math.sqrt(band_depth) * len(detail) / self.shape[0]
        energy = _local_mean(np.abs(detail) ** 2, sigma)
        detail *= detail
        aligned = _local_mean(detail.view(np.float32).reshape(*detail.shape, 2), sigma)
        return float(((aligned[..., 0] ** 2 + aligned[..., 1] ** 2) / (energy + 1e-20)).sum() / energy.sum())

    def _crop(self, highest: float) -> tuple[Field, np.ndarray]:
        """The smallest spectrum that holds these frequencies, and its radial bins."""
        shape = tuple(min(size, fft_size(math.ceil(2.1 * highest * size))) for size in self.shape)
        if self._cropped[0].shape != shape:
            kept = np.ix_(*(np.r_[: (size + 1) // 2, -(size // 2) : 0] for size in shape))
            self._cropped = self._whitened[kept], self._bins[kept]
        return self._cropped


def highest_frequency(depth: float, sines: float, last_ring: float) -> float:
    return min(math.sqrt(last_ring / depth), 0.5, 0.97 / sines)


def _lag_rad(frequencies: np.ndarray, depth: np.ndarray | float, sines: np.ndarray | float) -> np.ndarray:
    """How far each frequency falls behind the unscattered wave."""
    cosine = np.sqrt(np.maximum(1 - (frequencies * sines) ** 2, 0))
    return np.asarray(2 * np.pi * depth * frequencies**2 / (1 + cosine))


def _band(frequencies: np.ndarray, ripple: np.ndarray, counts: np.ndarray, centre: float) -> np.ndarray:
    """One band's ripple without its trend, scaled so that noise has a power of 1 at every depth."""
    offset = np.log2(frequencies / centre) / _BAND_OCTAVES
    inside = np.abs(offset) < 1
    window = (
        np.cos(np.pi / 2 * offset) ** 2 * np.minimum(10 * (1 - frequencies / frequencies[-1]), 1) * inside
    )
    weights = window * counts
    trend = np.polyfit(offset[inside], ripple[inside], 3, w=np.sqrt(weights[inside]))
    return np.asarray(
        weights * (ripple - np.polyval(trend, offset)) / np.sqrt(_RIPPLE_VARIANCE * window @ weights)
    )


def _local_mean(image: np.ndarray, sigma: float) -> np.ndarray:
    if sigma > 2.5:
        rows, columns = (size // 2 for size in image.shape[:2])
        image = cv2.resize(image[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
        sigma /= 2
    return cv2.GaussianBlur(image, (0, 0), sigma)


def _taper(size: int) -> np.ndarray:
    from_edge = np.minimum(np.arange(size), np.arange(size)[::-1]) / (0.06 * size)
    return np.asarray(np.sin(np.pi / 2 * np.minimum(from_edge, 1)) ** 2, np.float32)
