"""A sample whose true amplitude and phase are known."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from dcod_core.arrays import Field, Image, Shape


class TrueObject(NamedTuple):
    x_um: float  # from the centre of the frame's top left pixel
    y_um: float
    area_um2: float
    phase_integral_rad_um2: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Sample:
    amplitude: Image  # clear background is 1
    phase_rad: Image  # unwrapped; clear background is 0
    pixel_um: float
    margin_px: int = 0  # how far the images reach beyond the frame on every side
    objects: tuple[TrueObject, ...] = ()  # those whose centre is in the frame

    @property
    def field(self) -> Field:
        field = np.empty(self.amplitude.shape, np.complex64)
        field.real = self.amplitude * np.cos(self.phase_rad)
        field.imag = self.amplitude * np.sin(self.phase_rad)
        return field

    @property
    def frame_slices(self) -> tuple[slice, slice]:
        rows, columns = self.amplitude.shape
        return slice(self.margin_px, rows - self.margin_px), slice(self.margin_px, columns - self.margin_px)

    def without_margin(self) -> Self:
        frame = self.frame_slices
        return replace(self, amplitude=self.amplitude[frame], phase_rad=self.phase_rad[frame], margin_px=0)


class View(NamedTuple):
    """The part of an endless phantom that is to be drawn."""

    shape: Shape  # of the frame
    pixel_um: float
    centre_um: tuple[float, float]  # x, y
    margin_px: int
    seed: int

    @property
    def x_um(self) -> np.ndarray:
        """The position of every column, the margin's too."""
        return self._axis(self.shape[1], self.centre_um[0])

    @property
    def y_um(self) -> np.ndarray:
        return self._axis(self.shape[0], self.centre_um[1])

    def _axis(self, size: int, centre_um: float) -> np.ndarray:
        steps = np.arange(-self.margin_px, size + self.margin_px) - (size - 1) / 2
        return centre_um + steps * self.pixel_um

    def holds(self, x_um: float, y_um: float, inset_um: float = 0.0) -> bool:
        """Whether a point lies at least `inset_um` inside the frame."""
        offsets = abs(y_um - self.centre_um[1]), abs(x_um - self.centre_um[0])
        return all(o + inset_um <= n * self.pixel_um / 2 for o, n in zip(offsets, self.shape, strict=True))

    def sample(self, amplitude: np.ndarray, phase_rad: np.ndarray, *objects: TrueObject) -> Sample:
        return Sample(
            amplitude=amplitude.astype(np.float32, copy=False),
            phase_rad=phase_rad.astype(np.float32, copy=False),
            pixel_um=self.pixel_um,
            margin_px=self.margin_px,
            objects=objects,
        )
