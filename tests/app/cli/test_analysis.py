"""dcod simulate, focus and measure."""

import csv
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile

from dcod_core import Optics, Recipe, Reconstruction
from dcod_core.files.images import open_images, read_frame
from dcod_core.files.results import write_result
from dcod_core.phantoms import draw
from dcod_core.simulate import simulate

OPTICS = Optics(wavelength_um=0.532, pixel_um=1.12, distance_um=300)
CELLS = draw("cells", (200, 256), 1.12)


@pytest.fixture
def dcod(command):
    """The command, in a folder with a result and some images."""
    truth = Reconstruction(
        amplitude=CELLS.amplitude, phase_rad=CELLS.phase_rad, optics=OPTICS, recipe=Recipe()
    )
    write_result(truth, Path("=cells.ome.tif"))
    tifffile.imwrite("phase.tif", CELLS.phase_rad)
    cv2.imwrite("grey.png", np.rint(200 * CELLS.amplitude).astype(np.uint8))
    cv2.imwrite("blank.png", np.full((64, 64), 90, np.uint8))
    return command


def test_a_simulated_file_carries_its_optics_and_its_truth(dcod):
    line = "simulate beads --size 96x64 --distance 0.4mm --medium-index 1.33 --photons 0 --seed 2"
    assert dcod(f"{line} --out h.ome.tif --truth t.npz")[0] == 0
    optics = Optics(wavelength_um=0.532, pixel_um=1.12, distance_um=400, medium_index=1.33)
    frame, truth = simulate("beads", optics, (64, 96), photons=None, seed=2)
    with open_images("h.ome.tif") as images, np.load("t.npz") as stored:
        assert images.optics.complete() == optics
        np.testing.assert_array_equal(images[0].counts, frame.counts)
        np.testing.assert_array_equal(stored["phase"], truth.phase_rad)


def test_own_images_give_the_hologram_of_the_phantom_that_they_show(dcod):
    assert dcod("simulate --amplitude grey.png --phase phase.tif --photons 0 --out h.ome.tif")[0] == 0
    expected = simulate("cells", OPTICS, (200, 256), photons=None).frame.counts
    np.testing.assert_allclose(read_frame("h.ome.tif").counts, expected, atol=0.02)
    assert dcod("simulate --phase grey.png --peak-phase 2 --out g.ome.tif --truth t.npz")[0] == 0
    with np.load("t.npz") as stored:
        assert (stored["phase"].max(), stored["amplitude"].min()) == (pytest.approx(2), 1)


def test_focus_finds_each_height_of_a_simulated_stack(dcod):
    dcod("simulate tissue --size 192 --distance 200um --distance 300um --out h.ome.tif")
    code, printed, _ = dcod("focus h.ome.tif --json")
    assert code == 0
    assert json.loads(printed)["distances_um"] == pytest.approx([200, 300], rel=0.02)
    assert json.loads(printed)["distance_um"] == pytest.approx(200, rel=0.02)
    number, unit = dcod("focus h.ome.tif --page 2 --range 250um 1mm")[1].split()
    assert (float(number), unit) == (pytest.approx(300, rel=0.02), "µm")


def test_measure_writes_a_row_and_a_label_for_every_cell(dcod):
    code, _, said = dcod("measure =cells.ome.tif --out objects.csv --labels labels.tif")
    with Path("objects.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert code == 0 and f"{len(CELLS.objects)} objects" in said
    assert len(rows) == len(CELLS.objects) == tifffile.imread("labels.tif").max()
    assert rows[0]["result"] == "'=cells.ome.tif"
    true_pg = CELLS.phase_rad.sum() * 1.12**2 * 0.532 / (2 * np.pi) / 0.19
    assert sum(float(row["dry_mass_pg"]) for row in rows) == pytest.approx(true_pg, rel=0.02)
    assert list(csv.DictReader(dcod("measure =cells.ome.tif =cells.ome.tif")[1].splitlines())) == 2 * rows


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("focus blank.png --wavelength 532nm --pixel 1.12um --json", "No focus was found"),
        ("focus blank.png --json", "--wavelength"),
        ("focus blank.png --wavelength 532nm --pixel 1.12um --range 2mm 1mm", "nearest distance first"),
        ("measure grey.png --out o.csv", "grey.png"),
        ("measure =cells.ome.tif --out grey.png", "--overwrite"),
        ("measure =cells.ome.tif --out =cells.ome.tif --overwrite", "input"),
        ("measure =cells.ome.tif --out o.csv --labels o.csv", "different names"),
        ("measure =cells.ome.tif --out o.csv --refraction-increment 190", "refraction increment"),
        ("simulate --size 4x4 --out h.tif", "16 pixels"),
        ("simulate --size 99999 --out h.tif", "megapixels"),
        ("simulate --photons -1 --out h.tif", "Photons"),
        ("simulate --seed -1 --out h.tif", "seed"),
        ("simulate --scale 0 --out h.tif", "scale"),
        ("simulate beads --phase phase.tif --out h.tif", "either a phantom"),
        ("simulate --phase grey.png --out h.tif", "--peak-phase"),
        ("simulate --amplitude blank.png --phase phase.tif --out h.tif", "one size"),
        ("simulate --phase phase.tif --out phase.tif --overwrite", "input"),
    ],
)
def test_bad_input_gets_one_sentence_and_changes_no_file(dcod, line, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, printed, said = dcod(line)
    assert code != 0 and not printed
    assert cause in said and said.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
