"""How long a method will take on this machine, from a short probe of its speed."""

import math
import time
from collections.abc import Callable
from functools import cache
from typing import Literal

import numpy as np

from dcod_core.arrays import Shape
from dcod_core.decoder.schedule import schedule_for, tiles_for
from dcod_core.hologram import Hologram
from dcod_core.methods import method_named, multiheight, twist
from dcod_core.optics import Optics
from dcod_core.propagation import fft2
from dcod_core.recipe import Recipe
from dcod_core.solver.schedule import STEPS as FAST_STEPS

LONG_RUN_S = 60.0  # a run is announced if it takes longer

_TYPICAL_OPTICS = Optics(wavelength_um=0.5, pixel_um=1.12, distance_um=500.0)
_TYPICAL_MARGIN_PX = 128


def estimate_seconds(recipe: Recipe, shape: Shape, heights: int = 1) -> float:
    """The first call for a decoder imports torch and times three small steps; later ones are instant."""
    if "channels" not in method_named(recipe.method).settings:
        pixels = math.prod(n + _TYPICAL_MARGIN_PX for n in shape)
        return _transforms(recipe, heights) * pixels * _transform_s_per_pixel()
    tiles = tiles_for(shape, _TYPICAL_OPTICS.plane_wave)
    pixels = sum(tile.extent.width * tile.extent.height for tile in tiles)
    steps = schedule_for(recipe, has_start=recipe.from_fast and recipe.method == "dcod").steps
    return steps * pixels * _decoder_s_per_pixel(recipe.device, recipe.channels)


def _transforms(recipe: Recipe, heights: int) -> float:
    """A method's whole work, in the time of that many Fourier transforms."""
    registering = 100 * (heights - 1)
    match recipe.method:
        case "backprop":
            return 15
        case "twist":
            return 40 * (recipe.iterations or twist.STEPS)
        case "multiheight":
            return registering + 10 * (heights - 1) * (recipe.iterations or multiheight.ROUNDS)
    return registering + (7 + 4 * heights) * (recipe.iterations or FAST_STEPS)


@cache
def _transform_s_per_pixel() -> float:
    field = np.ones((512, 512), np.complex64)
    return _least_seconds(lambda: fft2(field)) / field.size


@cache
def _decoder_s_per_pixel(device: Literal["cpu", "cuda", "mps"] | None, channels: int) -> float:
    from dcod_core.decoder.fit import Fit
    from dcod_core.devices import choose_device

    # Large enough that the arithmetic, and not the calls, sets the pace.
    side_px = (96 if channels > 128 else 128) if choose_device(device).type == "cpu" else 512
    hologram = Hologram(intensity=np.ones((side_px, side_px), np.float32), optics=_TYPICAL_OPTICS)
    recipe = Recipe(method="dcod", device=device, channels=channels)
    fit = Fit(hologram, recipe, schedule_for(recipe, has_start=False), None)
    return _least_seconds(lambda: list(fit.advance())) / side_px**2


def _least_seconds(work: Callable[[], object]) -> float:
    times_s = []
    for _ in range(3):
        begun_s = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - begun_s)
    return min(times_s)


def duration_in_words(seconds: float) -> str:
    """As in "about 3 minutes"."""
    if seconds < 1:
        return "under a second"
    units = (("day", 86400), ("hour", 3600), ("minute", 60))
    name, length = next((unit for unit in units if seconds >= 1.5 * unit[1]), ("second", 1))
    count = round(seconds / length)
    return f"about {count} {name}{'s' if count > 1 else ''}"
