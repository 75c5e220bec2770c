import csv

import cv2
import numpy as np
import pytest
import tifffile

from dcod_app.cli.main import main
from dcod_core.reproduce import bench
from dcod_core.reproduce.experiments import EXPERIMENTS
from dcod_core.simulate import simulate


@pytest.fixture(autouse=True)
def tiny(monkeypatch):
    monkeypatch.setattr(bench, "REDUCED", bench.Size(96, 8, 7))
    monkeypatch.setattr(bench, "REDUCED_RECORDED", bench.Size(64, 8, 7))


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_every_figure_and_table_is_written_and_labelled(tmp_path):
    assert main(["reproduce", "--out", str(tmp_path / "paper")]) == 0
    files = {path.name: path for path in (tmp_path / "paper").iterdir()}
    assert set(files) == {name for experiment in EXPERIMENTS.values() for name in experiment.files}
    for name, path in files.items():
        if name.endswith(".png"):
            assert cv2.imread(str(path)).std() > 20
        else:
            assert all(row["size"].startswith("REDUCED") for row in table(path))
    errors = {row["method"]: float(row["field_error"]) for row in table(files["figure-3.csv"])}
    assert errors["Truth"] < 1e-6 < errors["Multi-height (6)"] < errors["Back-propagation"]
    assert len(table(files["figure-4-loss.csv"])) == 7
    entropies = [float(row["spectral_entropy_bits"]) for row in table(files["table-1.csv"])]
    assert entropies == sorted(entropies, reverse=True)
    entropies = [float(row["spectral_entropy_bits"]) for row in table(files["table-2.csv"])]
    assert entropies == pytest.approx([entropies[0]] * 4 + [0], abs=0.01)


def test_the_authors_layout_is_read_with_or_without_a_background(tmp_path):
    counts = simulate("gratings", bench.OPTICS.refocused(956)).frame.counts.astype(np.uint16)
    for folder in ("USAF 1951", "Grating"):
        (tmp_path / "Dataset" / folder).mkdir(parents=True)
        tifffile.imwrite(tmp_path / "Dataset" / folder / "hologram.tif", counts)
    tifffile.imwrite(tmp_path / "Dataset/Grating/background.tif", np.full_like(counts, 65535))
    assert main(["reproduce", "--figure", "6", "--data", str(tmp_path), "--out", str(tmp_path / "out")]) == 0
    rows = table(tmp_path / "out/figure-6.csv")
    assert [row["grating"] for row in rows] == ["Decay 0.001", "Decay 0.0001", "Decay 1e-05", "Fast"]
    assert rows[0]["field_error"] == ""


def test_missing_data_is_refused_before_any_work(tmp_path, capsys):
    assert main(["reproduce", "--data", str(tmp_path), "--out", str(tmp_path / "out")]) != 0
    assert "Cheek cells" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_earlier_figures_are_not_replaced_unasked(tmp_path, capsys):
    (tmp_path / "figure-6.csv").write_text("mine")
    assert main(["reproduce", "--out", str(tmp_path)]) != 0
    assert "already exists" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
