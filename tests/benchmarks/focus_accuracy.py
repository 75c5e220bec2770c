"""Autofocus on random optics, noise and blur: python -m tests.benchmarks.focus_accuracy [COUNT OF EACH]"""

import sys

import cv2
import numpy as np

from dcod_core import Optics, prepare
from dcod_core.focus import NoFocusError, find_focus
from dcod_core.phantoms import PHANTOMS
from dcod_core.simulate import expose, simulate

SIDE_PX = 384


def error(phantom, rng):
    """The relative error, or NaN if the search says that there is no focus."""
    wavelength_um, pixel_um = rng.choice([0.405, 0.532, 0.638]), rng.choice([0.8, 1.12, 1.55, 2.2, 3.45, 5.5])
    distance_um = np.exp(rng.uniform(np.log(60), np.log(600))) * pixel_um**2 / wavelength_um
    optics = Optics(
        wavelength_um=float(wavelength_um),
        pixel_um=float(pixel_um),
        distance_um=float(distance_um),
        source_distance_um=float(10 * distance_um) if rng.random() < 0.25 else None,
    )
    seed, scale = int(rng.integers(2**31)), pixel_um * rng.uniform(0.6, 1.1)
    sharp = simulate(phantom, optics, (SIDE_PX, SIDE_PX), photons=None, seed=seed, scale=scale).frame.counts
    lit = cv2.GaussianBlur(sharp, (0, 0), rng.uniform(0.3, 0.8)) * np.linspace(1, 0.6, SIDE_PX)
    frame = expose(lit, optics, photons=rng.choice([300, 1000, 5000]), seed=seed)
    try:
        return abs(find_focus(prepare(frame, optics)) / distance_um - 1)
    except NoFocusError:
        return np.nan


def main(count=8):
    rng = np.random.default_rng(0)
    for phantom in PHANTOMS:
        errors = np.array([error(phantom, rng) for _ in range(int(count))])
        print(
            f"focus on {phantom}: {np.sum(errors <= 0.03)} of {count} within 3 % (goal all), "
            f"{np.sum(errors > 0.03)} wrong, {np.isnan(errors).sum()} with no focus found"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
