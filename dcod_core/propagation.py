"""Angular-spectrum propagation. It needs no torch, so previews and a Raspberry Pi can use it too."""

import math

import cv2
import numpy as np

from dcod_core.arrays import Field, Image, Shape
from dcod_core.hologram import Hologram
from dcod_core.optics import Optics, PlaneWave


def fft2(field: Field, *, inverse: bool = False) -> Field:
    """OpenCV's transform, which is ten times as fast as NumPy's."""
    pairs = np.ascontiguousarray(field, np.complex64).view(np.float32).reshape(*field.shape, 2)
    flags = cv2.DFT_INVERSE | cv2.DFT_SCALE if inverse else 0
    return cv2.dft(pairs, flags=flags).view(np.complex64)[..., 0]


def fft_size(at_least: int) -> int:
    """A multiple of 16 with only small prime factors."""
    return 16 * cv2.getOptimalDFTSize(-(-at_least // 16))


def reach_px(wave: PlaneWave) -> float:
    """How far sideways the steepest light that the pixels can hold travels, along one axis."""
    sine = wave.wavelength_um / (2 * wave.pixel_um)
    tangent = sine / math.sqrt(1 - 2 * sine**2) if 2 * sine**2 < 1 else math.inf
    return abs(wave.distance_um) * tangent / wave.pixel_um if wave.distance_um else 0.0


def transfer_function(shape: Shape, wave: PlaneWave, *, band_limited: bool = True) -> Field:
    """The spectrum's factor for `wave.distance_um`, with the phase of the unscattered wave taken out.

    The band limit fades out light that would travel over half the grid's width, and so come in again
    from the other side (Matsushima and Shimobaba, 2009).
    """
    # The function is even in both axes, so one quadrant is enough.
    sine_y, sine_x = (np.fft.rfftfreq(n, wave.pixel_um) * wave.wavelength_um for n in shape)
    cosine_squared = 1 - sine_y[:, None] ** 2 - sine_x**2
    root = np.sqrt(np.abs(cosine_squared))
    travels = cosine_squared > 0
    waves = wave.distance_um / wave.wavelength_um
    turns = waves * (root * travels - 1)
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    gain = np.ones_like(angle)
    gain[~travels] = np.exp(-2 * np.pi * abs(waves) * root[~travels])
    if band_limited:
        slant_px = (abs(wave.distance_um) / wave.pixel_um / np.maximum(root, 1e-6)).astype(np.float32)
        slant_px *= travels
        for sine, size in ((sine_y[:, None], shape[0]), (sine_x, shape[1])):
            gain *= np.clip((0.5 - slant_px * (sine / size).astype(np.float32)) / _FADE, 0, 1)
    quadrant = np.empty(angle.shape, np.complex64)
    quadrant.real, quadrant.imag = gain * np.cos(angle), gain * np.sin(angle)
    rows, columns = (np.minimum(np.arange(n), n - np.arange(n)) for n in shape)
    return quadrant.take(rows, 0).take(columns, 1)


_FADE = 0.05  # the share of the grid over which the band limit closes; a hard edge would ring


def padded_shape(shape: Shape, wave: PlaneWave) -> Shape:
    """A grid on which no light wraps round, and none that stays inside `shape` meets the band limit."""
    sizes = []
    for size in shape:
        reach = min(reach_px(wave) + _TAIL_PX, size)
        sizes.append(fft_size(math.ceil(max(size + reach, reach / (0.5 - _FADE)))))
    return sizes[0], sizes[1]


_TAIL_PX = 24  # diffraction carries a little light beyond the steepest ray


class Refocuser:
    """Propagates one field to many distances, for the price of one transform each.

    Outside the frame the field is `surround`, or else its own mean.
    """

    def __init__(self, field: Field | Image, surround: complex | None = None) -> None:
        self._surround = np.complex64(field.mean(dtype=np.complex128) if surround is None else surround)
        self._contrast = (field - self._surround).astype(np.complex64, copy=False)
        self._spectrum: Field = np.empty((0, 0), np.complex64)

    def at(self, wave: PlaneWave) -> Field:
        rows, columns = self._contrast.shape
        shape = padded_shape((rows, columns), wave)
        if self._spectrum.shape != shape:
            self._spectrum = fft2(np.pad(self._contrast, ((0, shape[0] - rows), (0, shape[1] - columns))))
        moved = transfer_function(shape, wave)
        moved *= self._spectrum
        return fft2(moved, inverse=True)[:rows, :columns] + self._surround


def propagate(field: Field | Image, wave: PlaneWave, surround: complex | None = None) -> Field:
    """The field `wave.distance_um` further on, or back if that is negative."""
    return Refocuser(field, surround).at(wave)


def backwards(wave: PlaneWave) -> PlaneWave:
    return wave._replace(distance_um=-wave.distance_um)


def back_propagate(hologram: Hologram) -> Field:
    return propagate(np.sqrt(hologram.intensity), backwards(hologram.optics.plane_wave))


def predict_intensity(field: Field, optics: Optics, surround: complex | None = None) -> Image:
    """The hologram that a sample with this transmission makes."""
    return np.abs(propagate(field, optics.plane_wave, surround)) ** 2
