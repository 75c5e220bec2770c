"""The default method: a field and a pyramid of smooth phase, fitted through the physics, tile by tile."""

import math
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

import numpy as np
import torch

from dcod_core.devices import choose_device
from dcod_core.errors import DcodError
from dcod_core.frame import Region
from dcod_core.heights import registered
from dcod_core.methods.base import Estimate, Request, Step
from dcod_core.propagation import reach_px
from dcod_core.solver import schedule
from dcod_core.solver.crew import fitted_together
from dcod_core.solver.fit import Plan
from dcod_core.solver.mosaic import join
from dcod_core.solver.part import Part
from dcod_core.solver.resample import coarser, coarser_hologram, finer, useful_binning
from dcod_core.solver.tilt import Tilt, focus_of, patches_for_tilt, tilt_through
from dcod_core.solver.verdict import REGULAR_PATTERN, fit_warnings, focus_warnings
from dcod_core.tiling import lay_tiles

_TILE_PX = 1344  # larger tiles waste less on their halos, but one material must serve for all of a tile
_SMALLEST_TILE_PX = 256
_HALO_RANGE_PX = (96, 160)  # in a dense sample the phase sags this far from a tile's edge


def solve(request: Request) -> Iterator[Step]:
    if len(request.holograms) > 1:
        request = replace(request, holograms=registered(request.holograms))
    device = choose_device(request.recipe.device)
    reach = max(reach_px(hologram.optics.plane_wave) for hologram in request.holograms)
    halo_px = round(float(np.clip(0.6 * reach, *_HALO_RANGE_PX)))
    tile_px = _TILE_PX
    while tile_px >= _SMALLEST_TILE_PX:
        try:
            yield from _Frame(request, _plan(request, device), tile_px, min(halo_px, tile_px // 6)).steps()
            return
        except torch.OutOfMemoryError:
            tile_px //= 2
    raise DcodError(f"The {device.type} device is out of memory: close other programs, or choose the cpu.")


class _Frame:
    def __init__(self, request: Request, plan: Plan, tile_px: int, halo_px: int) -> None:
        self._request, self._plan, self._halo_px = request, plan, halo_px
        self._binning = min(map(useful_binning, request.holograms))
        self._holograms = tuple(coarser_hologram(hologram, self._binning) for hologram in request.holograms)
        rows, columns = self._holograms[0].intensity.shape
        self._shape = rows, columns
        self._start = coarser(request.start.field, self._binning) if request.start else None
        self._tile_px = tile_px
        self._parts = self._cut(tile_px)
        self._warnings = [warning for hologram in request.holograms for warning in hologram.warnings]

    def steps(self) -> Iterator[Step]:
        first, foci = self._holograms[0], []
        waiting = Step(0.0, math.nan, self._estimate, interim=True)
        for patch in patches_for_tilt(self._shape):
            yield waiting
            foci += focus_of(patch, first)
        tilt = tilt_through(foci, first)
        sharp_px = max(
            tilt.side_px_within(first.optics.depth_of_focus_um), 7 * self._halo_px, _SMALLEST_TILE_PX
        )
        if sharp_px < self._tile_px:
            self._parts = self._cut(round(sharp_px))
        for misfit in fitted_together(sorted(self._parts, key=self._distance_from_view), self._plan, tilt):
            done = fmean(part.done for part in self._parts)
            if done == 1:
                self._judge(tilt)
            yield Step(done, misfit, self._estimate)

    def _cut(self, tile_px: int) -> list[Part]:
        return [
            Part(tile, self._holograms, self._start)
            for tile in lay_tiles(self._shape, tile_px, self._halo_px)
        ]

    def _distance_from_view(self, part: Part) -> float:
        rows, columns = self._request.holograms[0].intensity.shape
        view, core = self._request.first or Region(0, 0, columns, rows), part.tile.core
        return math.dist(view.centre, [self._binning * position for position in core.centre])

    def _judge(self, tilt: Tilt) -> None:
        misfit, noise, clear_share = np.mean(
            [(part.misfit, part.noise, part.clear_share) for part in self._parts], axis=0
        )
        self._warnings += fit_warnings(misfit, noise, clear_share, self._request.recipe.detail)
        if any(part.is_ambiguous for part in self._parts):
            self._warnings.append(REGULAR_PATTERN)
        if tilt == Tilt():
            self._warnings += focus_warnings(self._request.holograms[0])

    def _estimate(self) -> Estimate:
        tiles, fields, clear_shares = zip(
            *((part.tile, part.field(), part.clear_share) for part in self._parts), strict=True
        )
        field = join(self._shape, tiles, fields, clear_shares, blend_px=2 * self._halo_px // 3)
        rows, columns = self._request.holograms[0].intensity.shape
        return Estimate(finer(field, self._binning, (rows, columns)), warnings=tuple(self._warnings))


def _plan(request: Request, device: torch.device) -> Plan:
    """Only a finished result of this method can do without the strong start."""
    start, recipe = request.start, request.recipe
    is_warm = start is not None and not start.stopped_early and start.recipe.method == recipe.method
    steps = recipe.iterations or (schedule.WARM_STEPS if is_warm else schedule.STEPS)
    return Plan(steps, is_warm, recipe.detail, device)
