"""Which of a frame's pixels see the laser's colour."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dcod_core import raw
from dcod_core.arrays import Image, Mask, Shape
from dcod_core.frame import BayerOrder, Frame, Region

Lattice = tuple[slice, slice]

_SAMPLED_PIXELS = 20_000


class Grid(NamedTuple):
    """Every pixel of a grey or RGB frame, or one colour's sites on a mosaic."""

    colour: raw.Colour
    order: BayerOrder | None

    @property
    def lattices(self) -> list[Lattice]:
        return raw.sites(self.order, self.colour) if self.order else [(slice(0, None, 1),) * 2]

    @property
    def basis(self) -> NDArray[np.int_]:
        """Two steps, as rows and columns, that lead from a site to its nearest neighbours."""
        if self.order and self.colour == "G":
            return np.array([[1, 1], [1, -1]])
        return np.eye(2, dtype=int) * (2 if self.order else 1)

    def within(self, region: Region) -> "Grid":
        return self._replace(order=self.order and raw.order_at(self.order, region.x, region.y))

    def plane(self, frame: Frame) -> NDArray[Any]:
        return frame.counts[..., "RGB".index(self.colour)] if frame.counts.ndim == 3 else frame.counts

    def mask(self, shape: Shape) -> Mask:
        return raw.measured_mask(shape, self.order, self.colour) if self.order else np.ones(shape, bool)

    def interpolated(self, plane: Image) -> Image:
        return raw.demosaic(plane, self.order, self.colour) if self.order else plane


def thinned(image: NDArray[Any]) -> NDArray[Any]:
    """Enough evenly spread pixels for a statistic, whatever the image's size."""
    step = max(math.isqrt(image.shape[0] * image.shape[1] // _SAMPLED_PIXELS), 1)
    return image[::step, ::step]


def unlabelled_mosaic(counts: NDArray[Any]) -> Grid | None:
    """The brightest colour's sites, if a frame that was stored as grey shows a Bayer pattern."""
    rows, columns = (size // 2 * 2 for size in counts.shape)
    sites = np.array([thinned(counts[y:rows:2, x:columns:2]).ravel() for y, x in np.ndindex(2, 2)], float)
    sites = sites[:, np.isfinite(sites).all(axis=0)]
    if not sites.size:
        return None
    means = sites.mean(axis=1)
    brightest, dimmest, contrast = int(means.argmax()), int(means.argmin()), np.ptp(means)
    everywhere = np.mean(sites[brightest] > sites[dimmest]) > 0.9
    # Greens match across one diagonal. Stripes two pixels apart match across neither.
    matching = np.abs(means - means[::-1]) < 0.2 * contrast
    if not (everywhere and contrast > 0.1 * abs(means[brightest]) and matching.any()):
        return None
    y, x = divmod(brightest, 2)
    if abs(means[brightest] - means[3 - brightest]) < 0.05 * contrast:
        return Grid("G", raw.order_at("GRBG", x, y))
    return Grid("R", raw.order_at("RGGB", x, y))
