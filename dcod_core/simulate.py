"""From a known sample to the hologram that a sensor would record."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from dcod_core.arrays import Image, Shape
from dcod_core.frame import Frame
from dcod_core.optics import Optics
from dcod_core.phantoms import Sample, draw
from dcod_core.propagation import fft2, fft_size, reach_px, transfer_function

PHOTONS = 5000.0  # a pixel, in clear background: a small sensor's well, about half full


class Simulation(NamedTuple):
    frame: Frame  # float32 photon counts
    truth: Sample  # of the frame's size, on the sample's scale


def simulate(
    phantom: str,
    optics: Optics,
    shape: Shape = (512, 512),
    *,
    photons: float | None = PHOTONS,
    seed: int = 0,
    scale: float = 1.0,
    oversample: int = 1,
) -> Simulation:
    """A phantom's hologram, with the light of what lies just outside the frame.

    `oversample` draws that many points across each pixel and sums them, as a real pixel does.
    """
    pixel_um, margin = optics.sample_pixel_um, margin_px(optics, shape)
    fine_shape = shape[0] * oversample, shape[1] * oversample
    sample = draw(
        phantom, fine_shape, pixel_um / oversample, seed=seed, scale=scale, margin_px=margin * oversample
    )
    intensity, truth = sensor_intensity(sample, optics), sample.without_margin()
    if oversample > 1:
        intensity = cv2.resize(intensity, shape[::-1], interpolation=cv2.INTER_AREA).astype(np.float32)
        truth = draw(phantom, shape, pixel_um, seed=seed, scale=scale)
    return Simulation(expose(intensity, optics, photons=photons, seed=seed), truth)


def margin_px(optics: Optics, shape: Shape) -> int:
    """How far beyond the frame a sample should be drawn, since light from there reaches the sensor."""
    return math.ceil(min(reach_px(optics.plane_wave) + 16, max(256, min(shape) / 2)))


def sensor_intensity(sample: Sample, optics: Optics) -> Image:
    """The noiseless hologram of the sample's frame, with clear background at 1.

    Beyond its margin the sample carries on at the mean of its border.
    """
    field = sample.field
    wave = optics.plane_wave._replace(pixel_um=sample.pixel_um)
    surround = np.concatenate([field[0], field[-1], field[:, 0], field[:, -1]]).mean()
    # The transfer function drops light that would cross half the grid, so that must be past the sample.
    reach = reach_px(wave) + 24
    sizes = [(n, min(reach, n - sample.margin_px)) for n in field.shape]
    rows, columns = (fft_size(math.ceil(max(n, n - 2 * sample.margin_px + r, r / 0.45))) for n, r in sizes)
    grid = np.zeros((rows, columns), np.complex64)
    np.subtract(field, surround, out=grid[: field.shape[0], : field.shape[1]])
    spectrum = fft2(grid)
    spectrum *= transfer_function((rows, columns), wave)
    return np.asarray(np.abs(fft2(spectrum, inverse=True)[sample.frame_slices] + surround) ** 2, np.float32)


def expose(intensity: Image, optics: Optics, *, photons: float | None = PHOTONS, seed: int = 0) -> Frame:
    """Photon counts with shot noise; with no `photons`, the intensity itself."""
    counts = intensity if photons is None else np.random.default_rng(seed).poisson(intensity * photons)
    return Frame(counts=counts.astype(np.float32), pixel_um=optics.pixel_um)
