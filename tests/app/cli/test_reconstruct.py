import os
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

from dcod_core import Frame, Optics, Recipe, Run
from dcod_core.files.experiment import Experiment
from dcod_core.files.frames import write_frames
from dcod_core.files.images import read_frame
from dcod_core.files.results import read_result, write_result
from dcod_core.remake import are_identical
from dcod_core.simulate import simulate
from tests.core.files.samples import OPTICS, hologram_counts, result_of

KNOWN = "--wavelength 532nm --pixel 1.12um"
QUICK = "--method backprop --out out.ome.tif"


@pytest.fixture
def dcod(command):
    """Runs a command line in a folder with a hologram and a stack."""
    tifffile.imwrite("a.tif", hologram_counts())
    np.save("stack.npy", [hologram_counts(optics=OPTICS.refocused(z)) for z in (150, 190)])
    return command


def test_a_hologram_becomes_the_result_file_and_standard_output_stays_empty(dcod):
    code, out, err = dcod(f"reconstruct a.tif {KNOWN} --distance 150um {QUICK}")
    assert (code, out) == (0, "")
    assert "100%" in err
    expected = result_of()
    np.testing.assert_array_equal(
        tifffile.imread("out.ome.tif"), [expected.amplitude, expected.phase_rad], strict=True
    )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_in_an_old_encoding_can_be_reconstructed_and_remade(dcod):
    name = os.fsdecode("Präparat.tif".encode("latin-1"))
    Path("a.tif").rename(name)
    assert dcod(f"reconstruct {name} {KNOWN} --distance 150um {QUICK}")[0] == 0
    assert dcod("remake out.ome.tif")[0] == 0


def test_the_units_do_not_matter(dcod):
    dcod("reconstruct a.tif --wavelength 500nm --pixel 2um --distance 1mm --method backprop --out 1.tif")
    dcod(f"reconstruct a.tif --wavelength '0,5 µm' --pixel 2 µm --distance=1000 um {QUICK}")
    assert are_identical(read_result("1.tif"), read_result("out.ome.tif"))


def test_a_region_a_background_a_medium_and_a_point_source_reach_the_file(dcod):
    np.save("empty.npy", np.random.default_rng(0).poisson(2000, (64, 80)))
    flags = "--roi 8,4,40,32 --background empty.npy --medium-index 1,33 --source-distance 0.6mm"
    dcod(f"reconstruct a.tif {KNOWN} --distance 150um {flags} {QUICK}")
    result = read_result("out.ome.tif")
    assert (result.amplitude.shape, result.optics.medium_index) == ((32, 40), 1.33)
    assert result.pixel_um == pytest.approx(1.12 / 1.25)
    assert result.inputs[0].background == read_frame("empty.npy").origin


def test_a_flag_comes_before_the_file_and_the_file_before_the_rig(dcod, tmp_path):
    (tmp_path / "rig.toml").write_text('[optics]\nwavelength = "405 nm"\npixel = "3 um"\ndistance = "1 mm"\n')
    tifffile.imwrite("b.ome.tif", hologram_counts(), metadata={"PhysicalSizeX": 2.24})
    dcod(f"reconstruct b.ome.tif --rig rig.toml --distance 200um {QUICK}")
    assert read_result("out.ome.tif").optics == Optics(wavelength_um=0.405, pixel_um=2.24, distance_um=200)


def test_a_capture_brings_its_optics_and_background(dcod):
    experiment = Experiment("experiment", create=True)
    experiment.add_capture(Frame(counts=hologram_counts()), OPTICS)
    experiment.add_background(Frame(counts=np.random.default_rng(0).poisson(2000, (64, 80))), OPTICS)
    dcod(f"reconstruct experiment/captures/0001.ome.tif {QUICK}")
    background = experiment.background_for(experiment.frame(1), OPTICS)
    assert are_identical(read_result("out.ome.tif"), result_of(experiment.frame(1), background=background))


