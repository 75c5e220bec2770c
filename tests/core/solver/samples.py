"""Holograms whose truth is known, and how far a result is from it."""

import numpy as np

from dcod_core import Optics, prepare
from dcod_core.simulate import simulate

OPTICS = Optics(wavelength_um=0.532, pixel_um=1.12, distance_um=250)


def simulated(phantom, shape=(128, 160), optics=OPTICS, **more):
    frame, truth = simulate(phantom, optics, shape, **more)
    return prepare(frame, optics), truth


def error(result, truth):
    """The share of the truth's contrast that is left, with no gain or offset forgiven."""
    inner = np.s_[8:-8, 8:-8]
    return np.linalg.norm((result.field - truth.field)[inner]) / np.linalg.norm(
        truth.field[inner] - truth.field.mean()
    )


def rms(values):
    return np.sqrt(np.mean(np.square(values)))
