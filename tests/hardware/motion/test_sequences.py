import threading
import time
import tracemalloc
from contextlib import closing
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from dcod_core import DcodError, InputError, Recipe, focus, prepare
from dcod_core.files.atomic import StorageError
from dcod_core.files.experiment import Experiment
from dcod_core.files.results import read_result
from dcod_core.propagation import predict_intensity
from dcod_core.stitching import restitch
from dcod_hardware.backgrounds import take_background
from dcod_hardware.protocols import DeviceError, Exposure
from dcod_hardware.rig import open_rig
from dcod_hardware.sequences import Place, Plan, acquire, record
from dcod_hardware.stages import LimitError
from dcod_hardware.stages.settings import Limits
from tests.hardware.motion.benches import board_profile, small_profile, stage_settings
from tests.hardware.remote.server_process import Server

BACKPROP = Recipe(method="backprop")
TWO_PLACES = (Place(name="=A1 <b>", x_um=300, y_um=0), Place(x_um=-100, y_um=200, z_um=30))


@pytest.fixture
def experiment(tmp_path):
    return Experiment(tmp_path / "experiment", create=True)


@pytest.fixture
def rig():
    with open_rig(small_profile(160, 128)) as rig:
        yield rig


def shots(plan, rig):
    return [progress.shot for progress in acquire(plan, rig) if progress.shot]


