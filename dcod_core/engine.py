"""The one path from holograms to a result, shared by the window, the command and Python."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dcod_core.calibrate import calibrate
from dcod_core.errors import InputError
from dcod_core.focus import find_focus
from dcod_core.frame import Frame, Region
from dcod_core.hologram import Hologram
from dcod_core.methods import method_named
from dcod_core.methods.base import Request, Step
from dcod_core.optics import Optics
from dcod_core.prepare import prepare
from dcod_core.recipe import Recipe
from dcod_core.reconstruction import Reconstruction


class Run:
    """One reconstruction. Iterate to advance it, leave the loop to stop it, and ask for `result` at any step.

    Holograms with no distance are focused before the first step.
    """

    def __init__(
        self,
        holograms: Hologram | Sequence[Hologram],
        recipe: Recipe | None = None,
        *,
        start: Reconstruction | None = None,
        first: Region | None = None,
        checkpoint: Path | None = None,
    ) -> None:
        self.request = Request(
            holograms=(holograms,) if isinstance(holograms, Hologram) else tuple(holograms),
            recipe=recipe or Recipe(),
            start=start,
            first=first,
            checkpoint=checkpoint,
        )
        _check(self.request)
        self.misfits: list[float] = []
        self._step: Step | None = None
        self._steps = self._solve()

    def __iter__(self) -> Iterator[Step]:
        return self

    def __next__(self) -> Step:
        self._step = next(self._steps)
        if not self._step.interim:
            self.misfits.append(self._step.misfit)
        return self._step

    def _solve(self) -> Iterator[Step]:
        self.request = replace(self.request, holograms=tuple(map(self._focused, self.request.holograms)))
        yield from method_named(self.request.recipe.method).solve(self.request)

    def _focused(self, hologram: Hologram) -> Hologram:
        if hologram.optics.distance_um is not None:
            return hologram
        return hologram.refocused(find_focus(hologram))

    def finish(self) -> Reconstruction:
        for _ in self:
            pass
        return self.result()

    def result(self) -> Reconstruction:
        """The best picture so far."""
        step = self._step or next(self)
        estimate, holograms = step.estimate(), self.request.holograms
        amplitude, phase_rad = calibrate(estimate.field)
        warnings = [*(warning for hologram in holograms for warning in hologram.warnings), *estimate.warnings]
        return Reconstruction(
            amplitude=amplitude,
            phase_rad=phase_rad,
            optics=holograms[0].optics,
            recipe=self.request.recipe,
            inputs=tuple(hologram.provenance for hologram in holograms),
            distances_um=tuple(hologram.optics.known_distance_um for hologram in holograms),
            started_from=self.request.start.origin if self.request.start else None,
            first=self.request.first if step.done < 1 else None,
            misfits=tuple(self.misfits),
            stopped_early=step.done < 1,
            threads=torch.get_num_threads() if (torch := sys.modules.get("torch")) else None,
            warnings=tuple(dict.fromkeys(warnings)),
        )


def reconstruct(
    image: ArrayLike, optics: Optics, *, background: ArrayLike | None = None, **settings: Any
) -> Reconstruction:
    """Amplitude and phase from an array of intensities. `settings` are the fields of `Recipe`."""
    empty_frame = None if background is None else Frame(counts=np.asarray(background))
    hologram = prepare(Frame(counts=np.asarray(image)), optics, background=empty_frame)
    return Run(hologram, Recipe(**settings)).finish()


def _check(request: Request) -> None:
    method, count = method_named(request.recipe.method), len(request.holograms)
    if count not in method.heights:
        fewest, most = method.heights[0], method.heights[-1]
        wanted = "one hologram" if most == 1 else f"{fewest} to {most} heights of one sample"
        raise InputError(f"The method {method.name} takes {wanted}, but was given {count}.")
    shapes = {hologram.intensity.shape for hologram in request.holograms}
    if request.start:
        shapes.add(request.start.amplitude.shape)
    if len(shapes) > 1:
        sizes = " and ".join(f"{columns}×{rows}" for rows, columns in sorted(shapes))
        raise InputError(f"The images of one reconstruction must be of one size, not {sizes} pixels.")
