"""Fitting one field to the holograms of one tile."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch

from dcod_core.arrays import Field
from dcod_core.frame import Region
from dcod_core.hologram import Hologram
from dcod_core.solver.ceiling import Ceiling
from dcod_core.solver.descent import Descent
from dcod_core.solver.prior import Prior
from dcod_core.solver.pyramid import Pyramid
from dcod_core.solver.review import hides_detail, is_dark_grating
from dcod_core.solver.schedule import Pace, TextureStrengths, for_dark_lines, for_fine_amplitude, strengths
from dcod_core.solver.sensor import Sensor
from dcod_core.solver.slopes import Slopes
from dcod_core.solver.survey import survey
from dcod_core.solver.texture import TexturePrior
from dcod_core.solver.thick import thickened_cells

_REWEIGH_EVERY = 6
_SETTLING_STEPS = 4  # at first the field changes too fast for its weights to last
_NOISE_PER_ERROR = 1.4
_LAST_STAGE_TO_JUDGE_NOISE = 0.65  # later the prior is weak enough to fit some of the noise
_FEWEST_STEPS_TO_REVIEW = 60


class Plan(NamedTuple):
    steps: int
    first_stage: float
    detail: float
    device: torch.device

    def stages(self, steps: int) -> Iterator[tuple[float, bool]]:
        """Each step's place in the schedule, and whether it renews the weights."""
        for step in range(steps):
            stage = self.first_stage + (1 - self.first_stage) * step / steps
            yield stage, step < _SETTLING_STEPS or step % _REWEIGH_EVERY == 0


class Fit:
    def __init__(self, holograms: Sequence[Hologram], plan: Plan, start: Field | None = None) -> None:
        self._holograms, self._plan = holograms, plan
        self._sensor = Sensor(holograms, plan.device)
        grid, self._region = self._sensor.grid, self._sensor.region
        self._whole = Region(0, 0, grid[1], grid[0])
        self.survey = survey(holograms[0])
        self.misfit = math.inf  # the mean squared error
        self.steps_taken = 0
        self.is_ambiguous = self.survey.is_periodic and len(holograms) == 1
        self._start = None if start is None else self._mirrored_into_gap(start)
        self._descent = self._descent_from(self._start)

    def field(self) -> Field:
        return self._descent.field(self._region)

    def run(self) -> Iterator[float]:
        """Yields the share that is done after each step. A hard sample adds steps of its own."""
        steps, prior = self._plan.steps, Prior(self._sensor.grid, self._new_ceiling())
        rest, count, done = self._usual_steps(prior), steps, 0.0
        if steps >= _FEWEST_STEPS_TO_REVIEW:
            for step, _ in enumerate(islice(rest, steps // (4 if self._plan.first_stage else 2)), 1):
                count, done = steps - step, step / steps
                yield done
            if is_dark_grating(self.survey, prior.material):
                self._sensor = Sensor(self._holograms, self._plan.device)  # its drift was misled
                rest, self.is_ambiguous = self._texture_steps(for_dark_lines, count), False
            elif hides_detail(self.field(), self._pull(), prior.material, self.survey):
                rest, count = self._texture_steps(for_fine_amplitude, steps), steps
            else:
                for _ in self._thickening_steps():
                    yield done
        del prior  # its memory goes with the steps that use it
        for step, _ in enumerate(rest, 1):
            yield 1 - (1 - done) * (1 - step / count)

    def _usual_steps(self, prior: Prior) -> Iterator[None]:
        descent, noise = self._descent, self.survey.noise
        for _ in range(0 if self._start is None else 8):
            prior.learn(descent.planes, self._region)
        for stage, is_due in self._plan.stages(self._plan.steps):
            if is_due:
                prior.learn(descent.planes, self._region)
                # In a crowded hologram fringes pass for noise, until the fit explains them.
                if stage < _LAST_STAGE_TO_JUDGE_NOISE:
                    noise = min(self.survey.noise, _NOISE_PER_ERROR * math.sqrt(self.misfit))
                averaged = self.survey._replace(noise=noise / math.sqrt(len(self._holograms)))
                current = strengths(stage, averaged, prior.material.purity, self._plan.detail)
                prior.reweigh(descent.planes, current)
                descent.reweigh(prior, current.pace)
            self._step(prior, current.pace, is_due * current.drift_trust)
            yield

    def _texture_steps(
        self, schedule: Callable[[float, float], TextureStrengths], steps: int
    ) -> Iterator[None]:
        # The usual prior has only harmed a start that was textured already.
        start = self._descent.field(self._whole) if self._start is None else self._start
        self._descent = descent = self._descent_from(start)
        prior = TexturePrior(self._sensor.grid, self._new_ceiling())
        for stage, is_due in self._plan.stages(steps):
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

    def _thickening_steps(self) -> Iterator[None]:
        for cell in thickened_cells(self._holograms[0], self.field(), self._plan.device):
            if cell:
                self._descent.place(cell.field, cell.region.moved(self._region.x, self._region.y))
            yield

    def _pull(self) -> Field:
        pull, _ = self._sensor.gradient(self._descent.planes.field)
        return np.asarray(pull.view(self._sensor.grid)[self._region.slices].cpu())

    def _descent_from(self, start: Field | None) -> Descent:
        grid, device = self._sensor.grid, self._plan.device
        pyramid = Pyramid(grid, self._holograms[0].optics.plane_wave, self.survey.slope_squared, device)
        descent = Descent(grid, pyramid, device)
        if start is not None:
            descent.place(start, self._whole)
        return descent

    def _new_ceiling(self) -> Ceiling:
        return Ceiling(self._sensor.grid, self._region, self._plan.device)

    def _mirrored_into_gap(self, start: Field) -> Field:
        (rows, columns), (x, y, width, height) = self._sensor.grid, self._region
        return np.pad(start, ((y, rows - y - height), (x, columns - x - width)), mode="symmetric")