def likeness(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


def test_every_height_of_every_place_at_every_time_is_kept_in_order(rig, experiment):
    rig.stage.move_to((5, 6, 10))
    plan = Plan(heights=2, height_step_um=15, time_points=2, positions=TWO_PLACES)
    done = [report.done for report in record(plan, rig, experiment)]
    assert done == sorted(done) and done[-1] == 1
    captures = experiment.captures()
    route = [(300, 0, 10), (300, 0, 25), (-100, 200, 30), (-100, 200, 45)] * 2
    assert [capture.facts.position_um for capture in captures] == route
    assert [capture.optics.distance_um for capture in captures] == [200 + z for *_, z in route]
    members = [capture.sequence for capture in captures]
    assert [(m.time, m.position, m.height) for m in members] == list(np.ndindex(2, 2, 2))
    assert len({member.id for member in members}) == 1
    assert [captures[0].name, captures[7].name] == [
        "time 1, =A1 <b>, height 1",
        "time 2, position 2, height 2",
    ]
    assert rig.stage.position_um() == (5, 6, 10)


def test_each_frame_is_exposed_after_its_move_and_the_change_of_exposure(rig):
    rig.camera.preview()  # a stream is running, as under the live view
    rig.simulation.slide_in = False
    background = take_background(rig)
    rig.simulation.slide_in = True
    rig.camera.set_exposure(Exposure(3))
    for shot in shots(Plan(heights=2, height_step_um=100, positions=TWO_PLACES), rig):
        assert shot.frame.exposure_ms == 3
        expected = predict_intensity(rig.simulation.truth(shot.frame.position_um).field, shot.optics)
        seen = prepare(shot.frame, shot.optics, background=background).intensity
        assert likeness(seen[30:-30, 30:-30], expected[30:-30, 30:-30]) > 0.85


def test_a_time_lapse_keeps_its_interval_and_can_rest_in_the_dark(rig):
    began, taken, lit_while_waiting = time.monotonic(), [], set()
    for progress in acquire(Plan(time_points=3, interval_s=0.5, dark_between=True), rig):
        if progress.shot:
            taken.append(time.monotonic() - began)
            assert progress.shot.frame.counts.mean() > 100
        elif " in " in progress.text:
            lit_while_waiting.add(rig.simulation.light_on)
    assert taken[1] >= 0.5 and taken[2] >= 1
    assert True not in lit_while_waiting and rig.light.is_on


def test_progress_counts_the_waiting_too(rig):
    with closing(acquire(Plan(time_points=2, interval_s=3600), rig)) as sequence:
        waiting = next(progress for progress in sequence if " in " in progress.text)
    assert waiting.done < 0.05 and waiting.text.startswith("Point 2 in")


def test_late_time_points_are_reported_and_none_is_dropped(rig):
    warnings, frames = [], []
    for progress in acquire(Plan(time_points=20, interval_s=1e-4), rig):
        warnings += filter(None, [progress.warning])
        frames += [progress.shot.frame] if progress.shot else []
    assert len({frame.counts.tobytes() for frame in frames}) == 20
    assert [frame.taken_at for frame in frames] == sorted(frame.taken_at for frame in frames)
    assert "Time point 2 is" in warnings[0] and "19 of the 20 time points were late" in warnings[1]


@pytest.mark.parametrize(
    "plan", [Plan(time_points=2, interval_s=3600), Plan(positions=(TWO_PLACES[0], Place(x_um=9000, y_um=0)))]
)
def test_cancelling_a_wait_or_a_move_keeps_what_was_captured(rig, experiment, plan):
    rig.light.switch(False)
    stopped = threading.Event()
    for report in record(plan, rig, experiment, stopped=stopped):
        if report.capture:
            threading.Timer(0.05, stopped.set).start()
    assert len(experiment.captures()) == 1 and not rig.light.is_on
    assert rig.stage.position_um()[0] < 9000


@pytest.mark.parametrize("plan", [Plan(time_points=2, interval_s=3600), Plan(heights=3)])
def test_a_light_that_the_operator_puts_off_ends_the_sequence_and_stays_off(rig, experiment, plan):
    with pytest.raises(DcodError, match="light was switched off"):
        for report in record(plan, rig, experiment):
            if report.capture:
                rig.light.switch(False)
    assert len(experiment.captures()) == 1 and not rig.simulation.light_on


def test_a_plan_that_would_pass_a_limit_does_not_begin(rig, experiment):
    with pytest.raises(LimitError, match="z = 1700"):
        list(record(Plan(heights=18, height_step_um=100), rig, experiment))
    assert not experiment.captures() and rig.stage.position_um() == (0, 0, 0)


def test_a_stage_with_no_z_limit_scans_but_takes_no_heights():
    with open_rig(small_profile(stage=stage_settings("simulated", limits=Limits()))) as rig:
        assert len(shots(Plan(tiles=(2, 1)), rig)) == 2
        with pytest.raises(LimitError, match="z does not move"):
            shots(Plan(heights=2), rig)


def test_only_a_time_lapse_runs_without_a_stage():
    with open_rig(small_profile(stage=None, light=None)) as rig:
        assert len(shots(Plan(time_points=2), rig)) == 2
        with pytest.raises(InputError, match="needs a stage"):
            shots(Plan(tiles=(2, 2)), rig)


@pytest.mark.parametrize(
    ("driver", "mishap", "words"),
    [
        ("grbl", "unplug", "disconnected"),
        ("grbl", "hit_limit_switch", "ALARM:1"),
        ("sangaboard", "unplug", "disconnected"),
        ("uc2", "unplug", "disconnected"),
        ("uc2", "hit_limit_switch", "end stop"),
    ],
)
def test_a_mishap_in_mid_sequence_loses_nothing_and_reconnecting_works(
    tmp_path, experiment, driver, mishap, words
):
    with board_profile(driver, tmp_path) as (profile, board):
        with open_rig(profile) as rig:
            with pytest.raises(DeviceError, match=words):
                for report in record(Plan(heights=5), rig, experiment):
                    if report.capture and report.capture.number == 2:
                        getattr(board, mishap)()
            assert not rig.simulation.light_on if driver == "grbl" else mishap == "unplug" or board.light == 0
        assert [experiment.frame(n).position_um[2] for n in (1, 2)] == pytest.approx([0, 20])
        board.unplug()
        board.halt(at=(0, 0, 0))
        board.plug_in()
        with open_rig(profile) as rig:
            assert board.light == 0
            list(record(Plan(heights=2), rig, experiment))
    assert len(experiment.captures()) == 4


def test_a_killed_server_is_told_during_a_long_wait(tmp_path, experiment):
    with Server(tmp_path) as server:
        with open_rig(server.profile) as rig, pytest.raises(DeviceError):
            for report in record(Plan(time_points=2, interval_s=3600), rig, experiment):
                if report.capture:
                    server.kill()
        server.start()
        with open_rig(server.profile) as rig:
            list(record(Plan(heights=2), rig, experiment))
    assert len(experiment.captures()) == 3


def test_a_folder_that_vanishes_ends_the_sequence_in_the_dark(rig, experiment):
    with pytest.raises(StorageError):
        for report in record(Plan(time_points=3), rig, experiment):
            if report.capture:
                experiment.folder.rename(experiment.folder.with_name("moved"))
    assert not rig.simulation.light_on


def test_each_time_point_starts_from_the_last_result_of_its_own_position(rig, experiment):
    plan = Plan(time_points=2, heights=2, positions=TWO_PLACES)
    list(record(plan, rig, experiment, Recipe(iterations=2)))
    results = {number: read_result(paths[0]) for number, paths in experiment.results().items()}
    assert list(results) == [1, 3, 5, 7]
    assert [results[n].started_from for n in results] == [None, None, results[1].origin, results[3].origin]
    assert results[3].distances_um == (230, 250)


def test_a_tile_scan_becomes_one_picture_of_the_slide(experiment):
    with open_rig(small_profile(256, 192)) as rig:
        rig.simulation.slide_in = False
        experiment.add_background(take_background(rig), rig.optics)
        rig.simulation.slide_in = True
        plan = Plan(tiles=(2, 2), overlap=0.25)
        paths = [report.result for report in record(plan, rig, experiment, BACKPROP) if report.result]
    picture = read_result(paths[-1])
    assert paths[-1].parent.name == "stitched" and not picture.warnings
    assert [origin.path for origin in picture.stitched_from] == [str(path) for path in paths[:4]]
    np.testing.assert_array_equal(
        restitch([read_result(path) for path in paths[:4]]).phase_rad, picture.phase_rad
    )
    # One sensor of the scan's size sees the same.
    rows, columns = plan.scan_shape((192, 256))
    assert picture.phase_rad.shape == pytest.approx((rows, columns), abs=1)
    with open_rig(small_profile(columns, rows)) as large:
        whole = next(r.result for r in record(Plan(), large, experiment, BACKPROP) if r.result)
    assert likeness(picture.phase_rad[:rows, :columns], read_result(whole).phase_rad) > 0.9


def test_tiles_with_no_focus_or_a_wild_one_take_their_neighbours(experiment, monkeypatch):
    answers = iter([None, 200, 202, 900, 198, None])

    def find_focus(hologram, range_um=None, *, cancelled):
        if (distance_um := next(answers)) is None:
            raise focus.NoFocusError("No focus was found.")
        return distance_um

    monkeypatch.setattr(focus, "find_focus", find_focus)
    with open_rig(small_profile(known_distance=False)) as rig:
        reports = list(record(Plan(tiles=(3, 2)), rig, experiment, BACKPROP))
    assert not any(report.failure for report in reports)
    distances_um = [read_result(paths[-1]).optics.distance_um for paths in experiment.results().values()]
    assert distances_um == pytest.approx([200] * 6, abs=2)


def test_a_spoilt_tile_is_a_gap_and_an_empty_slide_has_no_focus(experiment, monkeypatch):
    with open_rig(small_profile(160, 128, known_distance=False)) as rig:
        monkeypatch.setattr(focus, "find_focus", Mock(side_effect=focus.NoFocusError("No focus was found.")))
        (failure,) = [r.failure for r in record(Plan(tiles=(2, 1)), rig, experiment, BACKPROP) if r.failure]
        assert "No focus was found" in failure
        monkeypatch.setattr(focus, "find_focus", Mock(return_value=200))
        warnings = []
        for report in record(Plan(tiles=(3, 1)), rig, experiment, BACKPROP):
            if report.capture:
                rig.camera.set_exposure(Exposure(200 if "column 1" in report.capture.name else 10))
            warnings += report.warnings
    assert "1 of the 3 tiles have no result" in warnings[-1]


def test_a_sample_that_cannot_be_reconstructed_does_not_end_the_sequence(rig, experiment):
    rig.camera.set_exposure(Exposure(200))
    failures = [report.failure for report in record(Plan(time_points=2), rig, experiment, BACKPROP)]
    assert sum("saturated" in (failure or "") for failure in failures) == 2
    assert len(experiment.captures()) == 2


def test_a_background_with_other_settings_is_not_used_and_that_is_said(rig, experiment):
    experiment.add_background(replace(take_background(rig), exposure_ms=77), rig.optics)
    (warnings,) = [report.warnings for report in record(Plan(), rig, experiment, BACKPROP) if report.result]
    assert any("other camera settings" in warning for warning in warnings)


def test_memory_does_not_grow_with_the_sequence(rig):
    tracemalloc.start()
    try:
        with closing(acquire(Plan(time_points=60), rig)) as sequence:
            used = [tracemalloc.get_traced_memory()[0] for progress in sequence if progress.shot]
    finally:
        tracemalloc.stop()
    assert min(used[-10:]) - min(used[5:15]) < 5 * 160 * 128 * 2


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"heights": 0}, "heights"),
        ({"height_step_um": float("nan")}, "apart"),
        ({"time_points": 0}, "time point"),
        ({"interval_s": -1}, "interval"),
        ({"tiles": (0, 3)}, "at least 1 column"),
        ({"tiles": (2, 2), "positions": TWO_PLACES}, "either"),
        ({"overlap": 20}, "overlap"),
        ({"tiles": (10**6, 10**6)}, "too many"),
        ({"time_points": 10**9}, "too many"),
    ],
)
def test_an_impossible_plan_is_refused_by_name(settings, words):
    with pytest.raises(InputError, match=words):
        Plan(**settings)


def test_a_scan_too_large_to_open_is_refused_before_it_begins(rig):
    with pytest.raises(InputError, match="megapixels"):
        Plan(tiles=(10, 10)).tile_places((0, 0, 0), (2464, 3280), rig.optics)
