"""What a camera or a file delivers, untouched."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from numpy.typing import NDArray

BayerOrder = Literal["RGGB", "GRBG", "GBRG", "BGGR"]


class Region(NamedTuple):
    """A rectangle in pixels, from the top left."""

    x: int
    y: int
    width: int
    height: int

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def moved(self, right_px: int, down_px: int) -> "Region":
        return self._replace(x=self.x + right_px, y=self.y + down_px)


class Origin(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Where an image is stored, and a digest that shows whether it has changed."""

    path: str
    page: int = 0  # −1: the mean of all pages
    sha256: str
    # What the operator said about a file that does not state it.
    bayer: BayerOrder | None = None
    black_level: float | None = None
    white_level: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Frame:
    counts: NDArray[Any]  # rows × columns (grey or Bayer), or rows × columns × 3 (RGB)
    black_level: float = 0.0
    white_level: float | None = None  # the count at which the sensor clips, where known
    bayer: BayerOrder | None = None
    pixel_um: float | None = None
    exposure_ms: float | None = None
    gain: float | None = None
    position_um: tuple[float, float, float] | None = None  # the stage's x, y, z
    taken_at: datetime | None = None
    origin: Origin | None = None
