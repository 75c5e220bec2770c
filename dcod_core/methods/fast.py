"""The default method: a field and a pyramid of smooth phase, fitted through the physics, tile by tile."""

import math
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from dcod_core.arrays import Field
from dcod_core.devices import choose_device
from dcod_core.errors import DcodError
from dcod_core.frame import Region
from dcod_core.heights import registered
from dcod_core.hologram import Hologram
from dcod_core.illumination import find_illumination
from dcod_core.methods.base import Estimate, Request, Step
from dcod_core.propagation import back_propagate, reach_px
from dcod_core.solver import schedule
from dcod_core.solver.fit import Fit
from dcod_core.solver.mosaic import join
from dcod_core.solver.resample import coarser, coarser_hologram, finer, useful_binning
from dcod_core.solver.tilt import Tilt, find_tilt, laid_on_slide
from dcod_core.solver.verdict import fit_warnings, focus_warnings
from dcod_core.tiling import Tile, lay_tiles

# A CPU is quickest on tiles that stay in its cache. A GPU needs larger ones to be kept busy.
_TILE_PX = {"cpu": 704, "cuda": 1344, "mps": 1344}
_SMALLEST_TILE_PX = 256
_HALO_RANGE_PX = (32, 160)


def solve(request: Request) -> Iterator[Step]:
    if len(request.holograms) > 1:
        request = replace(request, holograms=registered(request.holograms))
    device = choose_device(request.recipe.device)
    reach = max(reach_px(hologram.optics.plane_wave) for hologram in request.holograms)
    halo_px = round(float(np.clip(0.75 * reach, *_HALO_RANGE_PX)))
    tile_px = max(_TILE_PX[device.type], 7 * halo_px)
    while tile_px >= _SMALLEST_TILE_PX:
        try:
            yield from _Frame(request, device, tile_px, min(halo_px, tile_px // 6)).steps()
            return
        except torch.OutOfMemoryError:
            tile_px //= 2
    raise DcodError(f"The {device.type} device is out of memory: close other programs, or choose the cpu.")


class _Part:
    """One tile, as far as it has come."""

    def __init__(self, tile: Tile, holograms: tuple[Hologram, ...]) -> None:
        self.tile, self._whole = tile, holograms
        self._fit: Fit | None = None
        self._finished: Field | None = None
        self.clear_share = self.misfit = self.noise = 0.0

    def field(self) -> Field:
        if self._finished is not None:
            return self._finished
        return self._fit.field() * self._brightness if self._fit else self._back_propagated

    def run(self, request: Request, device: torch.device, tilt: Tilt, start: Field | None) -> Iterator[None]:
        further_um = tilt.at_centre_um(self.tile.extent)
        holograms = [
            whole.cropped(self.tile.extent).refocused(whole.optics.known_distance_um + further_um)
            for whole in self._whole
        ]
        fit = self._fit = Fit(holograms, device, None if start is None else start[self.tile.extent.slices])
        steps, first_stage = _plan(request)
        for step, self.misfit in enumerate(
            fit.run(steps, first_stage=first_stage, detail=request.recipe.detail), 1
        ):
            if step == steps:
                field = laid_on_slide(fit.field() * self._brightness, holograms[0], tilt)
                wave, clear = find_illumination(field)
                if field.shape != self._whole[0].intensity.shape:
                    field *= wave.conj() / np.abs(wave)
                self._finished, self._fit = field, None
                self.clear_share, self.noise = float(clear.mean()), fit.survey.noise
                self.__dict__.pop("_back_propagated", None)
            yield

    @cached_property
    def _brightness(self) -> np.float32:
        return np.float32(np.sqrt(self._whole[0].intensity[self.tile.extent.slices].mean()))

    @cached_property
    def _back_propagated(self) -> Field:
        return back_propagate(self._whole[0].cropped(self.tile.extent)) * self._brightness


class _Frame:
    def __init__(self, request: Request, device: torch.device, tile_px: int, halo_px: int) -> None:
        self._request, self._device, self._blend_px = request, device, halo_px // 2
        self._binning = min(map(useful_binning, request.holograms))
        self._holograms = tuple(coarser_hologram(hologram, self._binning) for hologram in request.holograms)
        rows, columns = self._holograms[0].intensity.shape
        self._shape = rows, columns
        self._parts = [_Part(tile, self._holograms) for tile in lay_tiles(self._shape, tile_px, halo_px)]
        self._warnings = [warning for hologram in request.holograms for warning in hologram.warnings]

    def steps(self) -> Iterator[Step]:
        request = self._request
        tilt = (yield from self._find_tilt()) if len(self._parts) > 1 else Tilt()
        start = coarser(request.start.field, self._binning) if request.start else None
        total, done = len(self._parts) * _plan(request)[0], 0
        for part in sorted(self._parts, key=self._distance_from_view):
            for _ in part.run(request, self._device, tilt, start):
                done += 1
                if done == total:
                    self._judge(tilt)
                yield Step(done / total, part.misfit, self._estimate)

    def _find_tilt(self) -> Generator[Step, None, Tilt]:
        search = find_tilt(self._holograms[0])
        while True:
            try:
                next(search)
            except StopIteration as end:
                return Tilt(*end.value)
            yield Step(0.0, math.nan, self._estimate, interim=True)

    def _distance_from_view(self, part: _Part) -> float:
        rows, columns = self._request.holograms[0].intensity.shape
        view, core = self._request.first or Region(0, 0, columns, rows), part.tile.core
        return math.dist(view.centre, [self._binning * position for position in core.centre])

    def _judge(self, tilt: Tilt) -> None:
        misfit, noise, clear_share = np.mean(
            [(part.misfit, part.noise, part.clear_share) for part in self._parts], axis=0
        )
        self._warnings += fit_warnings(misfit, noise, clear_share, self._request.recipe.detail)
        if tilt == Tilt():
            self._warnings += focus_warnings(self._request.holograms[0])

    def _estimate(self) -> Estimate:
        tiles, fields, clear_shares = zip(
            *((part.tile, part.field(), part.clear_share) for part in self._parts), strict=True
        )
        field = join(self._shape, tiles, fields, clear_shares, self._blend_px)
        rows, columns = self._request.holograms[0].intensity.shape
        return Estimate(finer(field, self._binning, (rows, columns)), warnings=tuple(self._warnings))


def _plan(request: Request) -> tuple[int, float]:
    """The number of steps and the first stage. A stopped result still needs the strong start."""
    if request.start and not request.start.stopped_early:
        return request.recipe.iterations or schedule.WARM_STEPS, schedule.WARM_STAGE
    return request.recipe.iterations or schedule.STEPS, 0.0
