"""The finished picture, with everything that is needed to make it again."""

from dataclasses import dataclass

import numpy as np

from dcod_core.arrays import Field, Image
from dcod_core.frame import Origin, Region
from dcod_core.hologram import Provenance
from dcod_core.optics import Optics
from dcod_core.recipe import Recipe


@dataclass(frozen=True, kw_only=True, eq=False)
class Reconstruction:
    amplitude: Image  # clear background is 1
    phase_rad: Image  # unwrapped; clear background is 0 and denser matter is positive
    optics: Optics  # of the first hologram
    recipe: Recipe
    inputs: tuple[Provenance, ...] = ()  # one a hologram
    distances_um: tuple[float, ...] = ()  # one a hologram, as given or found, before any refinement
    started_from: Origin | None = None  # the result that this one refines
    stitched_from: tuple[Origin, ...] = ()  # the results that this one joins
    first: Region | None = None  # the part done first, which decides what a stopped run holds
    misfits: tuple[float, ...] = ()  # one a step
    stopped_early: bool = False
    threads: int | None = None  # torch's, since the order of its sums changes the last bits
    warnings: tuple[str, ...] = ()
    origin: Origin | None = None  # set once it is on disk

    @property
    def pixel_um(self) -> float:
        """The pixel size in the sample's plane."""
        return self.optics.sample_pixel_um

    @property
    def field(self) -> Field:
        return np.asarray(self.amplitude * np.exp(1j * self.phase_rad), np.complex64)
