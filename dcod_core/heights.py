"""Bringing several heights of one sample into register with the first.

Two holograms of one sample have the cross-spectrum P·cos(χ)·exp(−2πi f·shift), where χ is the phase that
frequency f gains between their planes. A search on that needs no reconstruction, but is exact only for a
weak sample, so a short reconstruction of one window then polishes what it finds.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import cv2
import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from dcod_core.arrays import Field, Image, Mask, Shape
from dcod_core.hologram import Hologram
from dcod_core.optics import DISTANCE_RANGE_UM, Optics
from dcod_core.propagation import fft2, fft_size, transfer_function

_WINDOW_PX = 384
_POLISHING_ROUNDS = 16
_SETTLING_ROUNDS = 2
_DISTANCE_TOLERANCE = 0.06  # autofocus may be 3 % out on each of two heights
_MOST_TRIALS = 41
_CLEAR_PEAK = 8.0  # standard deviations of the correlation


class Height(NamedTuple):
    distance_um: float
    shift_px: tuple[float, float]  # how much further down and right the picture lies than in the first
    matched: bool = True  # if not, the distance is the given one and the shift is zero


def align_heights(holograms: Sequence[Hologram]) -> tuple[Height, ...]:
    """The first hologram is the reference: its distance and position stand."""
    first = holograms[0]
    window = _busiest_window(first.intensity)
    reference = _whitened_spectrum(first.intensity[window]).conj()
    heights = [Height(first.optics.known_distance_um, (0.0, 0.0))]
    planes = {0: _Plane(first, first.optics, heights[0], window)}
    for index, hologram in enumerate(holograms[1:], 1):
        hologram = _on_scale_of(first, hologram)
        cross = _whitened_spectrum(hologram.intensity[window]) * reference
        heights.append(_best_match(cross, first.optics, hologram.optics))
        if heights[index].matched:
            planes[index] = _Plane(hologram, first.optics, heights[index], window)
    spectrum = fft2(planes[0].amplitude.astype(np.complex64))
    for finished in range(_POLISHING_ROUNDS if len(planes) > 1 else 0):
        for index, plane in planes.items():
            spectrum = plane.project(spectrum, adjust=index > 0 and finished >= _SETTLING_ROUNDS)
    return tuple(planes[index].height if index in planes else height for index, height in enumerate(heights))


def registered(holograms: Sequence[Hologram]) -> tuple[Hologram, ...]:
    """The holograms at their refined distances, on the pixels of the first."""
    first, moved = holograms[0], []
    for hologram, height in zip(holograms[1:], align_heights(holograms)[1:], strict=True):
        hologram = _on_scale_of(first, hologram)
        if height.matched:
            optics = _sampled_like(first.optics, hologram.optics.refocused(height.distance_um))
            moved.append(replace(_shifted_back(hologram, height.shift_px), optics=optics))
        else:
            warning = (
                f"The hologram at {height.distance_um:g} µm could not be matched to the first: "
                "check that both show the same sample, and check their distances."
            )
            moved.append(replace(hologram, warnings=(*hologram.warnings, warning)))
    return first, *moved


class _Plane:
    """One hologram's window, with the distance and the shift that are being polished."""

    def __init__(
        self, hologram: Hologram, first: Optics, height: Height, window: tuple[slice, slice]
    ) -> None:
        self._first, self._optics, self._distance_um = first, hologram.optics, height.distance_um
        self._whole_px, self._fraction_px = (
            np.rint(height.shift_px),
            np.array(height.shift_px) - np.rint(height.shift_px),
        )
        back = _translation(-self._whole_px)
        rows, columns = hologram.intensity.shape
        intensity = cv2.warpAffine(hologram.intensity, back, (columns, rows), borderMode=cv2.BORDER_REFLECT)[
            window
        ]
        measured = _moved_mask(hologram, back)
        weight = _taper(intensity.shape) * (1 if measured is None else measured[window])
        self.amplitude = _padded(np.sqrt(intensity / (intensity.mean() + 1e-12)), "reflect")
        self._weight = _padded(weight, "constant")
        self._shape = len(self.amplitude), self.amplitude.shape[1]
        self._from_first = transfer_function(self._shape, first.plane_wave, band_limited=False).conj()
        wave = hologram.optics.plane_wave
        y, x = np.meshgrid(*(np.fft.fftfreq(n).astype(np.float32) for n in self._shape), indexing="ij")
        defocus = (
            wave.wavelength_um / (2 * (wave.pixel_um * hologram.optics.magnification) ** 2) * (y**2 + x**2)
        )
        # How the spectrum changes with the two shifts and with the distance.
        self._rates = [np.complex64(-2j * np.pi) * rate for rate in (y, x, defocus)]

    @property
    def height(self) -> Height:
        y, x = (self._whole_px + self._fraction_px).tolist()
        return Height(self._distance_um, (y, x))

    def project(self, spectrum: Field, *, adjust: bool) -> Field:
        """Gives the field in the first plane this plane's amplitude, after one Gauss-Newton step."""
        transfer = _transfer_to(self._first, self._optics.refocused(self._distance_um), self._shape)
        transfer *= self._from_first
        transfer *= _waves(-self._fraction_px[0], self._shape[0]).T * _waves(
            -self._fraction_px[1], self._shape[1]
        )
        arriving = spectrum * transfer
        field = fft2(arriving, inverse=True)
        amplitude = np.abs(field)
        direction, error = field / (amplitude + 1e-6), self.amplitude - amplitude
        if adjust:
            slopes = [(fft2(arriving * rate, inverse=True) * direction.conj()).real for rate in self._rates]
            # The last two let the heights differ in brightness and in contrast.
            terms = np.stack([*slopes, amplitude, np.ones_like(amplitude)]).reshape(5, -1)
            weighted = terms * self._weight.ravel()
            change = np.linalg.lstsq(
                (weighted @ terms.T).astype(float), weighted @ error.ravel(), rcond=1e-9
            )[0]
            error -= (change[:3].astype(np.float32) @ terms[:3]).reshape(self._shape)
            self._fraction_px += change[:2]
            trials_um = _trial_distances(self._first, self._optics)
            self._distance_um = float(np.clip(self._distance_um + change[2], trials_um[0], trials_um[-1]))
        return spectrum + fft2(direction * (error * self._weight / 2)) * transfer.conj()


