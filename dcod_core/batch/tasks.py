"""A job made ready for the engine. It holds its own pixels, so it can be sent to another machine."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dcod_core.engine import Run
from dcod_core.hologram import Hologram
from dcod_core.recipe import Recipe
from dcod_core.reconstruction import Reconstruction

MIN_LIKENESS = 0.5  # the correlation of two holograms, below which one is no start for the other
DRIFT = 0.1  # the share by which the distance may change from one time point to the next


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    holograms: tuple[Hologram, ...]
    recipe: Recipe
    start: Reconstruction | None = None
    checkpoint: Path | None = None

    def begin(self) -> Run:
        holograms = self.holograms
        if self.start and len(holograms) == 1 and holograms[0].optics.distance_um is None:
            holograms = (_follow_focus(holograms[0], self.start.optics.known_distance_um),)
        # A worker may not see the disk that the results go to.
        checkpoint = self.checkpoint if self.checkpoint and self.checkpoint.parent.is_dir() else None
        return Run(holograms, self.recipe, start=self.start, checkpoint=checkpoint)

    def finish(self) -> Reconstruction:
        return self.begin().finish()


def follows(hologram: Hologram, earlier: Hologram) -> bool:
    """Whether the two show much the same scene. A stack may also hold cuts, channels or other positions."""
    if hologram.intensity.shape != earlier.intensity.shape:
        return False
    if hologram.optics.refocused(None) != earlier.optics.refocused(None):
        return False
    step = max(1, min(hologram.intensity.shape) // 256)
    one, other = (image.intensity[::step, ::step].ravel() for image in (hologram, earlier))
    with np.errstate(invalid="ignore"):
        return bool(np.corrcoef(one, other)[0, 1] >= MIN_LIKENESS)


def _follow_focus(hologram: Hologram, last_um: float) -> Hologram:
    from dcod_core.focus import NoFocusError, find_focus

    with suppress(NoFocusError):
        last_um = find_focus(hologram, (last_um * (1 - DRIFT), last_um * (1 + DRIFT)))
    return hologram.refocused(last_um)
