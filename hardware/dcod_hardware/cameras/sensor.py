"""The little that a camera driver must write."""

import threading
from abc import ABC, abstractmethod
from dataclasses import replace
from datetime import UTC, datetime
from typing import Protocol

from dcod_core.frame import Frame, Region
from dcod_core.raw import flip
from dcod_hardware.cameras.settings import SensorSettings
from dcod_hardware.preview import cut_down
from dcod_hardware.protocols import CameraInfo, Exposure, Preview


class FrameSource(Protocol):
    """A camera that blocks. A ThreadedCamera calls it from one thread, and closes it after any failure."""

    info: CameraInfo

    def patience_s(self, exposure: Exposure) -> float:
        """How long a call may last before the device counts as lost."""

    def set_exposure(self, exposure: Exposure) -> None: ...

    def capture(self) -> Frame: ...

    def preview(self, region: Region | None) -> Preview | None: ...

    def close(self) -> None: ...

    def abandon(self) -> None:
        """The one call that comes from another thread: the camera is closing, so end any long wait."""


class Sensor(ABC):
    """A FrameSource on this computer."""

    info: CameraInfo

    def __init__(self, settings: SensorSettings) -> None:
        self._flips = {"left_right": settings.flip_left_right, "top_bottom": settings.flip_top_bottom}
        self.abandoned = threading.Event()

    @abstractmethod
    def set_exposure(self, exposure: Exposure) -> None:
        """Called before the first frame and at each change, with values inside the ranges of `info`."""

    @abstractmethod
    def fresh_frame(self) -> Frame:
        """A frame whose exposure began after this call, with the last exposure that was set."""

    def next_frame(self) -> Frame | None:
        """For the preview: any recent frame, as cheaply as it can be had."""
        return self.fresh_frame()

    @abstractmethod
    def close(self) -> None: ...

    def abandon(self) -> None:
        self.abandoned.set()

    def patience_s(self, exposure: Exposure) -> float:
        # Frames that are already queued, or that a change has not reached yet, come first.
        return 8 + 16 * exposure.time_ms / 1000

    def capture(self) -> Frame:
        frame = flip(self.fresh_frame(), **self._flips)
        return replace(frame, taken_at=frame.taken_at or datetime.now(UTC))

    def preview(self, region: Region | None) -> Preview | None:
        frame = self.next_frame()
        return cut_down(flip(frame, **self._flips), region) if frame else None
