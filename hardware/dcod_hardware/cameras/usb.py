"""A USB camera, through OpenCV."""

import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from dcod_core.frame import Frame
from dcod_hardware.cameras.sensor import Sensor
from dcod_hardware.cameras.settings import UsbSettings
from dcod_hardware.protocols import CameraInfo, DeviceError, Exposure

# Frames say neither when nor how they were exposed, so freshness is had by counting.
_STALE_FRAMES = 6  # four in the system's queue, one being read out, one being exposed
_LAG_FRAMES = 4  # until a change has reached the sensor
_QUEUED_S = 0.003  # a frame that comes sooner than this was waiting in the queue
_LARGEST = (16384, 16384)  # the system picks the nearest size
_WHITE_LEVEL = 65535


class _Backend(NamedTuple):
    api: int
    manual: int | None  # the value of CAP_PROP_AUTO_EXPOSURE that fixes the exposure
    to_units: Callable[[float], int] = round
    to_ms: Callable[[float], float] = float


_BACKENDS = {
    "linux": _Backend(cv2.CAP_V4L2, 1, lambda ms: round(ms * 10), lambda units: units / 10),
    "win32": _Backend(
        cv2.CAP_DSHOW, 0, lambda ms: round(math.log2(ms / 1000)), lambda units: 1000 * 2**units
    ),
    "darwin": _Backend(cv2.CAP_AVFOUNDATION, None),
}
_V4L2_DEVICES = Path("/sys/class/video4linux")


def attached_cameras() -> dict[int, str]:
    """Each camera's index and name."""
    if sys.platform == "linux":
        # A Pi's own codecs are video devices too, and a USB camera has a second one for its metadata.
        return {
            int(device.name.removeprefix("video")): (device / "name").read_text(errors="replace").strip()
            for device in sorted(_V4L2_DEVICES.glob("video*"))
            if (device / "device/subsystem").resolve().name == "usb"
            and int((device / "index").read_text()) == 0
        }
    # Elsewhere OpenCV has no list, but the indices have no gaps.
    cameras: dict[int, str] = {}
    while (video := cv2.VideoCapture(len(cameras), _backend().api)).isOpened():
        cameras[len(cameras)] = f"{video.getBackendName()} camera"
        video.release()
    return cameras


def _backend() -> _Backend:
    return _BACKENDS.get(sys.platform, _Backend(cv2.CAP_ANY, None))


class UsbSensor(Sensor):
    def __init__(self, settings: UsbSettings) -> None:
        super().__init__(settings)
        self._backend = _backend()
        self._video = cv2.VideoCapture(settings.index, self._backend.api)
        self._linear = np.rint((np.arange(256) / 255) ** settings.gamma * _WHITE_LEVEL).astype(np.uint16)
        self._exposure_ms: float | None = None
        self._lagging = 0
        try:
            self._configure(settings)
        except BaseException:
            self.close()
            raise

    def _configure(self, settings: UsbSettings) -> None:
        video, manual = self._video, self._backend.manual
        if not video.isOpened():
            raise DeviceError(
                f"USB camera {settings.index} did not open: plug it in, close other programs that use it, "
                "or run dcod doctor to find its index."
            )
        # A smaller size is scaled or binned, which changes the pixel's size.
        sides = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
        for side, length in zip(sides, settings.size or _LARGEST, strict=True):
            video.set(side, length)
        width, height = (round(video.get(side)) for side in sides)
        if settings.size not in (None, (width, height)):
            raise DeviceError(f"The USB camera does not offer that size: the nearest is [{width}, {height}].")
        video.set(cv2.CAP_PROP_AUTO_WB, 0)  # a monochrome camera has none to switch off
        fixed = manual is not None and video.set(cv2.CAP_PROP_AUTO_EXPOSURE, manual)
        self.info = CameraInfo(
            name=f"USB camera {settings.index}",
            shape=(height, width),
            exposure_range_ms=(0.1, 1000.0) if fixed else None,
        )

    def set_exposure(self, exposure: Exposure) -> None:
        if self.info.exposure_range_ms:
            # A camera rounds, limits or refuses the value, so frames record what it says that it has.
            self._video.set(cv2.CAP_PROP_EXPOSURE, self._backend.to_units(exposure.time_ms))
            self._exposure_ms = self._backend.to_ms(self._video.get(cv2.CAP_PROP_EXPOSURE))
            self._lagging = _LAG_FRAMES

    def fresh_frame(self) -> Frame:
        for _ in range(_STALE_FRAMES + self._lagging + 1):
            self._grab()
        self._lagging = 0
        return self._retrieve()

    def next_frame(self) -> Frame:
        for _ in range(_STALE_FRAMES):
            began_at = time.perf_counter()
            self._grab()
            if time.perf_counter() - began_at > _QUEUED_S:
                break
        return self._retrieve()

    def patience_s(self, exposure: Exposure) -> float:
        return super().patience_s(exposure) + 6  # at its full size a camera may give only two frames a second

    def close(self) -> None:
        self._video.release()

    def _grab(self) -> None:
        if not self._video.grab():
            raise DeviceError("The USB camera sends no frames: check its cable.")

    def _retrieve(self) -> Frame:
        decoded, bgr = self._video.retrieve()
        if not decoded:
            raise DeviceError("The USB camera sent a damaged frame: check its cable, or try another port.")
        counts = cv2.LUT(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB) if bgr.ndim == 3 else bgr, self._linear)
        return Frame(counts=counts, white_level=_WHITE_LEVEL, exposure_ms=self._exposure_ms)
