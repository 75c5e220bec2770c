"""What every camera, stage and light offers. A driver reports any failure of its device as a DeviceError."""

import threading
from dataclasses import dataclass
from typing import Protocol

from msgspec import Struct

from dcod_core.arrays import Shape
from dcod_core.errors import DcodError
from dcod_core.frame import Frame, Region

Position = tuple[float, float, float]  # x, y, z in µm


class DeviceError(DcodError):
    """A device is missing, lost or refuses. Opening the rig again reconnects."""


class Exposure(Struct, frozen=True, forbid_unknown_fields=True):
    time_ms: float
    gain: float = 1.0


class CameraInfo(Struct, frozen=True, kw_only=True):
    name: str
    shape: Shape | None  # None where it can differ from frame to frame
    pixel_um: float | None = None
    # None where the camera offers no control of it.
    exposure_range_ms: tuple[float, float] | None = None
    gain_range: tuple[float, float] | None = None


class Levels(Struct, frozen=True, kw_only=True):
    """How well a frame's brightest colour is exposed, from 0 (black) to 1 (clipped)."""

    histogram: tuple[int, ...]  # equal bins from 0 to 1
    median: float
    peak: float  # the level of the brightest fringes, hot pixels aside
    clipped_share: float
    warning: str | None  # a sentence for the operator, if the frame clips or is too dark


@dataclass(frozen=True, kw_only=True, eq=False)
class Preview:
    """A live frame, cut down so that a large sensor costs little. It may be lossy: never store it."""

    number: int  # rises with each frame that the camera reads; a gap is frames that were not shown
    overview: Frame  # the whole sensor, thinned to one pixel (or one Bayer cell) in `step` along each axis
    step: int
    detail: Frame  # `region` of the sensor, at the full pitch
    region: Region
    levels: Levels


class Camera(Protocol):
    """Any thread may call any method."""

    @property
    def info(self) -> CameraInfo: ...

    @property
    def exposure(self) -> Exposure:
        """What the next capture will be taken with."""

    def set_exposure(self, exposure: Exposure) -> None:
        """Never blocks. Values outside the camera's ranges are brought inside them."""

    def preview(self, region: Region | None = None) -> Preview | None:
        """The newest frame, or None until there is one. Never blocks: call it from a timer.

        The camera streams for as long as it is being asked. The detail is the middle of `region`, or of the
        sensor. While the camera is lost this raises DeviceError; keep asking, since it may come back.
        """

    def capture(self) -> Frame:
        """A lossless frame exposed wholly after this call, with `exposure`. It never waits for ever."""

    def close(self) -> None:
        """Safe to call twice."""


class Stage(Protocol):
    """A stage's driver. A rig puts each inside a GuardedStage, which keeps the limits and offers `stop`."""

    def position_um(self) -> Position: ...

    def move_to(self, position: Position, stopped: threading.Event) -> None:
        """Blocks until the stage has arrived, or has halted because another thread set `stopped`."""

    def close(self) -> None: ...


class Light(Protocol):
    """A light's driver. A rig puts each inside a GuardedLight, which puts it off at exit."""

    def switch(self, on: bool) -> None: ...

    def close(self) -> None: ...
