"""A sample made from anyone's images."""

import numpy as np

from dcod_core.arrays import Image
from dcod_core.errors import InputError
from dcod_core.phantoms.sample import Sample

_MOST_AMPLITUDE = 10.0  # a sample cannot add light, but a reconstruction of one can show bright spots


def sample_from_pictures(
    amplitude: np.ndarray | None,
    phase: np.ndarray | None,
    pixel_um: float,
    peak_phase_rad: float | None = None,
) -> Sample:
    """Floats are taken as they are. Whole numbers have no unit, so the brightest amplitude among them
    becomes 1, and a phase needs `peak_phase_rad`, the value of its brightest pixel.
    """
    shapes = {picture.shape[:2] for picture in (amplitude, phase) if picture is not None}
    if len(shapes) != 1:
        sizes = " and ".join(f"{columns}×{rows}" for rows, columns in sorted(shapes))
        raise InputError(f"The amplitude and phase images must be of one size, not {sizes or 'none'}.")
    (shape,) = shapes
    passed, delay = np.ones(shape, np.float32), np.zeros(shape, np.float32)
    if amplitude is not None:
        passed = _grey(amplitude, "amplitude", None if amplitude.dtype.kind == "f" else 1.0)
        if not 0 <= passed.min() <= passed.max() <= _MOST_AMPLITUDE:
            raise InputError(
                f"The amplitude image runs from {passed.min():g} to {passed.max():g}, "
                "but an amplitude runs from 0 (opaque) to 1 (clear)."
            )
    if phase is not None:
        if phase.dtype.kind != "f" and peak_phase_rad is None:
            raise InputError(
                "The phase image holds whole numbers, not radians: give its peak phase (--peak-phase)."
            )
        delay = _grey(phase, "phase", peak_phase_rad)
    return Sample(amplitude=passed, phase_rad=delay, pixel_um=pixel_um)


def _grey(picture: np.ndarray, name: str, peak: float | None) -> Image:
    grey = np.asarray(picture.mean(axis=2) if picture.ndim == 3 else picture, np.float32)
    if not np.isfinite(grey).all():
        raise InputError(f"The {name} image holds values that are NaN or infinite.")
    return grey if peak is None else grey * np.float32(peak / (float(np.abs(grey).max()) or 1))
