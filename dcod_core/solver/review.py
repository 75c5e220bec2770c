"""Judging, part of the way through a fit, whether the usual prior suits the sample."""

import cmath
import math

import cv2
import numpy as np

from dcod_core.arrays import Field
from dcod_core.solver.material import Material

_DELAYING_ANGLES_RAD = (-0.6, 0.8)
_LEAST_HIDDEN_DETAIL, _LEAST_HIDDEN_PER_NOISE = 0.026, 0.36  # in amplitude; noise alone gives up to 0.3
_LEAST_FINE_SLOPE = 0.025


def is_dark(material: Material) -> bool:
    """Of a grating, whose material is learnt only roughly."""
    return not _DELAYING_ANGLES_RAD[0] < material.angle_rad < _DELAYING_ANGLES_RAD[1]


def is_mixed_crowd(material: Material, contrast: float) -> bool:
    """With no one material to guide it, a cell in the shadow of others is slow to find its height."""
    return material.purity < 0.05 and contrast > 0.22


def hides_detail(field: Field, pull: Field, material: Material, noise: float) -> bool:
    """`pull` is the misfit's gradient. Noise pulls every way, and suppressed amplitude mainly one way."""
    if material.opacity > 0.25:
        return False
    turned = pull * field.conj() * np.complex64(cmath.rect(1, -material.angle_rad)) / (np.abs(field) + 1e-6)
    excess = math.sqrt(max(float(np.square(turned).real.mean()), 0))
    return excess > max(_LEAST_HIDDEN_DETAIL, _LEAST_HIDDEN_PER_NOISE * noise)


def shows_detail(field: Field, material: Material) -> bool:
    """Whether nearly all of a finished field has fine amplitude that its phase does not account for."""
    if material.opacity > 0.05 or material.purity > 0.5:
        return False
    slope_energy = np.square(np.gradient(np.abs(field))).sum(axis=0)
    return bool(np.percentile(cv2.blur(slope_energy, (9, 9)), 25) > _LEAST_FINE_SLOPE**2)
