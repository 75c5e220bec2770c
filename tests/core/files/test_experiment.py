import errno
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from msgspec import structs

from dcod_core import Frame, InputError
from dcod_core.files import atomic
from dcod_core.files.experiment import Experiment
from dcod_core.files.frames import Membership
from dcod_core.files.results import read_result
from dcod_core.files.sources import Loader, Page, Reading
from dcod_core.files.thumbnails import thumbnail
from dcod_core.remake import are_identical, remake
from tests.core.files import killing
from tests.core.files.samples import OPTICS, hologram_counts, noise, result_of

NOON = datetime(2025, 1, 1, 12, tzinfo=UTC)


@pytest.fixture
def experiment(tmp_path):
    return Experiment(tmp_path / "Versuch 細胞", create=True)


def _frame(seed=0, minute=0, **facts):
    facts = {"exposure_ms": 10, "gain": 1, "taken_at": NOON + timedelta(minutes=minute)} | facts
    return Frame(**{"counts": noise(seed=seed)} | facts)


def _contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_capture_is_on_disk_with_its_facts_when_it_is_acknowledged(experiment):
    place = Membership(id="a", kind="heights", height=2)
    taken = _frame(bayer="BGGR", black_level=64, gain=np.float32(2), position_um=(1, 2, np.float64(3)))
    capture = experiment.add_capture(taken, OPTICS, name="../../x", note="<b>\n=1+1\0", sequence=place)
    other = Experiment(experiment.folder)
    assert other.captures() == [capture]
    assert (capture.number, capture.name, capture.sequence, capture.taken_at) == (1, "../../x", place, NOON)
    frame = other.frame(1)
    np.testing.assert_array_equal(frame.counts, taken.counts, strict=True)
    assert (frame.bayer, frame.black_level, frame.gain, frame.position_um) == ("BGGR", 64, 2, (1, 2, 3))
    assert list(experiment.folder.parent.iterdir()) == [experiment.folder]


def test_relabelling_lasts_and_leaves_the_capture_untouched(experiment):
    experiment.add_capture(_frame(), OPTICS, name="first")
    experiment.add_background(_frame(seed=1), OPTICS)
    before, corrected = experiment.path(1).read_bytes(), structs.replace(OPTICS, wavelength_um=0.65)
    experiment.relabel(1, note="note")
    experiment.relabel(1, optics=corrected)
    capture = Experiment(experiment.folder).capture(1)
    assert (capture.name, capture.note, capture.optics) == ("first", "note", corrected)
    assert experiment.path(1).read_bytes() == before
    with Loader(Reading()) as loader:
        hologram = loader.hologram(Page(experiment.path(1)))
    assert hologram.optics == corrected
    assert hologram.provenance.background


def test_a_lost_index_is_rebuilt_and_a_damaged_capture_hides_no_other(experiment):
    captures = [experiment.add_capture(_frame(seed), OPTICS, name=f"n{seed}") for seed in range(3)]
    shutil.rmtree(experiment.folder / "index")
    os.truncate(experiment.path(2), 500)
    (experiment.folder / "captures/notes.txt").touch()
    assert experiment.captures() == [captures[0], captures[2]]
    assert list(experiment.problems) == [experiment.path(2)]
    (experiment.folder / "index/captures/0001.json").write_text("{")
    assert experiment.captures() == [captures[0], captures[2]]


def test_deleting_can_be_undone_and_frees_no_number(experiment):
    first = experiment.add_capture(Frame(counts=hologram_counts()), OPTICS)
    result = experiment.add_result(1, result_of(experiment.frame(1)))
    first = experiment.relabel(1, name="kept")
    experiment.delete(1)
    assert (experiment.captures(), experiment.results()) == ([], {})
    assert experiment.add_capture(_frame(), OPTICS).number == 2
    experiment.path(2).unlink()
    assert experiment.add_capture(_frame(), OPTICS).number == 3
    assert Experiment(experiment.folder).restore(1) == first
    assert experiment.results() == {1: [Path(result.origin.path)]}


