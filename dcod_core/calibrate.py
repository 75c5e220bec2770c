"""From a method's field to amplitude and unwrapped phase, with the clear background at 1 and 0."""

import numpy as np

from dcod_core.arrays import Image
from dcod_core.methods.base import Estimate


def calibrate(estimate: Estimate) -> tuple[Image, Image]:
    field = estimate.field / complex(np.median(estimate.field.real), np.median(estimate.field.imag))
    return np.abs(field), np.angle(field * np.complex64(np.exp(-2j))) + 2
