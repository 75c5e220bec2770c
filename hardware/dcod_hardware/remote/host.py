"""The server's side of a rig: who is connected, and what must happen when they go."""

import asyncio
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from dcod_core.errors import DcodError
from dcod_core.frame import Frame
from dcod_hardware.profiles import Profile
from dcod_hardware.protocols import DeviceError, Position, Preview
from dcod_hardware.remote.messages import CaptureRequest, Description, PreviewRequest
from dcod_hardware.rig import Rig
from dcod_hardware.stages import GuardedStage

_PREVIEW_WAIT_S = 0.25
_POLL_S = 0.004


class Host:
    """Lives on the server's event loop, and sends whatever blocks to a thread."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._rig: Rig | None = None
        self._opening = ""
        self._broken = False
        self._moves: dict[str, set[threading.Event]] = {}  # under way, for each client that is connected
        self._lit_by: str | None = None
        self._rig_lock, self._camera_lock, self._light_lock = asyncio.Lock(), asyncio.Lock(), asyncio.Lock()

    def open(self) -> None:
        self.close()
        self._rig, self._opening, self._broken = Rig(self._profile), secrets.token_hex(8), False
        if self._rig.light:
            self._rig.light.switch(False)

    def close(self) -> None:
        rig, self._rig = self._rig, None
        if rig:
            rig.close()

    @property
    def rig(self) -> Rig:
        if self._rig is None:
            raise DeviceError("The server's devices are not open: connect again.")
        return self._rig

    async def admit(self) -> Description:
        """Connecting again is how an operator recovers from a lost cable or an alarm, here as anywhere."""
        async with self._rig_lock:
            if self._broken or self._rig is None:
                await asyncio.to_thread(self.open)
        rig, client = self.rig, secrets.token_hex(8)
        self._moves[client] = set()
        return Description(
            client=client,
            opening=self._opening,
            optics=rig.optics,
            camera=rig.camera.info,
            exposure=rig.camera.exposure,
            limits=rig.stage.limits if rig.stage else None,
            has_light=rig.light is not None,
        )

    async def release(self, client: str) -> None:
        for stopped in self._moves.pop(client):
            stopped.set()
        async with self._light_lock:
            if self._rig and self._rig.light and (self._lit_by == client or not self._moves):
                await asyncio.to_thread(self._rig.light.put_off)

    def check_connected(self, client: str) -> None:
        if client not in self._moves:
            raise DeviceError("The connection to the server was lost: try again.")

    async def capture(self, request: CaptureRequest) -> Frame:
        async with self._camera_lock:
            self._check_lit(request)
            self.rig.camera.set_exposure(request.exposure)
            frame = await asyncio.to_thread(self.rig.camera.capture)
            self._check_lit(request)
            return frame

    def _check_lit(self, request: CaptureRequest) -> None:
        if request.lit and self.rig.light and not self.rig.light.is_on:
            raise DeviceError(
                "The server has put the light off, after a lost connection or for another client: "
                "switch it on again."
            )

    async def preview(self, request: PreviewRequest) -> Preview | None:
        """Waits a little for one that the client does not have yet."""
        camera, until = self.rig.camera, time.monotonic() + _PREVIEW_WAIT_S
        if not self._camera_lock.locked():
            camera.set_exposure(request.exposure)
        while time.monotonic() < until:
            preview = camera.preview(request.region)
            if preview and preview.number != request.after:
                return preview
            await asyncio.sleep(_POLL_S)
        return None

    async def position_um(self) -> Position:
        with self._noting_failure():
            return await asyncio.to_thread(self._stage.position_um)

    async def move(self, client: str, position_um: Position) -> None:
        self.check_connected(client)
        moves, stopped = self._moves[client], threading.Event()
        moves.add(stopped)
        try:
            with self._noting_failure():
                await asyncio.to_thread(self._stage.move_to, position_um, stopped)
        finally:
            moves.discard(stopped)

    def stop(self) -> None:
        self._stage.stop()

    async def switch(self, client: str, on: bool) -> None:
        light = self.rig.light
        if light is None:
            raise DcodError("The server's rig has no light.")
        async with self._light_lock:
            self.check_connected(client)
            if on:
                self._lit_by = client
            with self._noting_failure():
                await asyncio.to_thread(light.switch, on)

    @property
    def _stage(self) -> GuardedStage:
        if self.rig.stage is None:
            raise DcodError("The server's rig has no stage.")
        return self.rig.stage

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        opening = self._opening
        try:
            yield
        except DeviceError:
            self._broken |= opening == self._opening
            raise
