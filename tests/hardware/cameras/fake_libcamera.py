"""Stands in for libcamera's Python binding, so that the real picamera2 runs with no Raspberry Pi.

It behaves as the Pi's pipelines do: a Pi 5 widens unpacked data and compresses packed data, the stream's
Bayer order is not the one asked for, rows are padded, and controls are rounded and arrive late.
"""

import enum
import os
import sys
import tempfile
import threading
import time
from collections import deque
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import MagicMock

import numpy as np

LINE_US = 19
LAG_FRAMES = 3
FRAME_S = 0.01


class Chip(NamedTuple):
    model: str
    size: tuple[int, int]
    pitch_nm: int
    bits: int
    black: int
    order: str | None


@dataclass
class Size:
    width: int
    height: int


@dataclass
class Rectangle:
    x: int
    y: int
    width: int
    height: int


class Transform:
    def __init__(self, other=None, *, hflip=0, vflip=0, transpose=0):
        flags = (other.hflip, other.vflip, other.transpose) if other else (hflip, vflip, transpose)
        self.hflip, self.vflip, self.transpose = flags

    def __str__(self):
        return "Transform"


class ColorSpace:
    YcbcrEncoding = SimpleNamespace(Null=None)
    Range = SimpleNamespace(Full=None)
    primaries = transferFunction = ycbcrEncoding = range = None
    Sycc = Smpte170m = Rec709 = Raw = classmethod(lambda cls: cls())

    def __init__(self, other=None):
        pass

    def __str__(self):
        return "ColorSpace"


class ControlId(NamedTuple):
    name: str
    type: object = None


class ControlIds:
    draft = MagicMock()

    def __getattr__(self, name):
        return ControlId(name)


class Stream:
    pass


