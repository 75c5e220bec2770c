"""Each camera driver on a bench where a test can change the light and pull the cable."""

import importlib.util
import shutil
import sys
import threading
import time
from collections import deque
from contextlib import contextmanager
from typing import NamedTuple
from unittest.mock import MagicMock

import cv2
import numpy as np
import pytest

from dcod_hardware.cameras import usb
from dcod_hardware.cameras.settings import FolderSettings, PiCameraSettings, UsbSettings
from dcod_hardware.lengths import Length
from dcod_hardware.profiles import OpticsSettings, Profile, simulated_profile
from tests.hardware.cameras.micromanager_demo import demo_profile
from tests.hardware.remote.server_process import Server

OPTICS = OpticsSettings(wavelength_um=Length(0.532), pixel_um=Length(1.12))


class Bench(NamedTuple):
    profile: Profile
    illuminate: object  # (rig, on)
    unplug: object = None  # (rig)
    plug_in: object = None
    device: object = None


@contextmanager
def simulated(folder, monkeypatch):
    yield Bench(simulated_profile(width=96, height=64), lambda rig, on: rig.light.switch(on))


@contextmanager
def remote(folder, monkeypatch):
    with Server(folder) as server:
        yield Bench(
            server.profile, lambda rig, on: rig.light.switch(on), lambda rig: server.kill(), server.start
        )


def attach_pi_camera(monkeypatch, chip=("imx219", (96, 64), 1120, 10, 64, "BGGR"), **behaviour):
    """The real picamera2, on a stand-in for libcamera."""
    if not importlib.util.find_spec("picamera2"):
        pytest.skip("picamera2 is not installed")
    from tests.hardware.cameras import fake_libcamera

    monkeypatch.setitem(sys.modules, "libcamera", fake_libcamera)
    monkeypatch.setitem(sys.modules, "kms", MagicMock())
    from picamera2 import allocators, picamera2

    # Its usual allocator needs the Pi kernel's DMA heap. This, its other one, asks libcamera.
    monkeypatch.setattr(picamera2, "DmaAllocator", lambda: allocators.LibcameraAllocator(None))
    camera = fake_libcamera.Camera(fake_libcamera.Chip(*chip), **behaviour)
    monkeypatch.setattr(fake_libcamera.manager, "cameras", [camera])
    return camera


@contextmanager
def pi(folder, monkeypatch):
    yield _bench_of(attach_pi_camera(monkeypatch, pi_5=True), PiCameraSettings())


def _bench_of(device, settings):
    return Bench(
        Profile(optics=OPTICS, camera=settings),
        lambda rig, on: setattr(device, "light", 10.0 * on),
        lambda rig: setattr(device, "plugged_in", False),
        lambda: setattr(device, "plugged_in", True),
        device,
    )


class FakeUvc:
    """A VideoCapture on V4L2: four frames are queued, exposure lags three more, and values are gamma-encoded.

    Green sees 0.002 × `light` of full scale a millisecond. `numbers` lists the frames that were retrieved.
    """

    SIZES = ((48, 32), (96, 64))

    def __init__(self):
        self.light, self.plugged_in, self.numbers, self.exposed = 10.0, True, [], 0

    def open(self, index, api):
        self._present = index == 0 and api == cv2.CAP_V4L2
        self._values = {cv2.CAP_PROP_AUTO_EXPOSURE: 3, cv2.CAP_PROP_EXPOSURE: 156}
        self._size = self.SIZES[0]
        self._exposures = deque([156] * 3)
        self._queue = deque(self._expose() for _ in range(4))
        return self

    def isOpened(self):
        return self._present and self.plugged_in

    def set(self, key, value):
        if key == cv2.CAP_PROP_EXPOSURE:
            if self._values[cv2.CAP_PROP_AUTO_EXPOSURE] != 1:
                return False
            value = min(max(int(value), 1), 5000)
        if key == cv2.CAP_PROP_FRAME_WIDTH:
            self._size = min(self.SIZES, key=lambda size: abs(size[0] - value))
        self._values[key] = value
        return True

    def get(self, key):
        sides = dict(zip((cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT), self._size, strict=True))
        return float((self._values | sides)[key])

    def grab(self):
        self._queue.append(self._expose())
        self._grabbed = self._queue.popleft()
        return self.plugged_in

    def retrieve(self):
        number, green = self._grabbed
        self.numbers.append(number)
        bgr = np.rint(255 * np.minimum(np.array([0.1, 1, 0.3]) * green, 1) ** (1 / 2.2)).astype(np.uint8)
        return True, np.tile(bgr, (*self._size[::-1], 1))

    def release(self):
        pass

    def _expose(self):
        self._exposures.append(self._values[cv2.CAP_PROP_EXPOSURE])
        self.exposed += 1
        return self.exposed, 0.002 * self.light * self._exposures.popleft() / 10


@contextmanager
def usb_camera(folder, monkeypatch):
    device = FakeUvc()
    monkeypatch.setattr(cv2, "VideoCapture", device.open)
    monkeypatch.setitem(usb._BACKENDS, sys.platform, usb._BACKENDS["linux"])
    yield _bench_of(device, UsbSettings())


@contextmanager
def micromanager(folder, monkeypatch):
    yield Bench(
        demo_profile(folder),
        lambda rig, on: rig._core.setProperty("Camera", "Photon Flux", 80 if on else 2),
        lambda rig: rig._core.unloadDevice("Camera"),
        lambda: None,
    )


@contextmanager
def watched_folder(folder, monkeypatch):
    pictures, ended, shutter, light = folder / "pictures", threading.Event(), threading.Lock(), [True]
    pictures.mkdir()

    def own_software():
        while not ended.wait(0.2):
            with shutter:
                if pictures.exists():
                    picture = np.full((64, 96), 20000 * light[0], np.uint16)
                    cv2.imwrite(str(pictures / f"{time.monotonic_ns()}.png"), picture)

    def locked(action):
        with shutter:
            action()

    thread = threading.Thread(target=own_software)
    thread.start()
    try:
        yield Bench(
            Profile(optics=OPTICS, camera=FolderSettings(path=str(pictures))),
            lambda rig, on: locked(lambda: light.insert(0, on)),
            lambda rig: locked(lambda: shutil.rmtree(pictures)),
            pictures.mkdir,
        )
    finally:
        ended.set()
        thread.join()


BENCHES = (simulated, pi, usb_camera, micromanager, watched_folder, remote)
