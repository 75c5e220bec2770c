"""What a sequence is to capture, and where the stage must go for it."""

import math

from msgspec import Struct

from dcod_core.arrays import Shape
from dcod_core.errors import InputError
from dcod_core.files.readers.base import MAX_PIXELS
from dcod_core.methods import MAX_HEIGHTS
from dcod_core.optics import Optics
from dcod_hardware.protocols import Position

MAX_SHOTS = 1_000_000
MAX_PLACES = 2_500
MAX_INTERVAL_S = 7 * 24 * 3600
OVERLAP_RANGE = (0.05, 0.8)
MIN_HEIGHT_STEP_UM = 1.0


class Place(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str = ""
    x_um: float
    y_um: float
    z_um: float | None = None  # None: the height at which the sequence starts


class Plan(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """At each time point, every place is visited; at each place, every height is taken."""

    heights: int = 1
    height_step_um: float = 20.0  # away from the sensor
    time_points: int = 1
    interval_s: float = 0.0  # from the start of one time point to the start of the next; 0: at once
    dark_between: bool = False  # the light is off between time points
    positions: tuple[Place, ...] = ()
    tiles: tuple[int, int] | None = None  # columns and rows, centred on where the stage is
    overlap: float = 0.2  # the share of a tile that its neighbour shows too

    def __post_init__(self) -> None:
        if not 1 <= self.heights <= MAX_HEIGHTS:
            raise InputError(f"A sequence takes 1 to {MAX_HEIGHTS} heights, not {self.heights}.")
        if not MIN_HEIGHT_STEP_UM <= abs(self.height_step_um) < math.inf:
            raise InputError(
                f"Heights must be at least {MIN_HEIGHT_STEP_UM:g} µm apart, not {self.height_step_um:g} µm."
            )
        if self.time_points < 1:
            raise InputError(f"A sequence needs at least 1 time point, not {self.time_points}.")
        if not 0 <= self.interval_s <= MAX_INTERVAL_S:
            raise InputError(f"The interval must be from 0 s to a week, not {self.interval_s:g} s.")
        if self.positions and self.tiles:
            raise InputError("A sequence visits either positions or tiles: choose one of them.")
        if self.tiles and min(self.tiles) < 1:
            raise InputError("A tile scan needs at least 1 column and 1 row.")
        if not OVERLAP_RANGE[0] <= self.overlap <= OVERLAP_RANGE[1]:
            low, high = (100 * share for share in OVERLAP_RANGE)
            raise InputError(f"Tiles must overlap by {low:g} to {high:g} %, not {100 * self.overlap:g} %.")
        if self.place_count > MAX_PLACES:
            raise InputError(f"{self.place_count:,} places are too many: the limit is {MAX_PLACES:,}.")
        if self.shot_count > MAX_SHOTS:
            raise InputError(f"{self.shot_count:,} captures are too many: the limit is {MAX_SHOTS:,}.")

    @property
    def kind(self) -> str:
        if self.tiles:
            return "tiles"
        if self.time_points > 1:
            return "time-lapse"
        return "positions" if self.positions else "heights"

    @property
    def place_count(self) -> int:
        return math.prod(self.tiles) if self.tiles else len(self.positions) or 1

    @property
    def shot_count(self) -> int:
        return self.time_points * self.place_count * self.heights

    @property
    def moves_stage(self) -> bool:
        return bool(self.heights > 1 or self.positions or self.tiles)

    def scan_shape(self, frame_shape: Shape) -> Shape:
        """The size of the stitched picture."""
        columns, rows = self.tiles or (1, 1)
        height, width = (
            round(size * (1 + (count - 1) * (1 - self.overlap)))
            for size, count in zip(frame_shape, (rows, columns), strict=True)
        )
        return height, width

    def tile_places(self, centre: Position, frame_shape: Shape, optics: Optics) -> list[Place]:
        """Row by row, there and back, which halves the travel."""
        columns, rows = self.tiles or (1, 1)
        # Registration may spread the tiles a little, and the picture must still open afterwards.
        if (pixels := math.prod(self.scan_shape(frame_shape))) > 0.9 * MAX_PIXELS:
            raise InputError(
                f"The stitched picture would have {pixels / 1e6:,.0f} megapixels, and the limit is "
                f"{0.9 * MAX_PIXELS / 1e6:.0f}: scan fewer tiles."
            )
        step_y, step_x = (size * optics.sample_pixel_um * (1 - self.overlap) for size in frame_shape)
        return [
            Place(
                name=f"row {row + 1}, column {column + 1}",
                x_um=centre[0] + (column - (columns - 1) / 2) * step_x,
                y_um=centre[1] + (row - (rows - 1) / 2) * step_y,
            )
            for row in range(rows)
            for column in range(columns)[:: -1 if row % 2 else 1]
        ]
