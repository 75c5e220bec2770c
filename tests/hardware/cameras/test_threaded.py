import threading

import numpy as np
import pytest

from dcod_core.frame import Frame, Region
from dcod_hardware.cameras import threaded
from dcod_hardware.cameras.sensor import Sensor
from dcod_hardware.cameras.settings import UsbSettings
from dcod_hardware.preview import cut_down
from dcod_hardware.protocols import CameraInfo, DeviceError, Exposure
from tests.hardware.remote.server_process import eventually


class CountingSensor(Sensor):
    info = CameraInfo(name="counter", shape=(16, 16))

    def __init__(self):
        super().__init__(UsbSettings())
        self.count, self.answering = 0, threading.Event()
        self.answering.set()

    def fresh_frame(self):
        self.answering.wait()
        self.count += 1
        return Frame(counts=np.full((16, 16), self.count, np.uint16))

    def patience_s(self, exposure):
        return 60 if self.answering.is_set() else 0.1

    def set_exposure(self, exposure):
        pass

    def close(self):
        pass


@pytest.fixture
def sensor():
    return CountingSensor()


@pytest.fixture
def camera(sensor):
    camera = threaded.ThreadedCamera(lambda: sensor, Exposure(1))
    yield camera
    sensor.answering.set()
    camera.close()


def test_a_driver_that_hangs_does_not_hang_its_callers(sensor, camera):
    sensor.answering.clear()
    for use in (camera.capture, camera.preview):
        with pytest.raises(DeviceError, match="stopped answering"):
            use()


def test_a_slow_viewer_skips_frames_and_the_numbers_show_it(sensor, camera):
    first = eventually(camera.preview)
    eventually(lambda: camera.preview() and sensor.count > first.number + 5)
    newest = camera.preview()
    assert newest.number >= first.number + 5 and newest.number == newest.overview.counts.max()


def test_streaming_ends_when_nobody_looks_and_the_old_frame_is_not_shown_again(sensor, camera, monkeypatch):
    eventually(camera.preview)
    monkeypatch.setattr(threaded, "_LINGER_S", 0)
    camera.preview()
    count = int(camera.capture().counts.max())
    threading.Event().wait(0.2)
    assert sensor.count == count and camera.preview() is None


def test_a_different_camera_is_not_taken_for_the_one_that_was_opened(sensor, camera):
    sensor.info = CameraInfo(name="other", shape=(32, 32))
    with pytest.raises(DeviceError, match="no longer the counter"):
        camera.capture()


@pytest.mark.parametrize(
    ("wanted", "given"),
    [
        (None, Region(1384, 976, 512, 512)),
        (Region(101, 50, 1000, 200), Region(345, 50, 512, 200)),
        (Region(3200, -40, 300, 100), Region(2980, 0, 300, 100)),
    ],
)
def test_a_large_frame_is_cut_down(wanted, given):
    counts = np.random.default_rng(0).integers(1024, size=(2464, 3280), dtype=np.uint16)
    preview = cut_down(Frame(counts=counts, bayer="BGGR"), wanted)
    assert (preview.step, preview.overview.counts.shape, preview.region) == (4, (616, 820), given)
    assert np.array_equal(preview.detail.counts, counts[given.slices])
    assert preview.detail.bayer == ("GBRG" if given.x % 2 else "BGGR")
