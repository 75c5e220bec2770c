import csv
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from dcod_app.window.bench.player import TimeLapsePlayer
from dcod_core import Optics, Recipe, Reconstruction, phantoms
from dcod_core.files.results import write_result

WAIT_MS = 30_000
GROWTH = (1.0, 1.2, 1.4, 1.6)
CELLS = phantoms.draw("cells", (160, 200), 1.12, seed=1)


@pytest.fixture
def points(tmp_path):
    optics = Optics(wavelength_um=0.532, pixel_um=1.12, distance_um=300)
    points = []
    for index, growth in enumerate(GROWTH):
        result = Reconstruction(
            amplitude=CELLS.amplitude, phase_rad=CELLS.phase_rad * growth, optics=optics, recipe=Recipe()
        )
        write_result(result, path := tmp_path / f"{index}.ome.tif")
        points.append((datetime(2030, 1, 1, tzinfo=UTC) + timedelta(minutes=5 * index), path))
    return points


@pytest.fixture
def play(qtbot):
    players = []

    def play(points):
        players.append(player := TimeLapsePlayer(points))
        qtbot.addWidget(player)
        player.show()
        qtbot.waitUntil(lambda: player.export.isEnabled() and player.shown == 0, timeout=WAIT_MS)
        return player

    yield play
    for player in players:
        player.close()


def test_it_plays_every_time_point_in_order_at_steady_levels(qtbot, play, points):
    player, shown = play(points[::-1]), []
    levels = player.phase.bar.levels
    player.slider.valueChanged.connect(shown.append)
    player.rate.setCurrentText("25 /s")
    qtbot.mouseClick(player.play, Qt.MouseButton.LeftButton)
    qtbot.waitUntil(lambda: len(shown) >= 5, timeout=WAIT_MS)
    qtbot.mouseClick(player.play, Qt.MouseButton.LeftButton)
    assert shown[:5] == [1, 2, 3, 0, 1]
    qtbot.keyClick(player.slider, Qt.Key.Key_End)
    qtbot.waitUntil(lambda: player.shown == 3, timeout=WAIT_MS)
    np.testing.assert_allclose(player.phase.picture.values, CELLS.phase_rad * 1.6)
    assert player.caption.text() == "4 of 4, 15.0 min" and player.phase.bar.levels == levels


def test_growth_is_plotted_and_exported(qtbot, play, points, tmp_path, monkeypatch):
    player = play(points)
    minutes, mass_pg = player.curve.getData()
    assert minutes.tolist() == [0, 5, 10, 15]
    assert mass_pg / mass_pg[0] == pytest.approx(GROWTH, rel=0.1)
    player.measurement.setCurrentText("Objects")
    assert player.curve.getData()[1].tolist() == [len(CELLS.objects)] * 4
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *a: (str(tmp_path / "growth.csv"), ""))
    qtbot.mouseClick(player.export, Qt.MouseButton.LeftButton)
    rows = list(csv.DictReader((tmp_path / "growth.csv").read_text("utf-8-sig").splitlines()))
    assert [float(row["time_s"]) for row in rows] == [0, 300, 600, 900]
    assert [float(row["dry_mass_pg"]) for row in rows] == pytest.approx(mass_pg)


def test_a_missing_result_is_a_gap_and_is_named(qtbot, play, points):
    points[1][1].unlink()
    player = play(points)
    assert np.isnan([totals.dry_mass_pg for totals in player.totals]).tolist() == [False, True, False, False]
    player.slider.setValue(1)
    qtbot.waitUntil(player.problem.isVisible, timeout=WAIT_MS)
    assert "1.ome.tif" in player.problem.text()


def test_a_single_time_point_can_be_shown(play, points):
    assert play(points[:1]).caption.text() == "1 of 1, 0.0 s"
