"""Samples with a known truth. They are seeded and laid out in micrometres, so they suit any optics."""

from collections.abc import Callable
from dataclasses import replace

from dcod_core.arrays import Shape
from dcod_core.errors import InputError
from dcod_core.phantoms import objects, targets, textures
from dcod_core.phantoms.sample import Sample, TrueObject, View

__all__ = ["PHANTOMS", "Sample", "TrueObject", "draw"]

PHANTOMS: dict[str, Callable[[View], Sample]] = {
    "cells": objects.cells,
    "slide": objects.slide,
    "red-cells": objects.red_cells,
    "thick-cell": objects.thick_cell,
    "beads": objects.beads,
    "discs": objects.discs,
    "bars": targets.bars,
    "phase-bars": targets.phase_bars,
    "gratings": targets.gratings,
    "tissue": textures.tissue,
    "scene": textures.scene,
}


def draw(
    name: str,
    shape: Shape,
    pixel_um: float,
    *,
    seed: int = 0,
    centre_um: tuple[float, float] = (0.0, 0.0),
    margin_px: int = 0,
    scale: float = 1.0,
) -> Sample:
    """The frame of a phantom round `centre_um` (x, y). Frames that overlap agree, except those of `cells`,
    which leaves out the cells of `slide` that the frame would cut.

    `scale` enlarges everything sideways, to suit coarse pixels.
    """
    if name not in PHANTOMS:
        raise InputError(f"There is no phantom called {name!r}: choose from {', '.join(PHANTOMS)}.")
    centre = centre_um[0] / scale, centre_um[1] / scale
    sample = PHANTOMS[name](View(shape, pixel_um / scale, centre, margin_px, seed))
    enlarged = tuple(
        TrueObject(x * scale, y * scale, area * scale**2, integral * scale**2)
        for x, y, area, integral in sample.objects
    )
    return replace(sample, pixel_um=pixel_um, objects=enlarged)
