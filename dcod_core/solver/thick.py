"""A second try at cells so thick that they focus the light short of the sensor.

A weaker lens with a dark ring in it makes the same hologram, and descent cannot get from one to the other.
Douglas and Rachford's reflections can, between what the hologram says and a cell that absorbs nothing.
"""

from collections.abc import Iterator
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
_LEAST_DEEP_AREA_PX, _LEAST_DEEP_SHARE = 80, 0.18
_FRINGES_PX = 40  # of the hologram round a cell
_BOUTS, _ROUNDS_A_BOUT = 8, 12
_RELAXATION = 0.02  # keeps the reflections near a solution where noise and absorption leave no exact one
# Wiping the rings off must spoil the fit by this much, and a clear cell must win nearly all of it back.
_LEAST_MISFIT_RATIO, _MOST_MISFIT_LEFT = 1.15, 0.12
_MOST_FAILURES_IN_A_ROW = 2  # then the rest are most likely dust too


class Cell(NamedTuple):
    region: Region
    field: Field


def thickened_cells(hologram: Hologram, field: Field, device: torch.device) -> Iterator[Cell | None]:
    """For each suspect its better field, or None."""
    light, _ = find_illumination(field)
    transmission, failures = field / light, 0
    matter = cv2.GaussianBlur((np.abs(transmission - 1) > 0.3).astype(np.float32), (0, 0), 3) > 0.25
    tidied = np.where(matter, field, light)
    for region, inside in _suspects(transmission, matter):
        better = _retried(hologram, tidied, region, inside, device)
        if better is not None:
            tidied[region.slices] = better
        yield None if better is None else Cell(region, better)
        failures = failures + 1 if better is None else 0
        if failures == _MOST_FAILURES_IN_A_ROW:
            return


def _suspects(transmission: Field, matter: Mask) -> list[tuple[Region, Mask]]:
    """Objects with a large delay and with rings both bright and dark, the deepest first."""
    outlines, _ = cv2.findContours(matter.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    found = []
    for outline in outlines:
        region = Region(*cv2.boundingRect(outline))
        if max(region.width, region.height) > _WIDEST_PX:
            continue
        inside = np.zeros((region.height, region.width), np.uint8)
        cv2.fillPoly(inside, [outline], (1,), offset=(-region.x, -region.y))
        values = transmission[region.slices][inside > 0]
        deep = values.real < -0.2
        if deep.sum() >= max(_LEAST_DEEP_AREA_PX, _LEAST_DEEP_SHARE * deep.size):
            dark, bright = np.percentile(np.abs(values), (5, 95))
            if dark < 0.85 and bright > 1.03:
                found.append((-deep.mean(), region, inside > 0))
    return [(region, inside) for _, region, inside in sorted(found, key=lambda suspect: suspect[0])]


def _retried(
    hologram: Hologram, field: Field, region: Region, inside: Mask, device: torch.device
) -> Field | None:
    x, y = max(region.x - _FRINGES_PX, 0), max(region.y - _FRINGES_PX, 0)
    patch = Region(
        x, y, region.x + region.width + _FRINGES_PX - x, region.y + region.height + _FRINGES_PX - y
    )
    sensor = Sensor([hologram.cropped(patch)], device)
    sensor.damping.zero_()  # reflections would make it raise what it should damp
    left, top = x - sensor.region.x, y - sensor.region.y
    rows, columns = (
        np.arange(first, first + size) for first, size in zip((top, left), sensor.grid, strict=True)
    )
    around = field[np.ix_(rows.clip(0, len(field) - 1), columns.clip(0, field.shape[1] - 1))]
    levels, place = np.zeros(sensor.grid, np.float32), region.moved(-left, -top).slices
    levels[place] = inside * np.sqrt(
        np.square(np.abs(around[place][inside])).mean()
    )  # it absorbs as much in all
    depth_px = cv2.distanceTransform((levels > 0).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    raised = around * np.exp(-2j * np.pi * (1 - depth_px / depth_px.max()) ** 2)  # a dome, one turn high
    brightness = np.sqrt(hologram.intensity[patch.slices].mean())
    images = (torch.from_numpy(image / brightness).to(device) for image in (around, raised, levels))
    better = _reflected(sensor, *images)
    return None if better is None else np.asarray(better[place].cpu()) * brightness


def _reflected(sensor: Sensor, present: Tensor, state: Tensor, levels: Tensor) -> Tensor | None:
    outside = present * (levels == 0)

    def pull(field: Tensor) -> tuple[Tensor, float]:
        """Taking the whole gradient off a field makes it agree with the hologram."""
        gradient, misfit = sensor.gradient(torch.view_as_real(field).view(-1, 2).T)
        return gradient.view(sensor.grid), misfit

    def made_clear(field: Tensor) -> Tensor:
        return torch.addcmul(outside, field.sgn(), levels)

    ringed_misfit, wiped_misfit = pull(present)[1], pull(made_clear(present))[1]
    if wiped_misfit < _LEAST_MISFIT_RATIO * ringed_misfit:
        return None
    for _ in range(_BOUTS):
        for _ in range(_ROUNDS_A_BOUT):
            step, _ = pull(state)
            agreeing = state - step
            state = made_clear(agreeing - step).add_(step).lerp_(agreeing, _RELAXATION)
        cell = made_clear(agreeing)
        if pull(cell)[1] - ringed_misfit < _MOST_MISFIT_LEFT * (wiped_misfit - ringed_misfit):
            return cell
    return None
