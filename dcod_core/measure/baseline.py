"""The slow swell that one hologram leaves under the phase, which is no part of any object."""

from typing import NamedTuple

import cv2
import numpy as np

from dcod_core.arrays import Image

LEAST_PHASE_RAD = 0.1  # anything thinner cannot be told from what a reconstruction leaves behind

_LEAST_WIDTH_PX = 10
_ROUNDS = 12


class Baseline(NamedTuple):
    phase_rad: Image
    noise_rad: float  # the scatter of the clear background round it
    radius_px: float  # of a typical object


def find_baseline(phase_rad: Image, absorbance: Image) -> Baseline:
    """Starts at zero and creeps up gentle slopes. It is too stiff to climb anything of an object's size."""
    radius_px = _object_radius_px(np.maximum(phase_rad, absorbance))
    width_px = max(2 * radius_px, _LEAST_WIDTH_PX)
    step = max(min(int(width_px / 3), min(phase_rad.shape) // 16), 1)
    coarse = cv2.blur(phase_rad, (3, 3))[step // 2 :: step, step // 2 :: step].astype(np.float32)
    level, noise_rad = np.zeros_like(coarse), 0.0
    for _ in range(_ROUNDS):
        # Deep pits are faults of unwrapping, or bubbles.
        clear = ((coarse < level + max(1.5 * LEAST_PHASE_RAD, 2 * noise_rad)) & (coarse > level - 1)).astype(
            np.float32
        )
        level = _smooth_through(coarse, clear, width_px / step)
        below = (level - coarse)[coarse <= level]
        noise_rad = 1.48 * float(np.median(below)) if below.size else 0.0
    # The feet of soft-edged objects passed for clear, so they now count only where nothing else is near.
    well_clear = cv2.erode(clear, np.ones((3, 3), np.uint8)).astype(np.float32)
    level = _smooth_through(coarse, well_clear + np.float32(0.05) * clear, width_px / step)
    full = cv2.resize(level, phase_rad.shape[::-1], interpolation=cv2.INTER_LINEAR)
    return Baseline(np.asarray(full, np.float32), noise_rad, radius_px)


def _object_radius_px(phase_rad: Image) -> float:
    """Roughly, from the depth inside the plainest objects: a disc's mean depth is a third of its radius."""
    levels = cv2.convertScaleAbs(np.clip(phase_rad, 0, 2), alpha=127)
    # With few objects, Otsu's threshold alone would pick out the swell.
    level = max(cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0], 0.3 * float(levels.max()))
    plain = (levels > level).view(np.uint8)
    count = cv2.countNonZero(plain)
    if count in (0, plain.size):
        return float(max(plain.shape))
    # The outermost pixels count as a whole pixel deep.
    return 3 * (cv2.sumElems(cv2.distanceTransform(plain, cv2.DIST_L2, 3))[0] / count - 0.45)


def _smooth_through(values: Image, weights: Image, sigma: float) -> Image:
    """The weighted local mean. A wider one bridges the objects, and zero stands in where all fails."""
    total, weight = np.zeros_like(values), np.full_like(values, 1e-6)
    for width, share in ((sigma, 1.0), (4 * sigma, 0.02)):
        size = (2 * round(1.7 * width) + 1,) * 2
        for image, summed in ((values * weights, total), (weights, weight)):
            summed += share * cv2.blur(cv2.blur(image, size), (size[0] // 4 * 2 + 1,) * 2)
    return total / weight