def test_with_no_distance_the_focus_is_found_and_reported(dcod):
    np.save("discs.npy", simulate("discs", OPTICS.refocused(300), (192, 192)).frame.counts)
    _, _, err = dcod(f"reconstruct discs.npy {KNOWN} {QUICK}")
    assert read_result("out.ome.tif").optics.distance_um == pytest.approx(300, rel=0.02)
    assert "Found the focus at" in err


@pytest.mark.parametrize(
    "source",
    [
        f"stack.npy {KNOWN} --distance 150um --distance 190um",
        f"0.npy 1.npy {KNOWN} --distance 150um --distance 190um",
        "z.ome.tif",
    ],
)
def test_heights_come_from_pages_from_files_or_from_the_file_itself(dcod, source):
    pages = np.load("stack.npy")
    for number, page in enumerate(pages):
        np.save(f"{number}.npy", page)
    write_frames([Frame(counts=page) for page in pages], Path("z.ome.tif"), OPTICS, distances_um=(150, 190))
    assert dcod(f"reconstruct {source} --method multiheight --iterations 2 --out out.ome.tif")[0] == 0
    assert read_result("out.ome.tif").distances_um == (150, 190)


def test_heights_do_not_all_take_the_rigs_distance(dcod, tmp_path):
    (tmp_path / "rig.toml").write_text(
        '[optics]\nwavelength = "532 nm"\npixel = "1.12 um"\ndistance = "1 mm"\n'
    )
    for distance_um in (300, 360):
        np.save(
            f"{distance_um}.npy", simulate("discs", OPTICS.refocused(distance_um), (192, 192)).frame.counts
        )
    dcod("reconstruct 300.npy 360.npy --rig rig.toml --method multiheight --iterations 2 --out out.tif")
    assert read_result("out.tif").distances_um == pytest.approx((300, 360), rel=0.02)


def test_one_page_of_a_stack(dcod):
    dcod(f"reconstruct stack.npy --page 2 {KNOWN} --distance 150um {QUICK}")
    assert are_identical(read_result("out.ome.tif"), result_of(read_frame("stack.npy", 1)))


def test_every_setting_has_a_flag(dcod):
    settings = {
        "iterations": 3,
        "seed": 4,
        "device": "cpu",
        "detail": -0.5,
        "weight_decay": 0.01,
        "channels": 8,
    }
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in settings.items())
    _, _, err = dcod(f"reconstruct a.tif {KNOWN} --distance 150um {QUICK} {flags} --no-bound --from-fast")
    assert read_result("out.ome.tif").recipe == Recipe(
        method="backprop", bound=False, from_fast=True, **settings
    )
    assert "backprop does not use --detail" in err


def test_a_start_is_named_in_the_result_and_gives_the_distance(dcod):
    dcod(f"reconstruct a.tif {KNOWN} --distance 150um {QUICK}")
    dcod(f"reconstruct a.tif {KNOWN} --start out.ome.tif --iterations 4 --out more.tif")
    more = read_result("more.tif")
    assert (more.started_from, more.optics) == (read_result("out.ome.tif").origin, OPTICS)


