"""Runs a blocking driver on a thread of its own, so that a hung or lost device never hangs its caller."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import TypeVar

from dcod_core.errors import DcodError, InputError
from dcod_core.frame import Frame, Region
from dcod_hardware.cameras.sensor import FrameSource
from dcod_hardware.protocols import CameraInfo, DeviceError, Exposure, Preview

_OPEN_S = 60.0  # a Raspberry Pi 3 is slow to import picamera2 and to list a sensor's modes
_CLOSE_S = 3.0
_FRAME_S = 1 / 30  # the preview runs no faster than this
_LINGER_S = 1.5  # streaming ends this long after the last request for a preview
_RETRY_S = 1.0

_log = logging.getLogger(__name__)
T = TypeVar("T")


class ThreadedCamera:
    """A Camera. After a failure it opens the device afresh for the next capture or preview."""

    def __init__(self, open_source: Callable[[], FrameSource], exposure: Exposure) -> None:
        self._open_source = open_source
        self._source: FrameSource | None = None
        self._applied: Exposure | None = None
        self._exposure = exposure
        self._changed = threading.Condition()
        self._captures: deque[tuple[Future[Frame], Exposure]] = deque()
        self._region: Region | None = None
        self._newest: Preview | DeviceError | None = None
        self._previews = 0
        self._stream_until = self._next_frame_at = -math.inf
        self._overdue_at = math.inf
        self._closed = False
        opened: Future[CameraInfo] = Future()
        self._thread = threading.Thread(target=self._run, args=(opened,), name="camera", daemon=True)
        self._thread.start()
        try:
            self.info = self._await(opened)
            self.set_exposure(exposure)
        except BaseException:
            self.close()
            raise

    @property
    def exposure(self) -> Exposure:
        return self._exposure

    def set_exposure(self, exposure: Exposure) -> None:
        if not (0 < exposure.time_ms < math.inf and 0 <= exposure.gain < math.inf):
            raise InputError(
                f"An exposure of {exposure.time_ms:g} ms at gain {exposure.gain:g} is impossible."
            )
        self._exposure = Exposure(
            _within(self.info.exposure_range_ms, exposure.time_ms, otherwise=self._exposure.time_ms),
            _within(self.info.gain_range, exposure.gain, otherwise=self._exposure.gain),
        )

    def preview(self, region: Region | None = None) -> Preview | None:
        with self._changed:
            self._check_alive()
            if time.monotonic() > self._stream_until:
                self._newest = None
                self._changed.notify()
            self._region, self._stream_until = region, time.monotonic() + _LINGER_S
            if isinstance(self._newest, DeviceError):
                raise DeviceError(str(self._newest))
            return self._newest

    def capture(self) -> Frame:
        frame: Future[Frame] = Future()
        with self._changed:
            self._check_alive()
            self._captures.append((frame, self._exposure))
            self._changed.notify()
        return self._await(frame)

    def close(self) -> None:
        with self._changed:
            if self._closed:
                return
            self._closed = True
            self._changed.notify()
        if source := self._source:
            source.abandon()
        self._thread.join(_CLOSE_S)

    def _check_alive(self) -> None:
        if self._closed:
            raise DeviceError("The camera has been closed.")
        if time.monotonic() > self._overdue_at:
            raise DeviceError("The camera has stopped answering: check its cable, then connect again.")

    def _await(self, future: Future[T]) -> T:
        try:
            while not wait([future], timeout=0.1).done:
                self._check_alive()
        finally:
            future.cancel()
        return future.result()

    # The rest runs on the camera's thread.

    def _run(self, opened: Future[CameraInfo]) -> None:
        self._fulfil(opened, lambda: self._connected().info)
        while task := self._next_task():
            task()
        self._disconnect()

    def _next_task(self) -> Callable[[], None] | None:
        with self._changed:
            while not self._closed:
                now = time.monotonic()
                if self._captures:
                    frame, exposure = self._captures.popleft()
                    return lambda: self._fulfil(frame, lambda: self._ready(exposure).capture())  # noqa: B023
                if self._next_frame_at <= now < self._stream_until:
                    return self._stream
                self._changed.wait(self._next_frame_at - now if now < self._stream_until else None)
        return None

    def _stream(self) -> None:
        self._next_frame_at = time.monotonic() + _FRAME_S
        try:
            preview = self._attempt(lambda: self._ready(self._exposure).preview(self._region))
        except DcodError as error:
            self._newest, self._next_frame_at = DeviceError(str(error)), time.monotonic() + _RETRY_S
            return
        if preview:
            self._previews += 1
            self._newest = replace(preview, number=self._previews)
        elif isinstance(self._newest, DeviceError):
            self._newest = None

    def _fulfil(self, future: Future[T], action: Callable[[], T]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(self._attempt(action))
            except DcodError as error:
                future.set_exception(error)

    def _attempt(self, action: Callable[[], T]) -> T:
        try:
            return action()
        except DcodError:
            self._disconnect()
            raise
        except Exception as error:  # makers' libraries raise whatever they like
            _log.info("The camera's driver failed", exc_info=True)
            self._disconnect()
            raise DeviceError(f"The camera failed ({error}): check its cable, then try again.") from error
        finally:
            self._overdue_at = math.inf

    def _connected(self) -> FrameSource:
        if self._source is None:
            self._overdue_at = time.monotonic() + _OPEN_S
            self._source, self._applied = self._open_source(), None
        return self._source

    def _ready(self, exposure: Exposure) -> FrameSource:
        source = self._connected()
        if source.info != self.info:
            raise DeviceError(f"The camera is no longer the {self.info.name} that was opened: connect again.")
        # Frames at the old exposure may still be under way.
        patience_s = max(source.patience_s(each) for each in (exposure, self._applied or exposure))
        self._overdue_at = time.monotonic() + patience_s
        if exposure != self._applied:
            source.set_exposure(exposure)
            self._applied = exposure
        return source

    def _disconnect(self) -> None:
        source, self._source = self._source, None
        try:
            if source:
                source.close()
        except Exception:  # a device that is gone cannot be closed politely
            _log.info("The camera did not close cleanly", exc_info=True)


def _within(bounds: tuple[float, float] | None, value: float, *, otherwise: float) -> float:
    return min(max(float(value), bounds[0]), bounds[1]) if bounds else otherwise
