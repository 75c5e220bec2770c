"""What a method is given and what it yields."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dcod_core.arrays import Field
from dcod_core.frame import Region
from dcod_core.hologram import Hologram
from dcod_core.recipe import Recipe
from dcod_core.reconstruction import Reconstruction


@dataclass(frozen=True, kw_only=True, eq=False)
class Request:
    holograms: tuple[Hologram, ...]  # heights of one sample, all of one size, each with its distance
    recipe: Recipe
    start: Reconstruction | None = None  # a result of the same size to carry on from
    first: Region | None = None  # the part to do first; it does not change the result
    checkpoint: Path | None = None  # a file in which a long method keeps its state, and resumes from


class Estimate(NamedTuple):
    """The sample's transmission at any gain and constant phase, at the size of the holograms."""

    field: Field
    warnings: tuple[str, ...] = ()


class Step(NamedTuple):
    done: float  # the share of the work, up to 1
    misfit: float  # mean squared error of the predicted hologram, on the method's own scale
    estimate: Callable[[], Estimate]  # the best so far; valid until the next step is asked for
    interim: bool = False  # a pause inside a long step, so that it can be stopped; repeats the last step
