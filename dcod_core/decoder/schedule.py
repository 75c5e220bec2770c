"""How a decoder's fit is laid out, in steps and in tiles. It needs no torch."""

from typing import NamedTuple

from dcod_core.arrays import Shape
from dcod_core.optics import PlaneWave
from dcod_core.propagation import reach_px
from dcod_core.recipe import Recipe
from dcod_core.tiling import Tile, lay_tiles

RANDOMISE_EVERY = 500
BLEND_PX = 32
_LARGEST_TILE_PX = 768  # a decoder keeps about 3 kB a pixel
_LATE_SHARE = 1 / 7  # 5,000 steps of 35,000
_STEPS_FROM_A_START = 2_000
_IMITATING_SHARE = 1 / 2
_PACE_AFTER_A_START = 0.1


class Schedule(NamedTuple):
    steps: int
    imitating: int  # the first steps, which copy a starting result and do not look at the hologram
    weight_decay: float
    randomise: bool
    refine: bool
    bound: bool
    phase_only: bool

    @property
    def late(self) -> int:
        """The first step of the refinement, and of those from which the best fit is the result."""
        return self.steps - round(self.steps * _LATE_SHARE)

    def pace_at(self, step: int) -> float:
        """A factor of rate and decay. At full pace a decoder soon forgets the start's smooth phase."""
        return _PACE_AFTER_A_START if 0 < self.imitating <= step else 1.0

    def decay_at(self, step: int) -> float:
        return self.weight_decay * self.pace_at(step) / (10 if self.refine and step >= self.late else 1)

    def disturbances_by(self, step: int) -> int:
        """How often the input has been randomised."""
        if self.refine:
            step = min(step, self.late - 1)
        return max(step - self.imitating, 0) // RANDOMISE_EVERY if self.randomise else 0


def schedule_for(recipe: Recipe, *, has_start: bool) -> Schedule:
    phase_only = recipe.method == "physennet"
    if has_start:
        published = _STEPS_FROM_A_START
    elif phase_only:
        published = 20_000
    else:
        published = 35_000 if recipe.refine else 30_000
    steps = recipe.iterations or published
    imitating = int(steps * _IMITATING_SHARE) if has_start else 0
    if phase_only:
        return Schedule(steps, imitating, 0.0, randomise=False, refine=False, bound=True, phase_only=True)
    return Schedule(
        steps, imitating, recipe.weight_decay, recipe.randomise, recipe.refine, recipe.bound, phase_only=False
    )


def tiles_for(shape: Shape, wave: PlaneWave) -> list[Tile]:
    return lay_tiles(
        shape, _LARGEST_TILE_PX, min(max(round(reach_px(wave)), BLEND_PX), _LARGEST_TILE_PX // 4)
    )
