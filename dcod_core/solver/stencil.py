"""A start for openings in an opaque ground, which lets too little light through to serve as a reference.

Descent leaves a small opening there as the blur that it makes on the sensor. Douglas and Rachford's
reflections find it, between what the hologram says and a stencil whose outline is redrawn in every round,
as in the shrink-wrap method of diffraction imaging.
"""

import cmath
import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from dcod_core.hologram import Hologram
from dcod_core.solver.grids import blur_
from dcod_core.solver.sensor import Sensor

_TRIAL_PHASES_RAD = (0, 2 * math.pi / 3, -2 * math.pi / 3)  # of the ground, against the openings
_TRIAL_ROUNDS, _LAST_ROUNDS = 16, 48
_FAINTEST_GROUND = 0.03  # from a field of nothing no light would ever grow
_OUTLINE_SHARE = 0.16  # of the brightest opening; less leaves a halo on a slit, and more stunts a pinhole
_RELAXATION = 0.03


def stencils(holograms: Sequence[Hologram], device: torch.device) -> Iterator[Tensor]:
    """A field on the sensor's grid after each round. The last is the one to start from."""
    sensor = Sensor(holograms, device)
    sensor.damping.zero_()  # reflections would make it raise what it should damp
    ground = max(math.sqrt(np.percentile(holograms[0].intensity, 25)), _FAINTEST_GROUND)
    trials = {}
    for phase_rad in _TRIAL_PHASES_RAD:
        rounds = _rounds(sensor, torch.tensor(cmath.rect(ground, phase_rad), device=device))
        yield from islice(rounds, _TRIAL_ROUNDS)
        trials[sensor.pull(next(rounds))[1]] = rounds
    yield from islice(trials[min(trials)], _LAST_ROUNDS)


def _rounds(sensor: Sensor, ground: Tensor) -> Iterator[Tensor]:
    state, seen = ground.expand(sensor.grid).clone(), sensor.region.slices
    while True:
        step, _ = sensor.pull(state)
        agreeing = state - step
        reflected = (agreeing - step).real
        excess = (reflected - ground.real).view(-1)
        excess = blur_(excess, sensor.grid[1], torch.empty_like(excess), times=3).view(sensor.grid)
        is_shut = excess <= _OUTLINE_SHARE * excess[seen].max()
        ground = (agreeing[seen] * is_shut[seen]).sum() / (is_shut[seen].sum() + 1)
        field = torch.where(is_shut, ground, reflected.clamp(min=0))
        state = (field + step).lerp_(agreeing, _RELAXATION)
        yield field
