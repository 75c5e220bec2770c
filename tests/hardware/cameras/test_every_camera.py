"""One suite for every camera driver."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest

from dcod_core.errors import InputError
from dcod_core.frame import Region
from dcod_hardware.exposure import assess, auto_expose
from dcod_hardware.protocols import DeviceError, Exposure
from dcod_hardware.rig import open_rig
from tests.hardware.cameras import benches
from tests.hardware.remote.server_process import eventually


def on(*chosen):
    return pytest.mark.parametrize("bench", chosen, ids=lambda bench: bench.__name__, indirect=True)


def all_but(*left_out):
    return on(*(bench for bench in benches.BENCHES if bench not in left_out))


@pytest.fixture
def bench(request, tmp_path, monkeypatch):
    with request.param(tmp_path, monkeypatch) as bench:
        yield bench


@pytest.fixture
def rig(bench):
    with open_rig(bench.profile) as rig:
        bench.illuminate(rig, True)
        yield rig


def signal(frame):
    return float(frame.counts[2:].mean()) - frame.black_level


def preview_or_none(camera):
    try:
        return camera.preview()
    except DeviceError:
        return None


@all_but()
def test_a_capture_describes_itself_and_is_the_callers_to_keep(rig):
    before = datetime.now(UTC)
    frame = rig.capture()
    kept = frame.counts.copy()
    assert frame.counts.shape[:2] == (64, 96)
    assert rig.camera.info.shape in ((64, 96), None)
    assert frame.pixel_um == rig.optics.pixel_um
    assert before <= frame.taken_at <= datetime.now(UTC)
    assert signal(frame) > 0 and frame.counts.max() <= (frame.white_level or 65535)
    assert frame.origin is None
    rig.capture()
    assert np.array_equal(frame.counts, kept)


@all_but()
@pytest.mark.parametrize("live", [False, True])
def test_a_capture_is_exposed_after_the_call(bench, rig, live):
    lit = signal(rig.capture())
    for is_on in (False, True, False):
        if live:
            eventually(rig.camera.preview)
        bench.illuminate(rig, is_on)
        assert signal(rig.capture()) == pytest.approx(lit * is_on, abs=0.1 * lit)


@all_but(benches.watched_folder)
def test_twenty_captures_after_a_change_all_have_the_new_exposure(rig):
    rig.camera.set_exposure(Exposure(10))
    short = signal(rig.capture())
    eventually(rig.camera.preview)
    rig.camera.set_exposure(Exposure(20))
    frames = [rig.capture() for _ in range(20)]
    assert [frame.exposure_ms for frame in frames] == pytest.approx([20] * 20, abs=0.019)
    assert [signal(frame) for frame in frames] == pytest.approx([2 * short] * 20, rel=0.05)
    assert [frame.taken_at for frame in frames] == sorted(frame.taken_at for frame in frames)


@all_but(benches.watched_folder)
def test_exposure_is_kept_in_range_and_can_be_found(rig):
    camera = rig.camera
    camera.set_exposure(Exposure(1e9))
    assert camera.exposure.time_ms == camera.info.exposure_range_ms[1]
    for impossible in (Exposure(0), Exposure(float("nan")), Exposure(1, -1)):
        with pytest.raises(InputError, match="impossible"):
            camera.set_exposure(impossible)
    camera.set_exposure(Exposure(1))
    assert auto_expose(camera) == camera.exposure
    levels = assess(camera.capture())
    assert levels.warning is None and 0.6 < levels.peak < 0.97


@all_but()
def test_the_preview_follows_the_light_and_the_region(bench, rig):
    region, lit = Region(11, 7, 40, 32), signal(rig.capture())
    first = eventually(lambda: (p := rig.camera.preview(region)) and p.region == region and p)
    assert first.overview.counts.shape[:2] == (64, 96) and first.detail.counts.shape[:2] == (32, 40)
    assert signal(first.overview) == pytest.approx(lit, rel=0.1)
    bench.illuminate(rig, False)
    dark = eventually(lambda: (p := rig.camera.preview()) and signal(p.overview) < 0.1 * lit and p)
    assert dark.number > first.number and "too dark" in dark.levels.warning


@all_but()
def test_threads_may_share_it_and_closing_is_final(rig):
    with ThreadPoolExecutor(3) as pool:
        assert len({id(frame.counts) for frame in list(pool.map(lambda _: rig.capture(), range(3)))}) == 3
    rig.close()
    rig.close()
    for use in (rig.camera.capture, rig.camera.preview):
        with pytest.raises(DeviceError, match="closed"):
            use()
    eventually(lambda: not {"camera", "link"} & {thread.name for thread in threading.enumerate()})


@all_but(benches.simulated)
def test_a_pulled_cable_gives_a_message_and_reconnecting_works(bench, rig):
    rig.capture()
    bench.unplug(rig)
    with pytest.raises(DeviceError, match=r"cable|check|cannot be read"):
        rig.capture()
    rig.close()
    bench.plug_in()
    with open_rig(bench.profile) as again:
        bench.illuminate(again, True)
        assert signal(again.capture()) > 0


@all_but(benches.simulated, benches.micromanager)
def test_the_preview_reports_a_loss_and_comes_back_by_itself(bench, rig):
    eventually(rig.camera.preview)
    bench.unplug(rig)
    with pytest.raises(DeviceError):
        eventually(lambda: rig.camera.preview() and False)
    bench.plug_in()
    assert eventually(lambda: preview_or_none(rig.camera)).overview.counts.shape[:2] == (64, 96)
