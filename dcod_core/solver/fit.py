"""Fitting one field to the holograms of one tile."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from dcod_core.arrays import Field
from dcod_core.frame import Region
from dcod_core.hologram import Hologram
from dcod_core.solver.ceiling import Ceiling
from dcod_core.solver.descent import Descent
from dcod_core.solver.lenses import repaired_lenses
from dcod_core.solver.material import OPAQUE, Material
from dcod_core.solver.openings import find_openings
from dcod_core.solver.prior import Prior
from dcod_core.solver.pyramid import Pyramid
from dcod_core.solver.review import hides_detail, is_dark, is_mixed_crowd, shows_detail
from dcod_core.solver.schedule import Pace, TextureStrengths, for_dark_lines, for_fine_amplitude, strengths
from dcod_core.solver.sensor import Sensor
from dcod_core.solver.shadows import lit_part, shadows_only
from dcod_core.solver.slopes import Slopes
from dcod_core.solver.stencil import stencils
from dcod_core.solver.survey import survey
from dcod_core.solver.texture import TexturePrior

_REWEIGH_EVERY = 6
_SETTLING_STEPS = 4  # at first the field changes too fast for its weights to last
_NOISE_PER_ERROR = 1.4
_LAST_STAGE_TO_JUDGE_NOISE = 0.65  # later the prior is weak enough to fit some of the noise
_HALFWAY = 0.5
_FEWEST_STEPS_TO_REVIEW = 48


class Plan(NamedTuple):
    steps: int
    is_warm: bool  # the start is a finished result, which needs only the second half of the schedule
    detail: float
    device: torch.device


class Fit:
    def __init__(self, holograms: Sequence[Hologram], plan: Plan, start: Field | None = None) -> None:
        self._openings = find_openings(holograms[0])
        self._lit = lit_part(holograms[0].intensity) | self._openings.in_opaque_ground
        # The prior takes the clear slide to have an amplitude near 1.
        self._gain = math.sqrt(holograms[0].intensity.mean(where=self._lit)) or 1.0
        holograms = [replace(each, intensity=each.intensity / self._gain**2) for each in holograms]
        self._holograms, self._plan = holograms, plan
        self._sensor = Sensor(holograms, plan.device)
        grid, self._region = self._sensor.grid, self._sensor.region
        self._whole = Region(0, 0, grid[1], grid[0])
        self.survey = survey(holograms[0], self._lit)
        self.misfit = math.inf  # the mean squared error
        self.steps_taken = 0
        # A grating's twin is the same grating.
        self.is_ambiguous = self.survey.is_periodic and len(holograms) == 1
        self._ceiling = Ceiling(grid, self._region, self._openings.near, plan.device)
        self._has_start = start is not None
        if start is not None:
            start = start / self._gain
        elif not self._lit.all():
            start = shadows_only(holograms[0].intensity)
        self._descent = self._descent_from(None if start is None else self._mirrored_into_gap(start))

    def field(self) -> Field:
        return self._descent.field(self._region) * self._gain

    def run(self) -> Iterator[float]:
        """Yields the share that is done after each step. A hard sample adds steps of its own."""
        steps, prior = self._plan.steps, Prior(self._sensor.grid, self._ceiling)
        if self._openings.in_opaque_ground:
            prior.material = OPAQUE
            if not self._has_start and steps >= _FEWEST_STEPS_TO_REVIEW:
                yield from (0.0 for _ in self._stencil_steps())
        for _ in range(12 if self._has_start else 0):
            prior.learn(self._descent.planes, self._region, self._lit)
        early = 0 if self._plan.is_warm else math.ceil(steps / 2)
        for step, _ in enumerate(self._usual_steps(prior, _stages(0, _HALFWAY, early)), 1):
            yield step / steps
        late, schedule = steps - early, None
        if self._plan.is_warm or steps >= _FEWEST_STEPS_TO_REVIEW:
            if self.is_ambiguous and is_dark(prior.material):
                schedule, self.is_ambiguous = for_dark_lines, False
            elif not self.survey.is_periodic and self._has_fine_amplitude(prior.material):
                schedule, late = for_fine_amplitude, steps
            elif not self._plan.is_warm:
                yield from (early / steps for _ in self._repair_steps())
                if is_mixed_crowd(prior.material, self.survey.contrast):
                    late += late // 2
        rest = (
            self._texture_steps(schedule, late)
            if schedule
            else self._usual_steps(prior, _stages(_HALFWAY, 1, late))
        )
        del prior  # its memory goes with the steps that use it
        for step, _ in enumerate(rest, 1):
            yield 1 - (1 - early / steps) * (1 - step / late)

    def _stencil_steps(self) -> Iterator[None]:
        for field in stencils(self._holograms, self._plan.device):
            self._descent.place(np.asarray(field.cpu()), self._whole)
            self.misfit = self._sensor.pull(field)[1]
            self.steps_taken += 1
            yield
        self._descent, self._has_start = self._descent_from(self._descent.field(self._whole)), True

    def _usual_steps(self, prior: Prior, stages: Iterator[tuple[float, bool]]) -> Iterator[None]:
        descent, noise = self._descent, self.survey.noise
        for stage, is_due in stages:
            if is_due:
                prior.learn(descent.planes, self._region, self._lit)
                # In a crowded hologram fringes pass for noise, until the fit explains them.
                if stage < _LAST_STAGE_TO_JUDGE_NOISE:
                    noise = min(self.survey.noise, _NOISE_PER_ERROR * math.sqrt(self.misfit))
                averaged = self.survey._replace(noise=noise / math.sqrt(len(self._holograms)))
                material = prior.material
                current = strengths(stage, averaged, material.purity, material.opacity, self._plan.detail)
                prior.reweigh(descent.planes, current)
                descent.reweigh(prior, current.pace)
            self._step(prior, current.pace, is_due * current.drift_trust)
            yield

    def _texture_steps(
        self, schedule: Callable[[float, float], TextureStrengths], steps: int
    ) -> Iterator[None]:
        self._sensor = Sensor(self._holograms, self._plan.device)  # the usual prior has misled its drift
        self._descent = descent = self._descent_from(self._descent.field(self._whole))
        prior = TexturePrior(self._sensor.grid, self._ceiling)
        for stage, is_due in _stages(_HALFWAY if self._plan.is_warm else 0, 1, steps):
            if is_due:
                current = schedule(stage, self._plan.detail)
                prior.reweigh(descent.planes, current)
                descent.reweigh(prior, current.pace)
            self._step(prior, current.pace)
            yield

    def _step(self, prior: Slopes, pace: Pace, drift_trust: float = 0.0) -> None:
        pull, self.misfit = self._sensor.gradient(self._descent.planes.field, drift_trust)
        self._descent.step(prior, pull, pace)
        self.steps_taken += 1

    def _repair_steps(self) -> Iterator[None]:
        field = self._descent.field(self._region)
        for repair in repaired_lenses(self._holograms[0], field, self._plan.device):
            if repair:
                self._descent.place(repair.field, repair.region.moved(self._region.x, self._region.y))
            yield

    def _has_fine_amplitude(self, material: Material) -> bool:
        field = self._descent.field(self._region)
        if self._plan.is_warm:
            return shows_detail(field, material)
        pull = self._sensor.gradient(self._descent.planes.field)[0].view(self._sensor.grid)
        return hides_detail(field, np.asarray(pull[self._region.slices].cpu()), material, self.survey.noise)

    def _descent_from(self, start: Field | None) -> Descent:
        grid, device = self._sensor.grid, self._plan.device
        pyramid = Pyramid(grid, self._holograms[0].optics.plane_wave, self.survey.slope_squared, device)
        descent = Descent(grid, pyramid, device)
        if start is not None:
            descent.place(start, self._whole)
            pyramid.begin_gently()
        return descent

    def _mirrored_into_gap(self, start: Field) -> Field:
        (rows, columns), (x, y, width, height) = self._sensor.grid, self._region
        return np.pad(start, ((y, rows - y - height), (x, columns - x - width)), mode="symmetric")


def _stages(first: float, last: float, steps: int) -> Iterator[tuple[float, bool]]:
    """Each step's place in the schedule, and whether it renews the weights."""
    for step in range(steps):
        yield first + (last - first) * step / steps, step < _SETTLING_STEPS or step % _REWEIGH_EVERY == 0
