"""Broad shadows on the sensor: the edge of a mask, a stroke of ink, the walls of a channel.

Counted as part of the sample, they would set its contrast and material, and wash out the cells beside them.
"""

import cv2
import numpy as np

from dcod_core.arrays import Field, Image, Mask
from dcod_core.solver.survey import pooled

_CELL_PX = 8
_DEEPEST_SHARE = 0.2  # of the lit parts' intensity; the edge of an opaque thing lies at a quarter
# Dark places that neither add this much contrast nor take this much light are part of the sample.
_LEAST_CONTRAST_RATIO, _LEAST_LIGHT_RATIO = 1.25, 1.5
_FRINGE_CELLS = 2
_FRINGE_BLUR_PX = 12


def lit_part(intensity: Image) -> Mask:
    """What lies away from any shadow, or all of the frame if no shadow stands out from the sample."""
    cells = pooled(intensity, _CELL_PX)
    near, broad = (cv2.GaussianBlur(cells, (0, 0), sigma) for sigma in (1, 3))
    # Each cell counts by its light, so the shadows do not dim the level that they are judged by.
    is_dark = near * broad.sum() < _DEEPEST_SHARE * np.square(broad).sum()
    shaded = cv2.dilate(is_dark.view(np.uint8), np.ones((2 * _FRINGE_CELLS + 1,) * 2))
    lit = cv2.resize(shaded, intensity.shape[::-1], interpolation=cv2.INTER_NEAREST) == shaded.min()
    if lit.all():
        return np.asarray(lit)
    amplitude = np.sqrt(intensity)
    adds_contrast = amplitude.std() > _LEAST_CONTRAST_RATIO * amplitude.std(where=lit)
    takes_light = intensity.mean(where=lit) > _LEAST_LIGHT_RATIO * intensity.mean()
    return np.asarray(lit | (not (adds_contrast or takes_light)))


def shadows_only(intensity: Image) -> Field:
    """A start. From a clear slide, a prior that suits cells would not let the shadows form."""
    return cv2.GaussianBlur(np.sqrt(intensity), (0, 0), _FRINGE_BLUR_PX).astype(np.complex64)