def test_results_of_a_capture_are_kept_in_order(experiment):
    experiment.add_capture(_frame(), OPTICS)
    result = result_of(experiment.frame(1))
    paths = [Path(experiment.add_result(1, result).origin.path) for _ in range(11)]
    assert experiment.results() == {1: paths}


@pytest.mark.parametrize(
    "other",
    [{"exposure_ms": 20}, {"gain": 2}, {"bayer": "RGGB"}, {"counts": noise((40, 40))}, {"exposure_ms": None}],
)
def test_a_background_is_never_chosen_for_other_camera_settings(experiment, other):
    experiment.add_background(_frame(seed=1), OPTICS)
    assert experiment.background_for(_frame(**other), OPTICS) is None
    assert experiment.background_for(_frame(), structs.replace(OPTICS, wavelength_um=0.65)) is None
    np.testing.assert_array_equal(
        experiment.background_for(_frame(exposure_ms=10.01), OPTICS).counts, noise(seed=1)
    )


@pytest.mark.parametrize(("minute", "seed"), [(-60, 1), (30, 1), (58, 2), (90, 2)])
def test_the_background_in_force_is_chosen_or_one_taken_just_afterwards(experiment, minute, seed):
    experiment.add_background(_frame(seed=1, minute=0), OPTICS)
    experiment.add_background(_frame(seed=2, minute=60), OPTICS)
    np.testing.assert_array_equal(
        experiment.background_for(_frame(minute=minute), OPTICS).counts, noise(seed=seed)
    )


def test_the_background_of_an_opened_file_is_its_alone(experiment):
    for seed in range(2):
        experiment.add_capture(_frame(seed), OPTICS)
    experiment.add_background(_frame(seed=5, exposure_ms=None), OPTICS, only_for=[2])
    assert experiment.background_for(experiment.frame(1), OPTICS) is None
    assert experiment.background_for(_frame(exposure_ms=None), OPTICS) is None
    np.testing.assert_array_equal(
        experiment.background_for(experiment.frame(2), OPTICS).counts, noise(seed=5)
    )


def test_a_thumbnail_is_small_upright_and_free_of_the_mosaic(experiment):
    counts = np.tile(np.array([[10, 200], [200, 20]], np.uint16), (150, 190))
    counts[:100, 280:] *= 3
    experiment.add_capture(Frame(counts=counts, bayer="RGGB"), OPTICS)
    small = experiment.thumbnail(1)
    assert small.shape == (75, 95)
    assert (small[:25, 70:].min(), small[25:].max(), small[:, :70].max()) == (255, 0, 0)
    np.testing.assert_array_equal(experiment.thumbnail(1), small)


@pytest.mark.parametrize("counts", [np.full((3, 900), np.nan), np.ones((300, 1, 3), np.uint8)])
def test_any_frame_has_a_thumbnail(counts):
    assert 0 < thumbnail(Frame(counts=counts)).size <= 128


def test_an_experiment_can_be_moved(experiment, tmp_path):
    experiment.add_capture(Frame(counts=hologram_counts()), OPTICS)
    result = experiment.add_result(1, result_of(experiment.frame(1)))
    assert not any(content and tmp_path.name.encode() in content for content in _contents(tmp_path).values())
    moved = Experiment(experiment.folder.rename(tmp_path / "elsewhere"))
    assert are_identical(remake(moved.results()[1][0]), result)


def test_a_newer_format_is_refused_and_left_untouched(experiment):
    experiment.add_capture(_frame(), OPTICS)
    (experiment.folder / "experiment.json").write_text(json.dumps({"format": 2}))
    before = _contents(experiment.folder)
    with pytest.raises(InputError, match=r"format 2 .* update dcod"):
        Experiment(experiment.folder, create=True)
    assert _contents(experiment.folder) == before


def test_a_folder_that_is_no_experiment_is_refused(tmp_path):
    with pytest.raises(InputError, match="not an experiment"):
        Experiment(tmp_path)