def _transfer_to(first: Optics, optics: Optics, shape: Shape) -> Field:
    return transfer_function(shape, _sampled_like(first, optics).plane_wave, band_limited=False)


def _taper(shape: tuple[int, ...]) -> Image:
    return np.outer(*(np.minimum(1, 4 * np.hanning(n + 2)[1:-1]) for n in shape)).astype(np.float32)


def _padded(image: Image, mode: Literal["constant", "reflect"]) -> Image:
    return np.pad(image, [(0, fft_size(n) - n) for n in image.shape], mode)


def _translation(shift_px: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.array([[1, 0, shift_px[1]], [0, 1, shift_px[0]]], float)


def _busiest_window(intensity: Image) -> tuple[slice, slice]:
    starts = [np.linspace(0, max(n - _WINDOW_PX, 0), -(-n // _WINDOW_PX), dtype=int) for n in intensity.shape]
    windows = [(slice(y, y + _WINDOW_PX), slice(x, x + _WINDOW_PX)) for y in starts[0] for x in starts[1]]
    return max(windows, key=lambda window: float(np.diff(intensity[window][::4, ::2]).std()))


def _whitened_spectrum(intensity: Image) -> Field:
    """Every ring of frequencies has the same power, until the signal sinks into the noise."""
    contrast = (intensity - intensity.mean()) * _taper(intensity.shape)
    spectrum = fft2(_padded(contrast, "constant").astype(np.complex64))
    shape = spectrum.shape
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.fftfreq(shape[1]))
    ring = (frequency * min(32, min(shape) // 2)).astype(int)
    power = np.bincount(ring.ravel(), np.abs(spectrum.ravel()) ** 2) / np.bincount(ring.ravel())
    floor = 4 * power.min() + 1e-4 * power.max() + 1e-12
    # Spikes are cut down, or a sensor's own pattern or a grating would match at every period.
    weight = 1 / np.maximum(np.sqrt(power + floor)[ring], np.abs(spectrum) / 2)
    # The lowest frequencies hold the illumination and the sample's interference with itself.
    weight *= 1 - np.exp(-((frequency / 0.02) ** 2))
    return np.asarray(spectrum * weight, np.complex64)


def _best_match(cross: Field, first: Optics, optics: Optics) -> Height:
    shape, given_um = (cross.shape[0], cross.shape[1]), optics.known_distance_um
    to_first = transfer_function(shape, first.plane_wave, band_limited=False).conj()
    strength = cv2.blur(np.abs(cross), (9, 9), borderType=cv2.BORDER_REFLECT) + 1e-20

    def filtered(distance_um: float) -> Field:
        cosine = (_transfer_to(first, optics.refocused(distance_um), shape) * to_first).real
        return np.asarray(cross * (cosine / np.sqrt((strength * cosine**2).sum())), np.complex64)

    trials_um = _trial_distances(first, optics)
    best_um = max(trials_um, key=lambda trial_um: float(fft2(filtered(trial_um), inverse=True).real.max()))
    peaks = fft2(filtered(best_um), inverse=True).real
    if not peaks.max() > _CLEAR_PEAK * peaks.std():
        return Height(given_um, (0.0, 0.0), matched=False)
    top = np.unravel_index(peaks.argmax(), shape)
    y, x = ((int(index) + n // 2) % n - n // 2 for index, n in zip(top, shape, strict=True))
    nearby_um = best_um + (trials_um[1] - trials_um[0]) * np.linspace(-0.6, 0.6, 7)
    nearby_um = nearby_um.clip(trials_um[0], trials_um[-1])
    _, shift_px, distance_um = max((*_peak_near(filtered(z), y, x), z) for z in nearby_um.tolist())
    return Height(distance_um, shift_px)


def _peak_near(spectrum: Field, y: int, x: int) -> tuple[float, tuple[float, float]]:
    """The height and the place of a correlation's peak, between its pixels, from its spectrum."""
    offsets = np.linspace(-0.8, 0.8, 33)
    values = (
        _waves(y + offsets, spectrum.shape[0]) @ spectrum @ _waves(x + offsets, spectrum.shape[1]).T
    ).real
    row, column = np.unravel_index(values.argmax(), values.shape)
    return float(values.max()), (float(y + offsets[row]), float(x + offsets[column]))


def _trial_distances(first: Optics, optics: Optics) -> list[float]:
    """They stay on one side of the first hologram, since the cosine cannot tell the sides apart."""
    given_um, first_um = optics.known_distance_um, first.known_distance_um
    wave = optics.plane_wave
    depth_um = max(2 * wave.pixel_um**2 / wave.wavelength_um, wave.wavelength_um)
    margin_um = min(max(_DISTANCE_TOLERANCE * given_um, 5 * depth_um), given_um / 2)
    low_um, high_um = np.clip([given_um - margin_um, given_um + margin_um], *DISTANCE_RANGE_UM)
    low_um, high_um = (
        (max(low_um, first_um), high_um) if given_um >= first_um else (low_um, min(high_um, first_um))
    )
    count = min(math.ceil((high_um - low_um) / depth_um) + 2, _MOST_TRIALS)
    return [float(trial_um) for trial_um in np.linspace(low_um, high_um, count)]


def _waves(positions_px: float | NDArray[np.float64], size: int) -> Field:
    return np.exp(2j * np.pi * np.outer(positions_px, np.fft.fftfreq(size))).astype(np.complex64)


def _shifted_back(hologram: Hologram, shift_px: tuple[float, float]) -> Hologram:
    """By the Fourier shift theorem, since other interpolations damp the finest fringes."""
    rows, columns = hologram.intensity.shape
    margins = [math.ceil(abs(shift)) + 8 for shift in shift_px]
    padding = [
        (low, fft_size(n + 2 * low) - n - low) for n, low in zip((rows, columns), margins, strict=True)
    ]
    spectrum = fft2(np.pad(hologram.intensity, padding, "reflect").astype(np.complex64))
    spectrum *= _waves(shift_px[0], spectrum.shape[0]).T
    spectrum *= _waves(shift_px[1], spectrum.shape[1])
    intensity = fft2(spectrum, inverse=True).real[margins[0] :, margins[1] :][:rows, :columns].clip(0)
    back = _translation(-np.rint(shift_px))
    return replace(hologram, intensity=intensity, measured=_moved_mask(hologram, back))


def _sampled_like(first: Optics, optics: Optics) -> Optics:
    """With the sensor pitch that gives the first's pixel size in the sample's plane."""
    return structs.replace(optics, pixel_um=first.sample_pixel_um * optics.magnification)


def _on_scale_of(first: Hologram, hologram: Hologram) -> Hologram:
    """A point source magnifies each height differently."""
    scale = hologram.optics.sample_pixel_um / first.optics.sample_pixel_um
    if scale == 1:
        return hologram
    rows, columns = hologram.intensity.shape
    zoom = cv2.getRotationMatrix2D(((columns - 1) / 2, (rows - 1) / 2), 0, scale)
    intensity = cv2.warpAffine(
        hologram.intensity, zoom, (columns, rows), flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT
    )
    return replace(
        hologram,
        intensity=intensity.clip(0).astype(np.float32, copy=False),
        measured=_moved_mask(hologram, zoom),
        optics=_sampled_like(first.optics, hologram.optics),
    )


def _moved_mask(hologram: Hologram, motion: np.ndarray) -> Mask | None:
    rows, columns = hologram.intensity.shape
    measured = np.ones((rows, columns), bool) if hologram.measured is None else hologram.measured
    moved = cv2.warpAffine(measured.astype(np.uint8), motion, (columns, rows), flags=cv2.INTER_NEAREST)
    return None if moved.all() else moved.astype(bool)
