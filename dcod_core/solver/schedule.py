"""The strength of each part of the prior, from a strong convex start to a weak and selective end."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from dcod_core.solver.survey import Survey

STEPS = 192
WARM_STEPS = 54  # from an earlier result

_USUAL_CONTRAST = 0.15
_USUAL_NOISE = 0.01
_LEAST_USUAL_PEAK = 0.25
# No real hologram follows the physics more closely than this, whatever its noise.
_ERROR_FLOOR, _ERROR_PER_CONTRAST = 0.006, 0.08
_DETAIL_RANGE = 8.0  # the control scales the last weight of the edges by up to this, either way


class Pace(NamedTuple):
    momentum: float
    phase_momentum: float
    caution: float  # the pyramid's levels overlap and step together, so each must leave room for the others


class Strengths(NamedTuple):
    edges: float  # weight of total variation
    knee: float  # a slope above which an edge costs little more
    rounding: float  # a slope below which total variation turns quadratic
    flatness: float  # weight of the logarithm of the local slope energy
    flat_slope: float  # below this a neighbourhood counts as flat
    release: float  # how completely a textured neighbourhood is left alone
    material: float  # weight of the stray slope
    ceiling: float  # weight of amplitude above that of the clear background
    drift_trust: float  # how far the plane of the fit may follow the misfit
    pace: Pace


def strengths(stage: float, survey: Survey, purity: float, opacity: float, detail: float) -> Strengths:
    """`stage` runs from 0 to 1. The start follows the hologram's contrast and the end its noise."""
    between = partial(_between, stage)
    # Shadows belong to a sample that absorbs, and only get in the way of one that delays.
    seen_contrast = survey.contrast ** (1 - opacity) * survey.whole_contrast**opacity
    # A faint sample is treated as an ordinary one, scaled down.
    scale = min(max(survey.peak / _LEAST_USUAL_PEAK, 0.01), 1)
    measured_contrast, measured_noise = max(seen_contrast / scale, 1e-3), survey.noise / scale
    error = math.hypot(measured_noise, _ERROR_FLOOR, _ERROR_PER_CONTRAST * measured_contrast)
    noise = error / math.hypot(_USUAL_NOISE, _ERROR_FLOOR)
    contrast = measured_contrast / _USUAL_CONTRAST
    early, late_edges = math.sqrt(contrast) * noise**0.55, contrast * noise**0.7
    # Weights should go with the noise's variance, but only in a dim hologram is it surely all noise.
    dimness = min(3 * (measured_noise / measured_contrast) ** 2, 1)
    late_flatness = noise ** (1.3 + 0.65 * dimness)
    edges = between(0.165 * early, 0.01 * math.sqrt(early * late_edges), 0.0094 * late_edges)
    flatness = between(6.5e-4 * early**2, 1.5e-4 * early * math.sqrt(late_flatness), 1.5e-4 * late_flatness)
    # A single material needs little else to settle it, and total variation would flatten its cells.
    relief = 0.015 ** (purity * stage**0.14 / (1 + 0.5 * contrast**2))
    smoothing = _smoothing(stage, detail)
    return Strengths(
        edges=scale * edges * relief * smoothing,
        knee=scale * between(2, 0.2),
        rounding=scale * between(0.2 * early, 0.01 * noise**1.5),
        flatness=scale**2 * flatness * smoothing**0.25,
        flat_slope=scale * between(0.04 * early, 0.003 * noise ** (1.5 - 0.5 * dimness)),
        release=0.07 * purity * stage,
        material=purity * between(1, 0.6),
        # Its work is done by the last quarter, and a clear bead does gather light.
        ceiling=between(1.5, 0.085) * between(1, 1, 1, 1, 0.1 ** (1 - opacity)),
        # In a mixed sample a better fit is no sign of a better focus.
        drift_trust=purity**2 if purity > 0.1 and 0.08 < stage < 0.85 else 0.0,
        pace=_usual_pace(stage, caution=2.5 * 0.15**purity),
    )


class Grain(NamedTuple):
    """A squared slope costs `weight` where slopes are usual, and less by `power` of their local energy."""

    weight: float
    least_slope: float
    power: float


class TextureStrengths(NamedTuple):
    amplitude: Grain
    phase: Grain
    ceiling: float
    pace: Pace


def for_fine_amplitude(stage: float, detail: float) -> TextureStrengths:
    """Amplitude with fine detail everywhere, over a phase with edges of its own."""
    between, smoothing = partial(_between, stage), _smoothing(stage, detail)
    return TextureStrengths(
        amplitude=Grain(between(0.55, 0.09) * smoothing, 0.02, 0.6),
        phase=Grain(between(0.9, 0.09) * smoothing, between(0.02, 0.05), 0.75),
        ceiling=between(4.5, 0.03),
        pace=Pace(1 - between(0.011, 0.019), 1 - between(0.04, 0.017), caution=0.5),
    )


def for_dark_lines(stage: float, detail: float) -> TextureStrengths:
    """The lines of a grating are nearly free, while its phase and the clear parts are held flat."""
    between = partial(_between, stage)
    return TextureStrengths(
        amplitude=Grain(between(0.025, 0.9) * _smoothing(stage, detail), 0.026, 2),
        phase=Grain(between(80, 1.2), between(0.1, 0.014), 1),
        ceiling=between(10, 1.7),
        pace=_usual_pace(stage, caution=3),
    )


def _usual_pace(stage: float, caution: float) -> Pace:
    return Pace(1 - _between(stage, 0.01, 0.021), 1 - _between(stage, 0.016, 0.03), caution)


def _smoothing(stage: float, detail: float) -> float:
    return math.pow(_DETAIL_RANGE, -detail * stage)


def _between(stage: float, *knots: float) -> float:
    return math.exp(np.interp(stage, np.linspace(0, 1, len(knots)), np.log(knots)))
