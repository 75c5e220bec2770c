"""A server's camera, stage and light, as drivers on the client."""

import concurrent.futures
import math
import threading
from types import NoneType

from dcod_core.frame import Frame, Region
from dcod_hardware.protocols import DeviceError, Exposure, Position, Preview
from dcod_hardware.remote import messages
from dcod_hardware.remote.link import Link
from dcod_hardware.stages import MoveStopped

_POLL_S = 0.02


class RemoteSource:
    """Each request carries the exposure, so a restarted server needs no reminding."""

    def __init__(self, link: Link) -> None:
        description = link.describe()
        self.info = description.camera
        self._link, self._exposure = link, description.exposure
        self._number = 0
        self._request: concurrent.futures.Future[messages.ExactFrame] | None = None

    def patience_s(self, exposure: Exposure) -> float:
        return math.inf  # the server watches its camera, and the link watches the server

    def set_exposure(self, exposure: Exposure) -> None:
        self._exposure = exposure

    def capture(self) -> Frame:
        request = messages.CaptureRequest(self._exposure, self._link.lit)
        self._request = self._link.begin("capture", request, messages.ExactFrame)
        try:
            return self._link.result(self._request).frame()
        finally:
            self._request = None

    def preview(self, region: Region | None) -> Preview | None:
        request = messages.PreviewRequest(self._exposure, region and Region(*map(int, region)), self._number)
        reply = self._link.ask("preview", request, messages.PreviewAnswer).newest
        if reply is None:
            return None
        self._number = reply.number
        return reply.preview()

    def abandon(self) -> None:
        if request := self._request:
            request.cancel()

    def close(self) -> None:
        """The rig closes the link, which the stage and the light share."""


class RemoteStage:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._opening = link.describe().opening

    def position_um(self) -> Position:
        return self._link.ask("position", None, messages.StagePosition).position_um

    def move_to(self, position: Position, stopped: threading.Event) -> None:
        known, self._opening = self._opening, self._link.describe().opening
        if known != self._opening:
            raise DeviceError(
                "The server has started afresh, so its stage may count from another zero: "
                "check the position, then move again."
            )
        x, y, z = map(float, position)
        move = self._link.begin("move", messages.StagePosition((x, y, z)), NoneType)
        # Stop is repeated, since the first may overtake the move.
        while not concurrent.futures.wait([move], _POLL_S).done:
            if stopped.is_set():
                self._link.ask("stop", None, NoneType)
        try:
            self._link.result(move)
        except MoveStopped:
            if not stopped.is_set():
                raise

    def close(self) -> None:
        """The rig closes the link."""


class RemoteLight:
    """After a lost connection the light stays off until the operator switches it on again."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def switch(self, on: bool) -> None:
        self._link.lit = False
        self._link.ask("light", messages.LightRequest(bool(on)), NoneType)
        self._link.lit = bool(on)

    def close(self) -> None:
        """The rig closes the link."""
