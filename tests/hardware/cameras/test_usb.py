import sys

import pytest
from msgspec import structs

from dcod_hardware.cameras import usb
from dcod_hardware.cameras.settings import UsbSettings
from dcod_hardware.exposure import ExposureError, auto_expose
from dcod_hardware.protocols import DeviceError, Exposure
from dcod_hardware.rig import open_rig
from tests.hardware.cameras import benches


@pytest.fixture
def bench(tmp_path, monkeypatch):
    with benches.usb_camera(tmp_path, monkeypatch) as bench:
        yield bench


def test_counts_are_linear_and_in_rgb_order(bench):
    with open_rig(bench.profile) as rig:
        frame = rig.capture()
    assert frame.counts[0, 0] / frame.white_level == pytest.approx([0.06, 0.2, 0.02], rel=0.03)


def test_queued_frames_are_never_captured(bench):
    with open_rig(bench.profile) as rig:
        rig.camera.set_exposure(Exposure(20))
        for _ in range(20):
            exposed_before = bench.device.exposed
            rig.capture()
            assert bench.device.numbers[-1] > exposed_before + 2


def test_a_frame_records_the_exposure_that_the_camera_granted(bench):
    with open_rig(bench.profile) as rig:
        rig.camera.set_exposure(Exposure(900))
        assert rig.capture().exposure_ms == 500


def test_windows_counts_exposure_in_powers_of_two():
    backend = usb._BACKENDS["win32"]
    assert backend.to_units(15) == -6 and backend.to_ms(-6) == 15.625


def test_a_camera_with_no_manual_exposure_does_not_pretend(bench, monkeypatch):
    monkeypatch.setitem(usb._BACKENDS, sys.platform, usb._BACKENDS["linux"]._replace(manual=None))
    with open_rig(bench.profile) as rig:
        assert rig.capture().exposure_ms is None
        with pytest.raises(ExposureError, match="cannot be set"):
            auto_expose(rig.camera)


@pytest.mark.parametrize(
    ("settings", "message"), [({"index": 3}, "camera 3 did not open"), ({"size": (90, 60)}, r"is \[96, 64\]")]
)
def test_what_the_camera_lacks_is_refused(bench, settings, message):
    with pytest.raises(DeviceError, match=message):
        open_rig(structs.replace(bench.profile, camera=UsbSettings(**settings)))


@pytest.mark.skipif(sys.platform != "linux", reason="reads sysfs")
def test_only_the_picture_devices_of_usb_cameras_are_listed(tmp_path, monkeypatch):
    for number, (name, bus, index) in enumerate(
        [("Cam", "usb", 0), ("Cam", "usb", 1), ("isp", "platform", 0)]
    ):
        device = tmp_path / f"video{number}"
        (device / "device").mkdir(parents=True)
        (device / "device/subsystem").symlink_to(tmp_path / bus)
        (device / "name").write_text(f"{name}\n")
        (device / "index").write_text(f"{index}\n")
    monkeypatch.setattr(usb, "_V4L2_DEVICES", tmp_path)
    assert usb.attached_cameras() == {0: "Cam"}
