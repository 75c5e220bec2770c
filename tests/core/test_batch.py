import errno
import os
from dataclasses import replace

import numpy as np
import pytest
import tifffile

from dcod_core import Frame, InputError, Recipe, Region
from dcod_core.batch import Batch
from dcod_core.batch.tasks import Task
from dcod_core.files.atomic import StorageError
from dcod_core.files.experiment import Experiment
from dcod_core.files.frames import Membership, write_frames
from dcod_core.files.images import read_frame
from dcod_core.files.results import read_result
from dcod_core.files.sources import Reading
from dcod_core.files.stated import StatedOptics
from dcod_core.remake import are_identical, remake
from dcod_core.simulate import simulate
from tests.core.files import samples
from tests.core.files.samples import BACKPROP, OPTICS, hologram_counts, result_of

READING = Reading(optics=StatedOptics.of(OPTICS))
FAST = Recipe(iterations=8, device="cpu")


def _states(batch):
    events = list(batch.run())
    shares = [event.done for event in events]
    assert shares == sorted(shares)
    assert shares[-1] == 1
    return {outcome.job.name: outcome.state for _, outcome in events if outcome}


def _starts(folder):
    """For each result, the name of the one that it started from."""
    origins = [read_result(path).started_from for path in sorted(folder.iterdir())]
    return [origin and os.path.basename(origin.path) for origin in origins]  # noqa: PTH119


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    for number in (10, 2, 1):
        tifffile.imwrite(tmp_path / f"in/h{number}.TIF", hologram_counts(number))
    return tmp_path / "in"


def test_each_hologram_of_a_folder_gets_its_own_result_and_a_bad_file_ends_nothing(folder, tmp_path):
    (folder / "h3.png").write_text("not a picture")
    tifffile.imwrite(folder / "h4.tif", np.zeros((64, 80), np.uint16))
    for other in ("notes.txt", "._h1.TIF"):
        (folder / other).write_text("left alone")
    tifffile.imwrite(folder / "blank.tif", np.random.default_rng(0).poisson(2000, (64, 80)))
    batch = Batch(folder, tmp_path / "out", replace(READING, background=folder / "blank.tif"), BACKPROP)
    states = [("h1", "made"), ("h2", "made"), ("h3", "failed"), ("h4", "failed"), ("h10", "made")]
    assert list(_states(batch).items()) == states
    for name in ("h1", "h2", "h10"):
        alone = result_of(read_frame(folder / f"{name}.TIF"), background=read_frame(folder / "blank.tif"))
        assert are_identical(read_result(tmp_path / f"out/{name}.ome.tif"), alone)


def test_an_unforeseen_error_in_one_file_ends_nothing(folder, tmp_path, monkeypatch):
    begin = Task.begin
    monkeypatch.setattr(
        Task, "begin", lambda t: 1 / 0 if "h2" in repr(t.holograms[0].provenance) else begin(t)
    )
    assert _states(Batch(folder, tmp_path / "out", READING, BACKPROP)) == {
        "h1": "made",
        "h2": "failed",
        "h10": "made",
    }


def test_a_batch_resumes_where_it_stopped(folder, tmp_path):
    for _, outcome in Batch(folder, tmp_path / "out", READING, BACKPROP).run():
        if outcome:
            break
    written = outcome.path.stat()
    assert _states(Batch(folder, tmp_path / "out", READING, BACKPROP)) == {
        "h1": "kept",
        "h2": "made",
        "h10": "made",
    }
    assert (outcome.path.stat().st_ino, outcome.path.stat().st_mtime_ns) == (
        written.st_ino,
        written.st_mtime_ns,
    )


@pytest.mark.parametrize(
    ("reading", "recipe"),
    [
        (Reading(optics=StatedOptics.of(OPTICS.refocused(160))), BACKPROP),
        (replace(READING, region=Region(0, 0, 32, 32)), BACKPROP),
        (replace(READING, black_level=5), BACKPROP),
        (READING, FAST),
    ],
)
def test_a_result_of_other_settings_is_neither_taken_for_done_nor_replaced_unasked(
    folder, tmp_path, reading, recipe
):
    _states(Batch(folder, tmp_path / "out", READING, BACKPROP))
    assert set(_states(Batch(folder, tmp_path / "out", reading, recipe)).values()) == {"failed"}
    assert set(_states(Batch(folder, tmp_path / "out", reading, recipe, overwrite=True)).values()) == {"made"}
    assert set(_states(Batch(folder, tmp_path / "out", reading, recipe)).values()) == {"kept"}


def test_a_hologram_that_has_changed_is_not_taken_for_done(folder, tmp_path):
    _states(Batch(folder, tmp_path / "out", READING, BACKPROP))
    tifffile.imwrite(folder / "h2.TIF", hologram_counts(99))
    assert _states(Batch(folder, tmp_path / "out", READING, BACKPROP))["h2"] == "failed"


def test_files_with_one_stem_do_not_share_a_result(tmp_path):
    (folder := tmp_path / "in").mkdir()
    for seed, name in enumerate(["a.tif", "a.ome.tif", "A.tiff", "a-tif.tif", "b-0001.tif"]):
        tifffile.imwrite(folder / name, hologram_counts(seed))
    np.save(folder / "b.npy", np.stack([hologram_counts()] * 2))
    states = _states(Batch(folder, tmp_path / "out", READING, BACKPROP))
    assert len({name.casefold() for name, state in states.items() if state == "made"}) == 7