def test_the_experiment_written_by_release_0_1_still_opens(tmp_path):
    experiment = Experiment(shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "copy"))
    first, second = experiment.captures()
    assert (first.name, first.note, first.optics) == ("Beads <1>", "5 µm & more", OPTICS)
    assert (first.facts.exposure_ms, first.facts.black_level, first.taken_at) == (10, 64, NOON)
    assert second.sequence == Membership(id="one", kind="time-lapse", time=1)
    assert experiment.restore(3).number == 3
    result = read_result(experiment.results()[1][0])
    assert result.inputs[0].capture == experiment.frame(1).origin
    assert result.inputs[0].background == experiment.background_for(experiment.frame(1), OPTICS).origin
    assert (result.recipe.method, result.pixel_um, result.amplitude.shape) == ("backprop", 1.12, (32, 40))


def test_a_folder_that_vanishes_is_not_made_again_and_the_frame_can_go_elsewhere(experiment, tmp_path):
    frame = _frame()
    shutil.rmtree(experiment.folder)
    with pytest.raises(atomic.StorageError, match="folder is not there"):
        experiment.add_capture(frame, OPTICS)
    assert not experiment.folder.exists()
    elsewhere = Experiment(tmp_path / "elsewhere", create=True)
    np.testing.assert_array_equal(
        elsewhere.frame(elsewhere.add_capture(frame, OPTICS).number).counts, noise()
    )


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs the device that is always full")
def test_a_full_disk_is_named_and_damages_nothing(experiment, monkeypatch):
    first, real_open = experiment.add_capture(_frame(), OPTICS), Path.open
    with monkeypatch.context() as patch, pytest.raises(atomic.StorageError, match="disk is full"):
        patch.setattr(Path, "open", lambda path, mode: real_open(Path("/dev/full"), "wb"))
        experiment.add_capture(_frame(seed=1), OPTICS)
    assert experiment.captures() == [first]
    assert experiment.add_capture(_frame(seed=1), OPTICS).number == 2


def test_a_read_only_experiment_opens_and_refuses_captures(experiment, monkeypatch):
    first, real_open = experiment.add_capture(_frame(), OPTICS), Path.open
    (experiment.folder / "index/captures/0001.json").unlink()

    def open_for_reading(path, mode="r", **options):
        if "r" not in mode:
            raise OSError(errno.EROFS, "Read-only file system")
        return real_open(path, mode, **options)

    monkeypatch.setattr(Path, "open", open_for_reading)  # permissions would not stop a test run as root
    assert Experiment(experiment.folder).captures() == [first]
    assert experiment.thumbnail(1).shape == first.shape
    with pytest.raises(atomic.StorageError, match="read-only"):
        experiment.add_capture(_frame(), OPTICS)


def test_threads_share_an_experiment(experiment):
    with ThreadPoolExecutor(4) as pool:
        captures = list(pool.map(lambda seed: experiment.add_capture(_frame(seed), OPTICS), range(24)))
    assert sorted(capture.number for capture in captures) == list(range(1, 25))
    for seed, capture in enumerate(captures):
        np.testing.assert_array_equal(experiment.frame(capture.number).counts, noise(seed=seed))


def test_two_processes_start_and_fill_one_experiment(tmp_path):
    operators = [killing.start(tmp_path / "shared", seed, count=15) for seed in range(2)]
    acknowledged = [message for _, heard in operators for message in killing.drain(heard)]
    assert len(set(acknowledged)) == 2 * 15 * 3
    killing.check(tmp_path / "shared", acknowledged)


def test_a_kill_at_any_moment_loses_nothing_acknowledged(tmp_path):
    killing.check(tmp_path, killing.kill_repeatedly(tmp_path, kills=12))
    Experiment(tmp_path).add_capture(_frame(), OPTICS)
    assert not [*tmp_path.glob("captures/.*"), *tmp_path.glob("results/.*")]
