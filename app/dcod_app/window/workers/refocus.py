"""Amplitude and phase at the slider's distance, from a hologram or from a finished result."""

import cv2
import numpy as np

from dcod_app.window.state.scene import region_of
from dcod_app.window.views.layer import Picture
from dcod_core.arrays import Image
from dcod_core.frame import Region
from dcod_core.hologram import Hologram
from dcod_core.optics import PlaneWave
from dcod_core.propagation import Refocuser, backwards, predict_intensity
from dcod_core.reconstruction import Reconstruction

Pictures = tuple[Picture, Picture]  # amplitude and phase

QUICK_SIDE_PX = 512
_QUICK_PIXELS = 350_000
_GUIDE_BLUR_PX = 9


class Focuser:
    """It keeps the spectrum of the last part, so one thread at a time may use it."""

    def __init__(self, source: Hologram | Reconstruction, part: Region | None = None) -> None:
        self.source = source
        rows, columns = (source.amplitude if isinstance(source, Reconstruction) else source.intensity).shape
        self.place = part or Region(0, 0, columns, rows)
        self._last: tuple[Region, Refocuser, Image | None] | None = None

    def quick_part(self, centre_x: float, centre_y: float) -> Region:
        """As much around that point as can follow the slider."""
        x, y, columns, rows = self.place
        if columns * rows <= _QUICK_PIXELS:
            return self.place
        width, height = min(columns, QUICK_SIDE_PX), min(rows, QUICK_SIDE_PX)
        left = min(max(round(centre_x - width / 2), x), x + columns - width)
        return Region(left, min(max(round(centre_y - height / 2), y), y + rows - height), width, height)

    def pictures(self, distance_um: float, part: Region) -> Pictures:
        if self._last is None or self._last[0] != part:
            self._last = part, *self._start(part.moved(-self.place.x, -self.place.y))
        _, refocuser, guide = self._last
        field = refocuser.at(self._wave_to(distance_um))
        phase = np.arctan2(np.ascontiguousarray(field.imag), np.ascontiguousarray(field.real))
        if guide is not None:  # the result knows how many turns thick each object is
            turn = np.float32(2 * np.pi)
            phase += turn * np.rint((guide - phase) / turn)
        return Picture(np.abs(field), part.x, part.y), Picture(phase, part.x, part.y)

    def _start(self, part: Region) -> tuple[Refocuser, Image | None]:
        if isinstance(self.source, Hologram):
            return Refocuser(np.sqrt(self.source.intensity[part.slices])), None
        amplitude, phase = self.source.amplitude[part.slices], self.source.phase_rad[part.slices]
        guide = np.asarray(cv2.blur(phase, (_GUIDE_BLUR_PX, _GUIDE_BLUR_PX)), np.float32)
        return Refocuser(amplitude * np.exp(1j * phase), surround=1), guide

    def _wave_to(self, distance_um: float) -> PlaneWave:
        wave = self.source.optics.refocused(distance_um).plane_wave
        if isinstance(self.source, Hologram):
            return backwards(wave)
        # Under a point source each plane has its own scale; λz/p² says how far it is on the pixel grid.
        own = self.source.optics.plane_wave
        rescale = wave.wavelength_um / own.wavelength_um * (own.pixel_um / wave.pixel_um) ** 2
        return own._replace(distance_um=own.distance_um - wave.distance_um * rescale)


def result_pictures(result: Reconstruction, pitch: float = 1) -> Pictures:
    x, y = (region_of(result) or (0, 0))[:2]
    return Picture(result.amplitude, x * pitch, y * pitch, pitch), Picture(
        result.phase_rad, x * pitch, y * pitch, pitch
    )


def prediction(result: Reconstruction, hologram: Hologram, *, residual: bool) -> Picture:
    """The hologram that the result would make, or the measured one less that."""
    region = region_of(result)
    measured = hologram.intensity[region.slices] if region else hologram.intensity
    predicted = predict_intensity(result.field, result.optics)
    predicted *= measured.mean() / predicted.mean()
    return Picture(measured - predicted if residual else predicted, *(region or (0, 0))[:2])