def test_time_points_start_from_the_last_result_unless_the_scene_changes(tmp_path):
    one, other = hologram_counts(0, dtype=np.uint8), hologram_counts(1, dtype=np.uint8)
    samples.save_video(tmp_path / "v.avi", [one, one + 1, one + 2, other, other + 1])
    for _, outcome in Batch(tmp_path / "v.avi", tmp_path / "out", READING, FAST).run():
        if outcome and outcome.job.name == "v-0002":
            break
    _states(Batch(tmp_path / "v.avi", tmp_path / "out", READING, FAST))
    assert _starts(tmp_path / "out") == [None, "v-0001.ome.tif", "v-0002.ome.tif", None, "v-0004.ome.tif"]
    for path in (tmp_path / "out").iterdir():
        assert are_identical(remake(path), read_result(path))
    _states(Batch(tmp_path / "v.avi", tmp_path / "cold", READING, FAST, time_lapse=False))
    assert _starts(tmp_path / "cold") == [None] * 5


@pytest.mark.parametrize(("time_lapse", "start"), [(None, None), (True, "0.ome.tif")])
def test_separate_files_are_time_points_only_when_that_is_said(tmp_path, time_lapse, start):
    (tmp_path / "in").mkdir()
    for number in range(2):
        np.save(tmp_path / f"in/{number}.npy", hologram_counts() + number)
    _states(Batch(tmp_path / "in", tmp_path / "out", READING, FAST, time_lapse=time_lapse))
    assert _starts(tmp_path / "out") == [None, start]


def test_a_time_lapse_follows_a_drifting_focus(tmp_path):
    distances_um = [300, 312, 324]
    np.save(
        tmp_path / "a.npy",
        [simulate("discs", OPTICS.refocused(z), (192, 192)).frame.counts for z in distances_um],
    )
    _states(
        Batch(
            tmp_path / "a.npy",
            tmp_path / "out",
            Reading(optics=StatedOptics.of(OPTICS.refocused(None))),
            FAST,
        )
    )
    results = [read_result(path) for path in sorted((tmp_path / "out").iterdir())]
    assert [result.optics.distance_um for result in results] == pytest.approx(distances_um, rel=0.015)
    assert results[2].started_from == results[1].origin


def test_a_stack_of_heights_is_one_job(tmp_path):
    frames = [Frame(counts=hologram_counts(optics=OPTICS.refocused(z))) for z in (150, 190)]
    write_frames(frames, tmp_path / "z.ome.tif", OPTICS, distances_um=(150, 190))
    assert _states(Batch(tmp_path / "z.ome.tif", tmp_path / "out", recipe=FAST)) == {"z": "made"}
    assert read_result(tmp_path / "out/z.ome.tif").distances_um == (150, 190)
    _states(Batch(tmp_path / "z.ome.tif", tmp_path / "each", recipe=BACKPROP))
    assert read_result(tmp_path / "each/z-0002.ome.tif").distances_um == (190,)


def test_an_experiment_brings_its_optics_backgrounds_and_sequences_and_keeps_the_results(tmp_path):
    experiment = Experiment(tmp_path, create=True)
    experiment.add_background(Frame(counts=np.random.default_rng(0).poisson(2000, (64, 80))), OPTICS)
    experiment.add_capture(Frame(counts=hologram_counts(7)), OPTICS)
    for time in range(2):
        for height, distance_um in enumerate((150, 190)):
            optics = OPTICS.refocused(distance_um)
            place = Membership(id="run", kind="time-lapse", time=time, height=height)
            experiment.add_capture(
                Frame(counts=hologram_counts(optics=optics) + time), optics, sequence=place
            )
    assert _states(Batch(tmp_path, recipe=FAST)) == {"0001": "made", "0002": "made", "0004": "made"}
    assert set(_states(Batch(tmp_path, recipe=FAST)).values()) == {"kept"}
    single, earlier, later = (read_result(path) for (path,) in experiment.results().values())
    assert single.inputs[0].background.path.endswith(f"backgrounds{os.sep}0001.ome.tif")
    assert (earlier.started_from, later.started_from, later.distances_um) == (
        None,
        earlier.origin,
        (150, 190),
    )


def test_a_full_disk_ends_the_run(folder, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StorageError, match="disk is full"):
        _states(Batch(folder, tmp_path / "out", READING, BACKPROP))


def test_what_would_fail_for_every_file_is_refused_at_once(folder, tmp_path):
    out = tmp_path / "out"
    for arguments, cause in [
        ((folder, out, Reading()), "wavelength or pixel size"),
        ((folder, out, Reading(optics=StatedOptics(wavelength_um=532, pixel_um=1))), "wavelength of 532"),
        ((folder, out, replace(READING, background=tmp_path / "none.tif")), "no file"),
        ((tmp_path / "none", out, READING), "no file"),
        ((tmp_path, out, READING), "no holograms"),
        ((folder, folder, READING), "another folder"),
        ((folder, None, READING), "need a folder"),
    ]:
        with pytest.raises(InputError, match=cause):
            Batch(*arguments)
    assert not out.exists()
