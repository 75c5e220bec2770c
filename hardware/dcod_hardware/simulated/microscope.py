"""The simulated microscope's optics: what light reaches the sensor, given the stage and the slide."""

import numpy as np

from dcod_core import phantoms, simulate
from dcod_core.arrays import Image, Shape
from dcod_core.optics import DISTANCE_RANGE_UM, Optics
from dcod_core.phantoms import Sample
from dcod_hardware.protocols import Position

_DUST_DISTANCE_UM = 700.0  # on the sensor's cover glass
_DUST_RADIUS_UM = 2.5
_PIXELS_PER_SPECK = 120_000
_SPECK_TILE_PX = 192


class Microscope:
    """The simulated stage and light write these attributes, and the simulated camera reads them."""

    def __init__(self, optics: Optics, shape: Shape, seed: int) -> None:
        self.shape = shape
        self.position_um: Position = (0.0, 0.0, 0.0)
        self.light_on = True
        self.slide_in = True
        self._optics, self._seed = optics, seed
        self._illumination = _beam(shape) * _dust(shape, optics, np.random.default_rng(seed))

    @property
    def optics(self) -> Optics:
        """The true optics, with the slide at its present height."""
        return self._optics_at(self.position_um)

    def truth(self, position_um: Position | None = None) -> Sample:
        """The part of the slide that the sensor sees from there, or from where the stage is."""
        return self._draw(position_um or self.position_um, margin_px=0)

    @property
    def state(self) -> tuple[Position, bool, bool]:
        """Everything that `intensity` depends on."""
        return self.position_um, self.light_on, self.slide_in

    def intensity(self, state: tuple[Position, bool, bool]) -> Image:
        """The light on the sensor, which is 1 in the middle of the bare beam."""
        position_um, light_on, slide_in = state
        if not (light_on and slide_in):
            return self._illumination * np.float32(light_on)
        optics = self._optics_at(position_um)
        sample = self._draw(position_um, simulate.margin_px(optics, self.shape))
        return self._illumination * simulate.sensor_intensity(sample, optics)

    def _optics_at(self, position_um: Position) -> Optics:
        return self._optics.refocused(
            max(self._optics.known_distance_um + position_um[2], DISTANCE_RANGE_UM[0])
        )

    def _draw(self, position_um: Position, margin_px: int) -> Sample:
        pixel_um = self._optics_at(position_um).sample_pixel_um
        return phantoms.draw(
            "slide", self.shape, pixel_um, seed=self._seed, centre_um=position_um[:2], margin_px=margin_px
        )


def _beam(shape: Shape) -> Image:
    """A Gaussian beam a little off centre, which falls by a third towards the far corner."""
    y, x = (np.linspace(-1, 1, size, dtype=np.float32) for size in shape)
    return np.outer(np.exp(-0.14 * (y + 0.15) ** 2), np.exp(-0.14 * (x - 0.25) ** 2))


def _dust(shape: Shape, optics: Optics, random: np.random.Generator) -> Image:
    """The rings of specks that stay put when the slide moves."""
    offsets_um = (np.arange(_SPECK_TILE_PX, dtype=np.float32) - _SPECK_TILE_PX / 2) * optics.pixel_um
    shadow = np.exp(-(offsets_um[:, None] ** 2 + offsets_um**2) / _DUST_RADIUS_UM**2)
    speck = Sample(amplitude=1 - shadow, phase_rad=np.zeros_like(shadow), pixel_um=optics.pixel_um)
    rings = simulate.sensor_intensity(speck, optics.refocused(_DUST_DISTANCE_UM)) - 1
    fade = np.hanning(_SPECK_TILE_PX).astype(np.float32)
    rings *= np.outer(fade, fade)
    padded = np.ones((shape[0] + _SPECK_TILE_PX, shape[1] + _SPECK_TILE_PX), np.float32)
    for _ in range(1 + shape[0] * shape[1] // _PIXELS_PER_SPECK):
        row, column = random.integers(shape)
        padded[row : row + _SPECK_TILE_PX, column : column + _SPECK_TILE_PX] += rings * random.uniform(0.5, 1)
    half = _SPECK_TILE_PX // 2
    return padded[half:-half, half:-half]
