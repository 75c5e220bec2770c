"""A second try at objects that have come out as a false lens, with rings in its amplitude.

Two things make nearly the hologram of such a lens: a cell so thick that it focuses the light short of the
sensor, and an opaque speck. Descent cannot get from the lens to either. Douglas and Rachford's reflections
can, between what the hologram says and an object that only delays or only absorbs.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from dcod_core.arrays import Field, Mask
from dcod_core.frame import Region
from dcod_core.hologram import Hologram
from dcod_core.illumination import find_illumination
from dcod_core.solver.sensor import Sensor

_WIDEST_PX = 192
_LEAST_DEEP_AREA_PX, _LEAST_DEEP_SHARE = 60, 0.1
_FRINGES_PX = 40  # of the hologram round an object
_ROUNDS_A_BOUT = 12
_RELAXATION = 0.02  # keeps the reflections near a solution where noise leaves no exact one
_LEAST_MISFIT_RATIO = 1.15  # a thicker cell is sought only if wiping the rings off spoils the fit this much
_MOST_MISFIT_LEFT = 0.12  # of what the wiping costs
_MOST_FAILURES_IN_A_ROW = 2  # then the sample's objects are most likely mixed by nature


class Repair(NamedTuple):
    region: Region
    field: Field


def repaired_lenses(hologram: Hologram, field: Field, device: torch.device) -> Iterator[Repair | None]:
    """For each suspect its better field, or None."""
    light, _ = find_illumination(field)
    transmission, failures = field / light, 0
    matter = cv2.GaussianBlur((np.abs(transmission - 1) > 0.3).astype(np.float32), (0, 0), 3) > 0.25
    tidied = np.where(matter, field, light)
    for region, inside in _suspects(transmission, matter):
        better = _Patch(hologram, tidied, region, inside, device).retried(light[region.slices].mean())
        if better is not None:
            tidied[region.slices] = better
        yield None if better is None else Repair(region, better)
        failures = failures + 1 if better is None else 0
        if failures == _MOST_FAILURES_IN_A_ROW:
            return


def _suspects(transmission: Field, matter: Mask) -> list[tuple[Region, Mask]]:
    """Objects with an uneven amplitude and a delay that is large or negative, the deepest first."""
    outlines, _ = cv2.findContours(matter.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    found = []
    for outline in outlines:
        region = Region(*cv2.boundingRect(outline))
        if max(region.width, region.height) > _WIDEST_PX:
            continue
        inside = np.zeros((region.height, region.width), np.uint8)
        cv2.fillPoly(inside, [outline], (1,), offset=(-region.x, -region.y))
        values = transmission[region.slices][inside > 0]
        deep = np.minimum(values.real, values.imag) < -0.2
        if deep.sum() >= max(_LEAST_DEEP_AREA_PX, _LEAST_DEEP_SHARE * deep.size):
            dark, bright = np.percentile(np.abs(values), (5, 95))
            if dark < 0.88 and bright > 0.9:
                found.append((-deep.mean(), region, inside > 0))
    return [(region, inside) for _, region, inside in sorted(found, key=lambda suspect: suspect[0])]


class _Patch:
    """One object and its fringes, on a small grid of their own."""

    def __init__(
        self, hologram: Hologram, field: Field, region: Region, inside: Mask, device: torch.device
    ) -> None:
        x, y = max(region.x - _FRINGES_PX, 0), max(region.y - _FRINGES_PX, 0)
        seen = Region(
            x, y, region.x - x + region.width + _FRINGES_PX, region.y - y + region.height + _FRINGES_PX
        )
        self._sensor = sensor = Sensor([hologram.cropped(seen)], device)
        sensor.damping.zero_()  # reflections would make it raise what it should damp
        self._brightness = math.sqrt(hologram.intensity[seen.slices].mean())
        left, top = x - sensor.region.x, y - sensor.region.y
        rows = np.arange(top, top + sensor.grid[0]).clip(0, field.shape[0] - 1)
        columns = np.arange(left, left + sensor.grid[1]).clip(0, field.shape[1] - 1)
        self._present = torch.from_numpy(field[np.ix_(rows, columns)] / self._brightness).to(device)
        self._place, outline = region.moved(-left, -top).slices, np.zeros(sensor.grid, np.uint8)
        outline[self._place] = inside
        depth_px = torch.from_numpy(cv2.distanceTransform(outline, cv2.DIST_L2, cv2.DIST_MASK_5)).to(device)
        self._inside, self._dome = depth_px > 0, 1 - (1 - depth_px / depth_px.max()) ** 2

    def retried(self, background: complex) -> Field | None:
        present, inside, light = self._present, self._inside, complex(background) / self._brightness
        # A cell absorbs as much in all as its false lens.
        level = present[inside].abs().square().mean().sqrt()

        def delaying(field: Tensor) -> Tensor:
            return torch.where(inside, field.sgn().mul_(level), present)

        def absorbing(field: Tensor) -> Tensor:
            return torch.where(inside, (field / light).real.clamp(0, 1) * light, present)

        ringed, wiped = self._sensor.pull(present)[1], self._sensor.pull(delaying(present))[1]
        tries = [(absorbing, present * ~inside, 2)]
        if wiped > _LEAST_MISFIT_RATIO * ringed:
            for turns, bouts in ((1, 7), (0.5, 3)):
                tries.append((delaying, present * torch.exp(2j * math.pi * turns * self._dome), bouts))
        for projection, state, bouts in tries:
            for found in self._reflections(projection, state, bouts):
                if self._sensor.pull(found)[1] - ringed < _MOST_MISFIT_LEFT * (wiped - ringed):
                    return np.asarray((found[self._place] * self._brightness).cpu())
        return None

    def _reflections(
        self, projection: Callable[[Tensor], Tensor], state: Tensor, bouts: int
    ) -> Iterator[Tensor]:
        for _ in range(bouts):
            for _ in range(_ROUNDS_A_BOUT):
                step, _ = self._sensor.pull(state)
                agreeing = state - step
                state = projection(agreeing - step).add_(step).lerp_(agreeing, _RELAXATION)
            yield projection(agreeing)
