"""From a frame's counts to a hologram."""

import numpy as np

from dcod_core.frame import Frame, Region
from dcod_core.hologram import Hologram, Provenance
from dcod_core.optics import Optics


def prepare(
    frame: Frame, optics: Optics, *, background: Frame | None = None, region: Region | None = None
) -> Hologram:
    intensity = frame.counts.astype(np.float32) - np.float32(frame.black_level)
    if background:
        intensity /= background.counts.astype(np.float32) - np.float32(background.black_level)
    if region:
        intensity = intensity[region.slices]
    provenance = Provenance(capture=frame.origin, background=background and background.origin, region=region)
    return Hologram(intensity=intensity.clip(0) / intensity.mean(), optics=optics, provenance=provenance)