class CameraConfiguration(list):
    Status = enum.Enum("Status", "Valid Adjusted Invalid")
    sensor_config = None
    at = list.__getitem__

    def __init__(self, camera, roles):
        super().__init__(SimpleNamespace(role=role, stream=Stream(), formats=camera) for role in roles)
        self._camera = camera

    def validate(self):
        chip, sensor = self._camera.chip, self.sensor_config
        for entry in self:
            row_bytes = entry.size.width * 4
            if entry.role == StreamRole.Raw:
                packed = entry.pixel_format.endswith("_CSI2P")
                prefix = f"S{chip.order}" if chip.order else "R"
                entry.size = sensor.output_size
                if not self._camera.pi_5:
                    entry.pixel_format = f"{prefix}{sensor.bit_depth}{'_CSI2P' * packed}"
                elif packed or self._camera.always_compresses:
                    entry.pixel_format = f"{chip.order or 'MONO'}_PISP_COMP1"
                else:
                    entry.pixel_format = f"{prefix}16"
                row_bytes = entry.size.width * 2
            entry.stride = (row_bytes // 64 + 1) * 64
            entry.frame_size = entry.stride * entry.size.height
            entry.stream.configuration = entry
        return self.Status.Adjusted


class Buffer:
    def __init__(self, size):
        self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.file.truncate(size)
        self.planes = [SimpleNamespace(fd=self.file.fileno())]
        self.metadata = SimpleNamespace(planes=[SimpleNamespace(bytes_used=size)], status="Success")

    def __del__(self):
        self.file.close()


class FrameBufferAllocator:
    def __init__(self, camera):
        self._buffers = {}
        self.buffers = self._buffers.get

    def allocate(self, stream):
        entry = stream.configuration
        self._buffers[stream] = [Buffer(entry.frame_size) for _ in range(entry.buffer_count)]
        return entry.buffer_count


class Request:
    Status = enum.Enum("Status", "Complete")
    status = Status.Complete

    def __init__(self, cookie):
        self.cookie, self.buffers, self.controls, self.metadata = cookie, {}, {}, {}
        self.add_buffer, self.set_control = self.buffers.__setitem__, self.controls.__setitem__
        self.reuse = self.controls.clear


class Camera:
    """R, G and B see 1, 2 and 0.5 × `light` counts a millisecond. Pixel (0, 0) numbers the frames."""

    id = "/base/soc/i2c0mux/i2c@1/camera@10"

    def __init__(self, chip, *, pi_5=False, always_compresses=False):
        self.chip, self.pi_5, self.always_compresses = chip, pi_5, always_compresses
        self.light = 10.0
        self.plugged_in = True
        self.acquired = False
        self.frame_number = 0
        self.pixel_formats = [f"{'SRGGB' if chip.order else 'R'}{bits}_CSI2P" for bits in (8, chip.bits)]
        self.pixel_formats[0] = self.pixel_formats[0].removesuffix("_CSI2P")
        properties = {"Model": chip.model, "UnitCellSize": Size(chip.pitch_nm, chip.pitch_nm)}
        self.properties = {ControlId(k): v for k, v in (properties | {"ColorFilterArrangement": 0}).items()}
        limits = {
            "ExposureTime": (75, 11_766_829),
            "AnalogueGain": (1.0, 10.666667),
            "FrameDurationLimits": (47183, 11_767_556),
            "ScalerCrop": (Rectangle(0, 0, 64, 64), Rectangle(0, 0, *chip.size)),
            "NoiseReductionMode": (0, 4),
        }
        self.controls = {
            ControlId(k): SimpleNamespace(min=a, max=b, default=None) for k, (a, b) in limits.items()
        }
        self.create_request = Request

    def sizes(self, pixel_format):
        width, height = self.chip.size
        return [Size(width // 4 * 2, height // 4 * 2), Size(width, height)]

    def acquire(self):
        if self.acquired:
            raise RuntimeError("Failed to acquire camera: Device or resource busy")
        self.acquired = True

    def release(self):
        self.acquired = False

    def generate_configuration(self, roles):
        return CameraConfiguration(self, roles)

    def configure(self, configuration):
        self._raw = configuration[-1]

    def start(self, controls):
        self._queue, self._stopped = deque(), threading.Event()
        self.queue_request = self._queue.append
        self._thread = threading.Thread(target=self._stream, args=(controls,), daemon=True)
        self._thread.start()

    def stop(self):
        self._stopped.set()
        self._thread.join()

    def _stream(self, controls):
        on_their_way = deque([{}] * LAG_FRAMES)
        while not self._stopped.is_set():
            exposure_us = controls[ControlId("ExposureTime")] // LINE_US * LINE_US
            gain = 256 / (256 - int(256 - 256 / controls[ControlId("AnalogueGain")]))
            began_ns, light = time.monotonic_ns(), self.light
            self._stopped.wait(max(exposure_us / 1e6, FRAME_S))
            self.frame_number += 1
            if not (self._queue and self.plugged_in):
                continue
            request = self._queue.popleft()
            on_their_way.append(dict(request.controls))
            controls = controls | on_their_way.popleft()
            self._fill(request.buffers[self._raw.stream], light * gain * exposure_us / 1000)
            metadata = {
                "ExposureTime": exposure_us,
                "AnalogueGain": gain,
                "SensorTimestamp": began_ns + 1000 * exposure_us,
                "SensorBlackLevels": (self.chip.black << 16 - self.chip.bits,) * 4,
            }
            request.metadata = {ControlId(name): value for name, value in metadata.items()}
            manager.ready.append(request)
            os.eventfd_write(manager.event_fd, 1)

    def _fill(self, buffer, signal):
        chip, raw = self.chip, self._raw
        shares = [{"R": 1, "G": 2, "B": 0.5}[letter] for letter in chip.order or "GGGG"]
        cell = np.minimum(chip.black + np.rint(np.reshape(shares, (2, 2)) * signal), 2**chip.bits - 1)
        words = np.tile(cell.astype("<u2"), (raw.size.height // 2, raw.stride // 4))
        words[:, raw.size.width :] = 2**chip.bits - 1
        words[0, 0] = self.frame_number % 2**chip.bits
        os.pwrite(buffer.file.fileno(), words << (16 - chip.bits) * self.pi_5, 0)


class CameraManager:
    singleton = staticmethod(lambda: manager)

    def __init__(self):
        self.cameras, self.ready = [], deque()
        self.event_fd = os.eventfd(0, os.EFD_NONBLOCK)

    def get_ready_requests(self):
        os.eventfd_write(self.event_fd, 1)
        os.eventfd_read(self.event_fd)
        return [self.ready.popleft() for _ in range(len(self.ready))]


manager = CameraManager()
controls = ControlIds()
PixelFormat = str
SensorConfiguration = SimpleNamespace
ControlType = enum.Enum("ControlType", "Rectangle Size")
FrameMetadata = SimpleNamespace(Status=SimpleNamespace(Success="Success"))
StreamRole = enum.Enum("StreamRole", "StillCapture Raw VideoRecording Viewfinder")
Orientation = enum.Enum(
    "Orientation", [f"Rotate{angle}{mirror}" for angle in (0, 90, 180, 270) for mirror in ("", "Mirror")]
)
_libcamera = sys.modules[__name__]
