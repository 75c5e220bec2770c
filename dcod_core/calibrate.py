"""From a method's field to amplitude and unwrapped phase, with the clear background at 1 and 0."""

import cv2
import numpy as np

from dcod_core.arrays import Field, Image
from dcod_core.illumination import find_illumination
from dcod_core.unwrap import unwrap


def calibrate(field: Field) -> tuple[Image, Image]:
    wave, clear_blocks = find_illumination(field)
    transmission = np.divide(field, wave, out=wave)
    amplitude, wrapped_rad = np.abs(transmission), np.angle(transmission)
    del wave, transmission
    clear = cv2.resize(clear_blocks.view(np.uint8), field.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return amplitude, unwrap(wrapped_rad, amplitude, clear.view(np.bool_))
