"""One tile of a frame, from its first rough picture to its finished field."""

from collections.abc import Iterator

import numpy as np

from dcod_core.arrays import Field
from dcod_core.hologram import Hologram
from dcod_core.illumination import find_illumination
from dcod_core.propagation import back_propagate
from dcod_core.solver.fit import Fit, Plan
from dcod_core.solver.tilt import Tilt, laid_on_slide
from dcod_core.tiling import Tile


class Part:
    def __init__(self, tile: Tile, holograms: tuple[Hologram, ...], start: Field | None) -> None:
        self.tile, self._whole = tile, holograms
        self._brightness = np.sqrt(holograms[0].intensity[tile.extent.slices].mean())
        self._start = None if start is None else start[tile.extent.slices]
        self._fit: Fit | None = None
        self._field: Field | None = None
        self.done = self.clear_share = self.misfit = self.noise = 0.0
        self.steps_taken, self.is_ambiguous = 0, False

    def field(self) -> Field:
        """The best so far, on the whole hologram's scale."""
        if self._fit:
            return np.asarray(self._fit.field() * self._brightness)
        if self._field is None:
            self._field = np.asarray(self._first_picture() * self._brightness)
        return self._field

    def run(self, plan: Plan, tilt: Tilt) -> Iterator[None]:
        further_um = tilt.at_centre_um(self.tile.extent)
        holograms = [
            whole.cropped(self.tile.extent).refocused(whole.optics.known_distance_um + further_um)
            for whole in self._whole
        ]
        self._fit = fit = Fit(holograms, plan, None if self._start is None else self._first_picture())
        for self.done in fit.run():
            self.steps_taken, self.misfit = fit.steps_taken, fit.misfit
            if self.done == 1:
                self.noise, self.is_ambiguous = fit.survey.noise, fit.is_ambiguous
                self._finish(laid_on_slide(self.field(), holograms[0], tilt))
            yield

    def _first_picture(self) -> Field:
        """With a mean intensity of 1."""
        if self._start is None:
            return back_propagate(self._whole[0].cropped(self.tile.extent))
        return np.asarray(self._start / np.sqrt(np.square(np.abs(self._start)).mean() + 1e-12), np.complex64)

    def _finish(self, field: Field) -> None:
        wave, clear = find_illumination(field)
        if field.shape != self._whole[0].intensity.shape:  # neighbours must agree on a flat background
            field *= wave.conj() / np.abs(wave)
        self._field, self._fit, self.clear_share = field, None, float(clear.mean())
