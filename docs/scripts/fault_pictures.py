"""Draws the pictures of docs/good-holograms.md with the simulator: python docs/scripts/fault_pictures.py"""

from pathlib import Path

import cv2
import numpy as np

from dcod_core import Frame, Optics, Run, prepare
from dcod_core.display import colourise
from dcod_core.files.atomic import write_bytes
from dcod_core.simulate import expose, simulate

FOLDER = Path(__file__).parents[1] / "images"
OPTICS = Optics(wavelength_um=0.532, pixel_um=1.12, distance_um=300)
SHAPE = (160, 160)


def hologram_of(phantom: str, **options: float) -> np.ndarray:
    return simulate(phantom, OPTICS, SHAPE, photons=None, seed=1, **options).frame.counts


def save(
    name: str, intensity: np.ndarray, optics: Optics = OPTICS, photons: float = 5000, well: float = np.inf
) -> None:
    """The frame on the left and its phase on the right, on the same levels in every picture."""
    counts = np.minimum(expose(intensity, OPTICS, photons=photons).counts, well)
    phase_rad = Run(prepare(Frame(counts=counts), optics)).finish().phase_rad
    frame = colourise(counts / counts.mean(), "hologram", (0.2, 2.0))
    picture = np.hstack([frame, colourise(phase_rad, "phase", (-0.3, 2.3))])
    jpeg = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1]
    write_bytes(FOLDER / f"fault-{name}.jpg", jpeg.tobytes(), overwrite=True)


def main() -> None:
    cells = hologram_of("slide", scale=0.8)
    y, x = np.indices(SHAPE)
    dust = simulate("discs", OPTICS.refocused(1500), SHAPE, photons=None, seed=5).frame.counts
    save("none", cells)
    save("distance", cells, optics=OPTICS.refocused(400))
    save("clipped", cells, well=5250)
    save("dim", cells, photons=12)
    save("dust", cells * dust * (1 + 0.12 * np.cos(0.35 * x + 0.2 * y)))
    save("blurred", cv2.GaussianBlur(cells, (0, 0), 3))
    save("dense", hologram_of("scene"))


if __name__ == "__main__":
    main()
