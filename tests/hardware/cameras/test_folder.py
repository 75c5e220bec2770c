import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from dcod_hardware.cameras.folder import FolderSensor
from dcod_hardware.cameras.settings import FolderSettings
from dcod_hardware.profiles import Profile
from dcod_hardware.protocols import DeviceError
from dcod_hardware.rig import open_rig
from tests.hardware.cameras.benches import OPTICS


def png(level):
    return cv2.imencode(".png", np.full((20, 30), level, np.uint16))[1].tobytes()


def capture_while(folder, writes, wait_s=30):
    """`writes` gives the files that are saved before each of the sensor's looks at the folder."""
    sensor, looks = FolderSensor(FolderSettings(path=str(folder), wait_s=wait_s)), iter(range(10**6))

    def pause(seconds):
        for name, content in writes.get(next(looks), {}).items():
            (folder / name).write_bytes(content)
        return threading.Event().wait(seconds)

    sensor.abandoned.wait = pause
    return sensor.capture()


def test_old_hidden_and_foreign_files_are_passed_over(tmp_path):
    (tmp_path / "old.png").write_bytes(png(1))
    frame = capture_while(tmp_path, {0: {".part.png": png(2), "log.txt": b"x"}, 1: {"Снимок 1.PNG": png(3)}})
    assert frame.counts.max() == 3


def test_a_file_is_read_once_it_is_whole(tmp_path):
    assert capture_while(tmp_path, {0: {"a.png": png(7)[:60]}, 8: {"a.png": png(7)}}).counts.min() == 7


def test_a_file_that_was_being_written_at_the_call_is_stale(tmp_path):
    (tmp_path / "a.png").write_bytes(png(1)[:60])
    assert capture_while(tmp_path, {0: {"a.png": png(1)}, 6: {"b.png": png(2)}}).counts.min() == 2


def test_software_may_save_every_picture_under_one_name(tmp_path):
    (tmp_path / "a.png").write_bytes(png(1))
    assert capture_while(tmp_path, {6: {"a.png": png(2)}}).counts.min() == 2


def test_waiting_ends_with_the_cause(tmp_path):
    with pytest.raises(DeviceError, match=r"No new picture.*own software"):
        capture_while(tmp_path, {}, wait_s=0.2)
    with pytest.raises(DeviceError, match=r"a\.png is not an image"):
        capture_while(tmp_path, {0: {"a.png": b"text"}}, wait_s=2)


def test_closing_ends_the_wait(tmp_path):
    rig = open_rig(Profile(optics=OPTICS, camera=FolderSettings(path=str(tmp_path), wait_s=3600)))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(rig.capture)
        threading.Event().wait(0.2)
        rig.close()
        assert isinstance(waiting.exception(30), DeviceError)
