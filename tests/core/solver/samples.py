"""Holograms whose truth is known, and how far a result is from it."""

import cv2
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


def lines(period_px, size=192):
    """A square of slanted lines, as the share of each pixel that they cover."""
    y, x = np.mgrid[: 4 * size, : 4 * size] / 4
    covered = ((0.98 * x + 0.2 * y) / period_px % 1 < 0.5) & (np.maximum(abs(x - 96), abs(y - 96)) < 56)
    return cv2.resize(covered.astype(np.float32), (size, size), interpolation=cv2.INTER_AREA)


Y, X = np.mgrid[:192, :192]


def softened(mask):
    return cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.6)


HOLES = softened(
    (np.hypot(X - 50, Y - 55) < 14)
    | (np.hypot(X - 140, Y - 45) < 5)
    | ((abs(X - 120) < 12) & (abs(Y - 125) < 20))
    | ((abs(X - 0.3 * Y - 15) < 2) & (abs(Y - 130) < 35))
)


def holes_in(ground, distance_um=250):
    field = ground + (1 - ground) * HOLES
    return hologram_of(field, OPTICS.refocused(distance_um), surround=ground), field


def error(result, truth):
    """The share of the truth's contrast that is left, with no gain or offset forgiven."""
    inner = np.s_[8:-8, 8:-8]
    return np.linalg.norm((result.field - truth.field)[inner]) / np.linalg.norm(
        truth.field[inner] - truth.field.mean()
    )


def rms(values):
    return np.sqrt(np.mean(np.square(values)))
