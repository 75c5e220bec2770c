"""What the experiments run on: their size, their samples and the methods."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from dcod_core import phantoms
from dcod_core.engine import Run
from dcod_core.errors import InputError
from dcod_core.files.sources import Loader, Page, Reading
from dcod_core.files.stated import StatedOptics
from dcod_core.frame import Region
from dcod_core.hologram import Hologram
from dcod_core.methods import method_named
from dcod_core.methods.base import Estimate
from dcod_core.optics import Optics
from dcod_core.phantoms import Sample
from dcod_core.prepare import prepare
from dcod_core.recipe import Recipe
from dcod_core.reconstruction import Reconstruction
from dcod_core.simulate import expose, sensor_intensity

OPTICS = Optics(wavelength_um=0.5323, pixel_um=1.12)
_HEIGHT_STEP_UM = 50.0
_REDUCED_DISTANCE_UM = 80.0  # keeps the fringes inside a small frame


class Size(NamedTuple):
    side_px: int
    channels: int
    steps: int  # of DCOD's whole schedule


FULL = Size(512, 256, 35_000)
# Cutting the side and the width alike keeps the paper's ratio of parameters to pixels.
REDUCED = Size(96, 48, 2_800)
# A recorded hologram's fringes need a wider frame, whatever that leaves for the network.
REDUCED_RECORDED = Size(256, 32, 1_050)


class _Source(NamedTuple):
    folder: str  # in the authors' Dataset
    distance_um: float
    phantom: str
    reduced_scale: float  # fits the phantom to a small frame, and to what a narrow decoder can draw
    reduced_centre_um: tuple[float, float] = (0.0, 0.0)


_SOURCES = {
    "cells": _Source("Cheek cells", 238.0, "cells", 0.6),
    "red cells": _Source("RBCs", 315.0, "red-cells", 2.0),
    "resolution target": _Source("USAF 1951", 1065.0, "bars", 1.5, (50.0, 0.0)),
    "grating": _Source("Grating", 956.0, "gratings", 1.5),
}


class Specimen(NamedTuple):
    hologram: Hologram
    truth: Sample | None  # None for a recorded hologram
    size: Size
    origin: str
    scale: float = 1.0  # by which a phantom is enlarged


class Bench:
    """`data` is a copy of the authors' repository, or its Dataset folder. Without it, phantoms stand in.

    `recipe` gives the seed and the device, and may replace the size's number of steps.
    """

    def __init__(
        self,
        recipe: Recipe,
        *,
        full: bool = False,
        data: Path | None = None,
        on_progress: Callable[[float], None] = lambda _: None,
    ) -> None:
        self.size, self._recorded_size = (FULL, FULL) if full else (REDUCED, REDUCED_RECORDED)
        if iterations := recipe.iterations:
            self.size, self._recorded_size = (
                s._replace(steps=iterations) for s in (self.size, self._recorded_size)
            )
        self._recipe, self._on_progress = recipe, on_progress
        self._data = data / "Dataset" if data and (data / "Dataset").is_dir() else data
        self._decoders_done = 0

    def specimen(self, name: str) -> Specimen:
        source = _SOURCES[name]
        if self._data is None:
            return self._stand_in(source)
        path, side_px = self._data / source.folder / "hologram.tif", self._recorded_size.side_px
        if not path.is_file():
            raise InputError(f"{path} is not there: give a copy of github.com/farhadnkm/DCOD as the data.")
        background, corner_px = path.with_name("background.tif"), (FULL.side_px - side_px) // 2
        reading = Reading(
            optics=StatedOptics.of(OPTICS),
            background=background if background.is_file() else None,
            region=Region(corner_px, corner_px, side_px, side_px),
        )
        with Loader(reading) as loader:
            hologram = loader.hologram(Page(path), source.distance_um)
        return Specimen(hologram, None, self._recorded_size, f"the authors' “{source.folder}”")

    def _stand_in(self, source: _Source) -> Specimen:
        side_px = self.size.side_px
        scale, centre_um, distance_um = 1.0, (0.0, 0.0), source.distance_um
        if side_px < FULL.side_px:
            scale, centre_um, distance_um = (
                source.reduced_scale,
                source.reduced_centre_um,
                _REDUCED_DISTANCE_UM,
            )
        sample = phantoms.draw(
            source.phantom,
            (side_px, side_px),
            OPTICS.pixel_um,
            seed=self._recipe.seed,
            scale=scale,
            centre_um=centre_um,
        )
        # A clear rim suits both the decoders, whose light wraps round, and the methods whose light leaves.
        ramp = (
            (side_px / 2 - np.abs(np.arange(side_px, dtype=np.float32) - (side_px - 1) / 2)) / 8 - 1
        ).clip(0, 1)
        fade = np.outer(ramp, ramp)
        sample = replace(
            sample, amplitude=1 - fade * (1 - sample.amplitude), phase_rad=fade * sample.phase_rad
        )
        origin = f"“{source.phantom}” ×{scale:g} at {distance_um:.0f} µm"
        return Specimen(self.record(sample, distance_um), sample, self.size, origin, scale)

    def record(self, sample: Sample, distance_um: float) -> Hologram:
        optics = OPTICS.refocused(distance_um)
        return prepare(expose(sensor_intensity(sample, optics), optics, seed=round(distance_um)), optics)

    def multiheight(self, sample: Sample, nearest_um: float, count: int) -> Run:
        heights = [self.record(sample, nearest_um + index * _HEIGHT_STEP_UM) for index in range(count)]
        return self.start(heights, "multiheight")

    def start(self, holograms: Hologram | Sequence[Hologram], method: str) -> Run:
        return Run(holograms, Recipe(method=method, device=self._recipe.device))

    def recipe(self, size: Size, share: float = 1.0, **settings: Any) -> Recipe:
        """A decoder's, for `share` of DCOD's whole schedule."""
        steps = max(1, round(size.steps * share))
        return structs.replace(self._recipe, iterations=steps, channels=size.channels, **settings)

    def decoder(self, specimen: Specimen, share: float = 1.0, **settings: Any) -> Run:
        return Run(specimen.hologram, self.recipe(specimen.size, share, **settings))

    def advance(self, run: Run, until: int | None = None) -> Estimate:
        """Progress is counted in decoders, beside which the other methods take no time."""
        is_decoder = "channels" in method_named(run.request.recipe.method).settings
        for step in run:
            self._on_progress(self._decoders_done + step.done * is_decoder)
            if len(run.misfits) == until:
                break
        else:
            self._decoders_done += is_decoder
        return step.estimate()

    def finish(self, run: Run, until: int | None = None) -> Reconstruction:
        self.advance(run, until)
        return run.result()
