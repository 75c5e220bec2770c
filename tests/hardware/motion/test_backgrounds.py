import threading
import tracemalloc

import numpy as np
import pytest

from dcod_core.files.experiment import Experiment
from dcod_hardware import backgrounds
from dcod_hardware.backgrounds import BackgroundError, take_background
from dcod_hardware.protocols import Exposure
from dcod_hardware.rig import open_rig
from dcod_hardware.stages.settings import Limits
from tests.hardware.motion.benches import small_profile, stage_settings


@pytest.fixture
def rig():
    with open_rig(small_profile(160, 128, stage=stage_settings("simulated", speed_um_s=1e6))) as rig:
        yield rig


def error(frame, rig):
    """The RMS difference from the bare beam, as a share of it, at one lattice of green sites."""
    beam = rig.simulation.intensity(((0, 0, 0), True, False))[::2, 1::2]
    ratio = (frame.counts[::2, 1::2] - frame.black_level) / beam
    return ratio.std() / ratio.mean()


def test_an_average_has_a_quarter_of_the_noise_and_suits_only_its_own_settings(rig, tmp_path):
    rig.simulation.slide_in, reports = False, []
    rig.light.switch(False)
    background = take_background(rig, report=lambda done, text: reports.append(done))
    assert reports == sorted(reports) and reports[-1] == 1 and not rig.light.is_on
    rig.light.switch(True)
    assert error(background, rig) == pytest.approx(error(rig.capture(), rig) / 4, rel=0.1)
    experiment = Experiment(tmp_path, create=True)
    experiment.add_background(background, rig.optics)
    np.testing.assert_array_equal(
        experiment.background_for(rig.capture(), rig.optics).counts, background.counts
    )
    rig.camera.set_exposure(Exposure(3))
    assert experiment.background_for(rig.capture(), rig.optics) is None


def test_a_stage_moves_the_cells_out_of_the_median_and_comes_back(rig):
    rig.stage.move_to((9950, 0, 7))  # near a limit
    assert error(take_background(rig, moving=True), rig) < error(rig.capture(), rig) / 5
    assert rig.stage.position_um() == (9950, 0, 7)


def test_frames_of_a_slide_at_rest_do_not_count_towards_the_median(monkeypatch):
    with open_rig(small_profile(160, 128, stage=None)) as rig:
        capture, calls = rig.capture, iter(range(1000))

        def pushed_now_and_then():
            rig.simulation.position_um = (max(next(calls) - 30, 0) // 2 * 70, 0, 0)
            return capture()

        monkeypatch.setattr(rig, "capture", pushed_now_and_then)
        assert error(take_background(rig, moving=True), rig) < error(capture(), rig) / 5


def test_a_slide_that_never_moves_gives_no_background(monkeypatch):
    monkeypatch.setattr(backgrounds, "STILL_PATIENCE_S", 0.3)
    with open_rig(small_profile(stage=None)) as rig, pytest.raises(BackgroundError, match="keep moving"):
        take_background(rig, moving=True)
    cramped = stage_settings("simulated", limits=Limits(x_um=(0, 50), y_um=(0, 50)))
    with (
        open_rig(small_profile(stage=cramped)) as rig,
        pytest.raises(BackgroundError, match="too little room"),
    ):
        take_background(rig, moving=True)


def test_a_median_of_large_frames_holds_few_of_them(rig, monkeypatch):
    frame_bytes = 160 * 128 * 2
    monkeypatch.setattr(backgrounds, "MEDIAN_BYTES", 7 * frame_bytes)
    held = []
    tracemalloc.start()
    try:
        background = take_background(
            rig, moving=True, report=lambda done, text: held.append(tracemalloc.get_traced_memory()[0])
        )
    finally:
        tracemalloc.stop()
    assert max(held[1:]) - held[1] < 10 * frame_bytes
    assert error(background, rig) < error(rig.capture(), rig) / 5


@pytest.mark.parametrize(("time_ms", "words"), [(0.075, "dark"), (200, "clipped")])
def test_a_badly_exposed_background_is_refused(rig, time_ms, words):
    rig.camera.set_exposure(Exposure(time_ms))
    with pytest.raises(BackgroundError, match=words):
        take_background(rig)


def test_a_change_of_exposure_meanwhile_is_refused(rig):
    with pytest.raises(BackgroundError, match="settings changed"):
        take_background(rig, report=lambda done, text: done and rig.camera.set_exposure(Exposure(3)))


@pytest.mark.parametrize("moving", [False, True])
def test_it_can_be_stopped(rig, moving):
    stopped = threading.Event()
    assert (
        take_background(rig, moving=moving, stopped=stopped, report=lambda done, _: done and stopped.set())
        is None
    )