def test_a_long_method_resumes_after_an_interruption(dcod, tmp_path, monkeypatch):
    line = f"reconstruct a.tif {KNOWN} --distance 150um --method dcod --channels 8 --iterations 8"
    line += " --device cpu --out"
    advance = Run.__next__

    def interrupted(run):
        if len(run.misfits) == 4:
            raise KeyboardInterrupt
        return advance(run)

    with monkeypatch.context() as patch:
        patch.setattr(Run, "__next__", interrupted)
        assert dcod(f"{line} out.tif")[0] == 130
    assert [path.name for path in tmp_path.glob("out*")] == ["out.tif.checkpoint"]
    assert "Resuming" in dcod(f"{line} out.tif")[2]
    assert [path.name for path in tmp_path.glob("out*")] == ["out.tif"]
    dcod(f"{line} unbroken.tif")
    resumed, unbroken = read_result("out.tif"), read_result("unbroken.tif")
    assert are_identical(resumed, unbroken)
    assert resumed.misfits == unbroken.misfits


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (f"none.tif {KNOWN}", "no file none.tif"),
        (f". {KNOWN}", "use dcod batch"),
        ("a.tif", "give --wavelength 532nm and --pixel"),
        ("a.tif --wavelength 532 --pixel 1um", "wavelength '532' has no unit"),
        ("a.tif --wavelength 500um --pixel 1um", "wavelength of 500 µm is impossible"),
        (f"a.tif {KNOWN} --distance=-5um", "distance of -5 µm is impossible"),
        (f"a.tif {KNOWN} --medium-index nan", "--medium-index"),
        (f"a.tif {KNOWN} --roi 1,2,3", "four whole numbers"),
        (f"a.tif {KNOWN} --roi 70,0,32,32", "outside"),
        (f"a.tif {KNOWN} --background none.png", "no file none.png"),
        (f"a.tif {KNOWN} --rig nonesuch", "no rig profile"),
        (f"a.tif {KNOWN} --iterations 0", "Iterations must be"),
        (f"a.tif {KNOWN} --start a.tif", "not a result"),
        (f"a.tif {KNOWN} --page 2", "no page 2"),
        (f"a.tif {KNOWN} --distance 1mm --distance 2mm", "once for each height"),
        (f"a.tif a.tif {KNOWN} --distance 1mm", "once for each height"),
        (f"a.tif {KNOWN} --distance 1mm --method multiheight", "2 to 64 heights"),
        (f"stack.npy {KNOWN} --distance 1mm", "use dcod batch"),
        (f"a.tif {KNOWN} --out a.tif --overwrite", "is an input"),
        (f"a.tif {KNOWN} --out out.png", "must end in .ome.tif"),
        (f"a.tif {KNOWN} --out nowhere/out.tif", "folder is not there"),
    ],
)
def test_bad_input_gets_one_sentence_and_no_file(dcod, tmp_path, words, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, out, err = dcod(f"reconstruct --out out.ome.tif {words}")
    assert code != 0
    assert cause in err
    assert (out, err.count("\n")) == ("", 1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_existing_result_is_refused_before_the_hologram_is_read(dcod, tmp_path):
    (tmp_path / "out.ome.tif").write_text("precious")
    assert "add --overwrite" in dcod(f"reconstruct none.tif {KNOWN} {QUICK}")[2]
    assert dcod(f"reconstruct a.tif {KNOWN} --distance 150um {QUICK} --overwrite")[0] == 0
    assert read_result("out.ome.tif").optics == OPTICS


def test_remake_confirms_a_result_and_notices_an_edited_one(dcod):
    dcod(f"reconstruct a.tif {KNOWN} --distance 150um {QUICK}")
    assert dcod("remake out.ome.tif --out again.tif")[:2] == (0, "out.ome.tif was made again, bit for bit.\n")
    edited = read_result("again.tif")
    assert are_identical(edited, read_result("out.ome.tif"))
    edited.phase_rad[0, 0] += 0.5
    write_result(edited, "edited.tif")
    code, _, err = dcod("remake edited.tif")
    assert code == 1
    assert "0.5 rad" in err


def test_batch_reports_each_failure_and_a_summary(dcod, tmp_path):
    (tmp_path / "bad.png").write_text("not a picture")
    line = f"batch . --out results {KNOWN} --distance 150um --method backprop"
    code, out, err = dcod(line)
    assert (code, out) == (1, "")
    assert "bad: Failed: bad.png is not an image" in err
    assert err.endswith("3 made, 0 already there, 1 failed.\n")
    (tmp_path / "bad.png").unlink()
    assert dcod(line)[::2] == (0, "0 made, 3 already there, 0 failed.\n")
    assert "give --wavelength" in dcod("batch . --out other --pixel 1um")[2]
