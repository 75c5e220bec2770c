"""Holograms whose truth is known, and how far a result is from it."""

import numpy as np

from dcod_core import Optics, prepare
from dcod_core.propagation import predict_intensity
from dcod_core.simulate import expose, simulate

OPTICS = Optics(wavelength_um=0.532, pixel_um=1.12, distance_um=250)


def simulated(phantom, shape=(128, 160), optics=OPTICS, **more):
    frame, truth = simulate(phantom, optics, shape, **more)
    return prepare(frame, optics), truth


def hologram_of(field, optics=OPTICS, photons=3000, surround=1):
    intensity = predict_intensity(field.astype(np.complex64), optics, surround)
    return prepare(expose(intensity, optics, photons=photons), optics)


def error(result, truth):
    """The share of the truth's contrast that is left, with no gain or offset forgiven."""
    inner = np.s_[8:-8, 8:-8]
    return np.linalg.norm((result.field - truth.field)[inner]) / np.linalg.norm(
        truth.field[inner] - truth.field.mean()
    )


def rms(values):
    return np.sqrt(np.mean(np.square(values)))
