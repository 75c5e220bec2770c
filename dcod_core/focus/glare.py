"""A thick round object gathers so much light that its bright spot hides every other sign of focus."""

import math

import cv2
import numpy as np

from dcod_core.arrays import Image
from dcod_core.optics import PlaneWave
from dcod_core.propagation import Refocuser

_RINGS = 12  # the detail that is kept
_LEAST_FALL, _LEAST_RISE = 1.0, 0.3  # in log glare, before and after the object's own plane


def behind_glare(intensity: Image, depth: float, sines: float) -> float | None:
    """If this depth holds a bright spot, the one behind it at which the light is most nearly even.

    No sample is brighter than its background, so the glare has a clear minimum in the sample's plane.
    """
    shrink = max(math.sqrt(depth / _RINGS) / 2, 1)
    small = cv2.resize(intensity, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    lighting = cv2.blur(small, (min(small.shape) // 2,) * 2)
    refocuser = Refocuser(np.sqrt(small / (lighting + 1e-6), dtype=np.float32))
    depths = depth * np.exp(0.035 * np.arange(14))
    glare = []
    for trial in depths:
        excess = np.abs(refocuser.at(PlaneWave(sines, shrink, -trial / sines))) - 1
        glare.append(math.log(np.mean(np.maximum(excess, 0) ** 4, dtype=float) + 1e-20) / 2)
    best = int(np.argmin(glare))
    if glare[0] - glare[best] < _LEAST_FALL or max(glare[best:]) - glare[best] < _LEAST_RISE:
        return None
    return float(depths[best])
