"""The search for planes of focus in one patch."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from dcod_core.focus.glare import behind_glare
from dcod_core.focus.patches import Patch
from dcod_core.focus.spectrum import Spectrum, highest_frequency
from dcod_core.hologram import Hologram
from dcod_core.optics import DISTANCE_RANGE_UM

LEAST_EVIDENCE = 6.0  # noise, shading, speckle and pictures that are no holograms stay below this

_LEAST_DEPTH = 10.0  # any nearer, and the hologram is a shadow with no fringes
_LEAST_BINNED_DEPTH = 100.0  # nearer samples are left to the patches at full resolution
_LEAST_ZONES = 5.5  # radii of the first Fresnel zone across the patch

_LAST_RING = 24
_SCAN_STEP = 0.022  # half the width of a peak of coherence
_FINE_STEP = 0.004
_COHERENCE_WEIGHT = 10.0
_SPIKE_WEIGHT = 8.0


class Peak(NamedTuple):
    distance_um: float
    evidence: float  # from both signs of focus
    from_coherence: float  # the part that comes from sharp edges, which have no echo at twice the distance


class Search:
    def __init__(self, patch: Patch, hologram: Hologram, check_cancelled: Callable[[], None]) -> None:
        optics, measured = hologram.optics, hologram.measured
        self._intensity, self._spectrum = patch.intensity, Spectrum(patch.intensity)
        # Beyond what a mosaic's sites can hold, the spectrum is an artefact of interpolation.
        density = 1.0 if measured is None else np.count_nonzero(measured) / measured.size
        self._finest = min(0.55 * math.sqrt(max(density, 0.25)) * patch.binning, 0.5)
        self._optics, self._binning, self._check_cancelled = optics, patch.binning, check_cancelled
        self._um_per_depth = (
            (optics.pixel_um * patch.binning) ** 2 * optics.medium_index / optics.wavelength_um
        )

    def peaks(self) -> list[Peak]:
        """Every distance at which the evidence has a maximum that chance does not explain."""
        side = self._spectrum.side
        least = _LEAST_DEPTH if self._binning == 1 else _LEAST_BINNED_DEPTH
        least = max(least, self._depth(1.2 * DISTANCE_RANGE_UM[0]))
        most = min((side / _LEAST_ZONES) ** 2, self._depth(DISTANCE_RANGE_UM[1] / 1.2))
        if most < 2 * least:
            return []
        scanned = [least]
        while scanned[-1] < most:
            scanned.append(scanned[-1] + max(2, _SCAN_STEP * scanned[-1]))
        coherence = np.log([self._coherence(depth, _LAST_RING, depth) for depth in scanned])
        around = np.lib.stride_tricks.sliding_window_view(np.pad(coherence, 20, mode="edge"), 41)
        rise = coherence - np.median(around, axis=1)
        # Far away, the patch holds few neighbourhoods, and chance alone moves their mean.
        rise *= _COHERENCE_WEIGHT * np.minimum(0.05 * side / np.sqrt(scanned), 1)

        depths = np.exp(np.arange(math.log(least), math.log(most), _FINE_STEP))
        from_coherence = _smoothed(np.interp(depths, scanned, rise), 1.5)
        evidence = _smoothed(self._rings(depths), 4.5) + from_coherence
        # The rings are the surer sign that there is a focus, and the coherence of where it is.
        placing = evidence + 2 * from_coherence
        return [
            Peak(self._distance_um(_middle(depths, placing, i)), float(evidence[i]), float(from_coherence[i]))
            for i in _tops(evidence)
            if evidence[i] >= LEAST_EVIDENCE
        ]

    def refined_um(self, distance_um: float) -> float:
        """The focus near a peak, found with finer detail than the scan could afford."""
        depth = self._depth(distance_um)
        sines = self._sines(depth)
        last_ring = min(16 * _LAST_RING, max((0.6 * self._spectrum.side) ** 2 / depth, 4 * _LAST_RING))
        highest = highest_frequency(depth, sines, last_ring)
        if highest > 1.3 * highest_frequency(depth, sines, _LAST_RING):
            if behind := behind_glare(self._intensity, depth, sines):
                depth = self._climb(behind, 4 * _LAST_RING, step=behind * _SCAN_STEP / 2)
            else:
                depth = self._climb(self._past_lenses(depth), last_ring, step=0.4 / highest**2)
        return self._distance_um(depth)

    def stands_out(self, distance_um: float) -> bool:
        depth = self._depth(distance_um)
        if not _LEAST_DEPTH < depth < (self._spectrum.side / _LEAST_ZONES) ** 2:
            return False
        here, *around = (
            self._coherence(share * depth, _LAST_RING, depth) for share in (1, 0.8, 0.9, 1.1, 1.2)
        )
        return here > 1.05 * max(around)

    def _past_lenses(self, depth: float) -> float:
        """A round cell is a lens, and from afar its bright spot looks sharper than the cell itself.

        The spot lies towards the sensor. Behind it, only the cell's own plane brings coarse and fine
        detail into step, which puts a narrow spike on the coherence.
        """
        depths = depth * np.exp(np.arange(-11, 26) * _SCAN_STEP / 2)
        rings = self._rings(depths)
        if rings.max() <= LEAST_EVIDENCE + 1:
            return depth
        coherence = np.log([self._coherence(trial, 4 * _LAST_RING, depth) for trial in depths])
        evidence = (_smoothed(rings, 0.7) + _SPIKE_WEIGHT * (coherence - _smoothed(coherence, 2)))[1:-1]
        tops = _tops(evidence)
        if not tops:
            return depth
        best = max(tops, key=lambda i: evidence[i])
        behind = [
            i
            for i in tops
            if i > best and evidence[i] > max(0.8 * evidence[best], evidence[best:i].min() + 1.5)
        ]
        return float(depths[1 + max(behind, key=lambda i: evidence[i], default=best)])

    def _rings(self, depths: np.ndarray) -> np.ndarray:
        sines = np.array([self._sines(depth) for depth in depths])
        return self._spectrum.ring_evidence(depths, sines, self._finest)

    def _climb(self, start: float, last_ring: float, step: float) -> float:
        """The start itself, if no top lies within a few steps."""
        heights = {n: self._coherence(start + n * step, last_ring, start) for n in (-1, 0, 1)}
        for _ in range(4):
            best = max(heights, key=lambda n: heights[n])
            if best - 1 in heights and best + 1 in heights:
                before, top, after = (heights[best + n] for n in (-1, 0, 1))
                return start + step * (best + 0.5 * (after - before) / (2 * top - before - after + 1e-12))
            further = best + (1 if best > 0 else -1)
            heights[further] = self._coherence(start + further * step, last_ring, start)
        return start

    def _coherence(self, depth: float, last_ring: float, band_depth: float) -> float:
        self._check_cancelled()
        return self._spectrum.coherence(depth, self._sines(depth), last_ring, band_depth)

    def _depth(self, distance_um: float) -> float:
        return distance_um * self._optics.refocused(distance_um).magnification / self._um_per_depth

    def _distance_um(self, depth: float) -> float:
        """The inverse of `_depth`."""
        as_plane_wave_um = float(depth) * self._um_per_depth
        curvature = as_plane_wave_um / (self._optics.source_distance_um or math.inf)
        return 2 * as_plane_wave_um / (1 + math.sqrt(1 + 4 * curvature))

    def _sines(self, depth: float) -> float:
        distance_um = min(max(self._distance_um(depth), DISTANCE_RANGE_UM[0]), DISTANCE_RANGE_UM[1])
        wave = self._optics.refocused(distance_um).plane_wave
        return wave.wavelength_um / (wave.pixel_um * self._binning)


def _tops(curve: np.ndarray) -> list[int]:
    return [int(i) + 1 for i in np.flatnonzero((curve[1:-1] > curve[:-2]) & (curve[1:-1] >= curve[2:]))]


def _middle(depths: np.ndarray, curve: np.ndarray, near: int) -> float:
    """The centre of a peak's cap, which is steadier than its top when the peak is flat or split."""
    start = max(near - 10, 0)
    top = start + int(curve[start : near + 11].argmax())
    cap = curve - (curve[top] - 0.15 * abs(curve[top]))
    runs = np.cumsum(cap <= 0)
    return float(np.average(depths, weights=np.maximum(cap, 0) * (runs == runs[top])))


def _smoothed(curve: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(curve[None], (0, 1), sigma, borderType=cv2.BORDER_REPLICATE).ravel()
