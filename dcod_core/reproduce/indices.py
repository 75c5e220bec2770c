"""The measures by which the paper, and this reproduction, judge pictures."""

import cv2
import numpy as np

from dcod_core.arrays import Field, Image


def nrms(intensity: Image) -> float:
    """The paper's equation 6, for a hologram whose background is 1."""
    return float(np.sqrt(np.square(intensity - 1).mean()))


def spectral_entropy(image: Image) -> float:
    """The paper's equations 7 and 8, in bits. The mean is left out, so that contrast does not count."""
    if np.ptp(image) == 0:
        return 0.0
    power = np.abs(np.fft.fft2(image - image.mean(dtype=float))) ** 2
    shares = power[power > 0] / power.sum()
    return float(-(shares * np.log2(shares)).sum())


def ssim(image: Image, truth: Image, span: float) -> float:
    """Structural similarity with the usual Gaussian window. `span` is the range that values can have."""

    def local(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (11, 11), 1.5)[5:-5, 5:-5]

    x, y = image.astype(float), truth.astype(float)
    mean_product, mean_squares = local(x) * local(y), local(x) ** 2 + local(y) ** 2
    brightness = (2 * mean_product + (0.01 * span) ** 2) / (mean_squares + (0.01 * span) ** 2)
    covariance, variances = local(x * y) - mean_product, local(x * x + y * y) - mean_squares
    return float(
        (brightness * (2 * covariance + (0.03 * span) ** 2) / (variances + (0.03 * span) ** 2)).mean()
    )


def field_error(field: Field, truth: Field) -> float:
    """The share of the truth's contrast that is left after the best gain and constant phase.

    0 is perfect and 1 is a blank picture. A rim of a sixteenth is left out.
    """
    rows, columns = (slice(n // 16, n - n // 16) for n in truth.shape)
    found, wanted = field[rows, columns].astype(complex), truth[rows, columns].astype(complex)
    fitted = found * np.vdot(found, wanted) / np.vdot(found, found)
    return float(np.linalg.norm(fitted - wanted) / np.linalg.norm(wanted - wanted.mean()))


def modulation(field: Field, pixel_um: float, line_pairs_mm: float) -> float:
    """The RMS of the field within a tenth of one spatial frequency, in any direction."""
    frequency_mm = np.hypot(*np.ix_(*(np.fft.fftfreq(n, pixel_um / 1000) for n in field.shape)))
    band = np.fft.fft2(field)[np.abs(frequency_mm / line_pairs_mm - 1) < 0.1]
    return float(np.linalg.norm(band) / field.size)
