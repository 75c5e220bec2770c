"""The strength of each part of the prior, from a strong convex start to a weak and selective end."""

import math
from typing import NamedTuple

import numpy as np

from dcod_core.solver.survey import Survey

STEPS = 240
WARM_STEPS = 72  # from an earlier result
WARM_STAGE = 0.5  # where in the schedule such a run begins

_USUAL_CONTRAST = 0.15
_USUAL_NOISE = 0.01
# No real hologram follows the physics more closely than this, whatever its noise.
_ERROR_FLOOR, _ERROR_PER_CONTRAST = 0.006, 0.08
_DETAIL_RANGE = 3.0  # the control scales the noise by up to this, either way


class Strengths(NamedTuple):
    edges: float  # weight of total variation
    knee: float  # a slope above which an edge costs little more
    rounding: float  # a slope below which total variation turns quadratic
    flatness: float  # weight of the logarithm of the local slope energy
    flat_slope: float  # below this a neighbourhood counts as flat
    release: float  # how completely a textured neighbourhood is left alone
    material: float  # weight of the stray slope
    ceiling: float  # weight of amplitude above that of the clear background
    momentum: float
    phase_momentum: float


def strengths(stage: float, survey: Survey, purity: float, detail: float) -> Strengths:
    """`stage` runs from 0 to 1. The start follows the hologram's contrast and the end its noise."""

    def between(*knots: float) -> float:
        return math.exp(np.interp(stage, np.linspace(0, 1, len(knots)), np.log(knots)))

    error = math.hypot(survey.noise, _ERROR_FLOOR, _ERROR_PER_CONTRAST * survey.contrast)
    noise = error / math.hypot(_USUAL_NOISE, _ERROR_FLOOR)
    contrast = max(survey.contrast, 1e-3) / _USUAL_CONTRAST
    early, late = math.sqrt(contrast) * noise**0.55, noise * _DETAIL_RANGE**-detail
    late_edges = contrast * late**0.7
    # A single material needs little else to settle it, and total variation would flatten its cells.
    relief = 0.015 ** (purity * stage**0.14 / (1 + 0.5 * contrast**2))
    return Strengths(
        edges=relief * between(0.165 * early, 0.01 * math.sqrt(early * late_edges), 0.0094 * late_edges),
        knee=between(2, 0.2),
        rounding=between(0.2 * early, 0.01 * late**1.5),
        flatness=between(6.5e-4 * early**2, 1.5e-4 * early * late**0.65, 1.5e-4 * late**1.3),
        flat_slope=between(0.04 * early, 0.003 * late**1.5),
        release=0.07 * purity * stage,
        material=purity * between(1, 0.6),
        ceiling=between(1.5, 0.07),
        momentum=1 - between(0.01, 0.021),
        phase_momentum=1 - between(0.016, 0.03),
    )
