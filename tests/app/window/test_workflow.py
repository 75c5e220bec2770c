"""Capture, Reconstruct, Export, and all that happens while a job runs."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PySide6.QtWidgets import QApplication

from dcod_core import Run, prepare
from dcod_core.files.experiment import Experiment
from dcod_core.files.results import read_result
from dcod_core.remake import remake

ENDLESS = 1_000_000


def phase_error(phase, truth):
    return np.linalg.norm(phase - truth) / np.linalg.norm(truth)


def start_endless_run(operator):
    operator.ui.recipe.fields["iterations"].setValue(ENDLESS)
    operator.click(operator.do.reconstruct)
    operator.wait(lambda: operator.scene.result and not operator.scene.result_is_final)


def test_three_clicks_export_the_phase_of_the_simulated_cells(launch):
    operator = launch(size=(256, 224), steps=None)
    operator.wait_for_live()
    for action in (operator.do.capture, operator.do.reconstruct, operator.do.export):
        operator.click(action)  # with no pause between them
    operator.notice("news")

    assert list(operator.library.captures) == [1]
    (path,) = operator.exported("*.ome.tif")
    phase, truth = tifffile.imread(path)[1], operator.rig.simulation.truth().phase_rad
    operator.window.methods.entries["backprop"].trigger()
    operator.wait(lambda: operator.scene.result.recipe.method == "backprop")
    assert phase_error(phase, truth) < phase_error(operator.scene.result.phase_rad, truth) / 2
    assert read_result(path).optics.distance_um == pytest.approx(400, rel=0.03)
    assert [path.name for path in operator.exported()] == [
        "0001 amplitude.png",
        "0001 loss.csv",
        "0001 objects.csv",
        "0001 phase.png",
        "0001.ome.tif",
    ]


def test_the_keys_do_the_same_and_reconstruct_alone_captures_too(operator):
    operator.press("Return")
    operator.settle()
    operator.press("Space")
    operator.settle()
    operator.press("Return")
    operator.settle()
    operator.press("Ctrl+E")
    operator.settle()
    assert sorted(operator.library.results) == [1, 2]
    assert [path.name for path in operator.exported("*.tif")] == ["0002.ome.tif"]


def test_a_result_of_the_window_can_be_made_again(operator):
    operator.capture()
    operator.click(operator.do.region)
    operator.reconstruct()
    operator.click(operator.do.refine)
    operator.settle()
    result = operator.scene.final_result
    assert result.started_from.path == str(operator.library.results[1][0])
    assert np.array_equal(remake(Path(result.origin.path)).phase_rad, result.phase_rad)


def test_stop_keeps_the_picture_and_refine_carries_on(operator):
    start_endless_run(operator)
    operator.wait(lambda: operator.ui.loss.curves[0].isVisible())
    operator.click(operator.do.stop)
    assert "stopping" in operator.ui.jobs.brief.text.text()
    operator.settle()
    stopped = operator.scene.final_result
    assert stopped.stopped_early
    assert np.array_equal(read_result(stopped.origin.path).phase_rad, stopped.phase_rad)

    operator.click(operator.do.refine)
    operator.wait(lambda: not operator.scene.result_is_final and operator.ui.loss.curves[1].isVisible())
    operator.press("Esc")
    operator.settle()
    assert operator.scene.final_result.started_from == stopped.origin
    assert operator.ui.loss.curves[0].isVisible()
    assert operator.ui.loss.plot.getAxis("left").logMode


def test_jobs_queue_while_capture_goes_on_and_a_late_result_keeps_to_its_capture(operator):
    start_endless_run(operator)
    operator.click(operator.do.capture)
    operator.wait(lambda: operator.scene.number == 2 and operator.scene.subject)
    operator.click(operator.do.reconstruct)
    first, second = operator.ui.jobs.rows[:2]
    assert first.job.running and "waiting" in second.text.text()

    operator.click(second.stop)
    operator.click(first.stop)
    operator.settle()
    assert list(operator.library.results) == [1]
    assert operator.scene.number == 2 and operator.scene.result is None
    operator.choose(1)
    operator.settle()
    assert operator.scene.final_result.inputs[0].capture.path.endswith("0001.ome.tif")


def test_nothing_of_one_run_leaks_into_the_next(operator):
    operator.enter(operator.ui.focus.edit, "400 um")
    operator.capture()
    operator.ui.bench.go_by(150, 0)
    operator.wait(lambda: operator.rig.stage.position_um()[0] == 150)
    operator.capture()
    experiment = operator.library.store.experiment()
    for number, distance_um in ((1, 400), (2, 400), (1, 400), (1, 380)):
        operator.choose(number)
        operator.settle()
        operator.enter(operator.ui.focus.edit, f"{distance_um} um")
        shown = operator.reconstruct()
        hologram = prepare(experiment.frame(number), operator.rig.optics.refocused(distance_um))
        assert np.allclose(shown.phase_rad, Run(hologram, shown.recipe).finish().phase_rad, atol=1e-6)
        assert operator.views.phase.picture.values is shown.phase_rad


def test_closing_in_mid_run_keeps_the_result_and_puts_the_light_off(operator):
    start_endless_run(operator)
    simulation, folder = operator.rig.simulation, operator.library.store.folder
    assert operator.window.close()
    assert not simulation.light_on
    assert not any(lane.isRunning() for lane in operator.desk.lanes)
    assert read_result(Experiment(folder).results()[1][0]).stopped_early


def test_a_long_method_asks_first_and_resumes_from_its_checkpoint(operator, monkeypatch):
    monkeypatch.setattr("dcod_app.window.controls.methods.estimate_seconds", lambda *_: 7200)
    operator.capture()
    operator.ui.menus.methods.aboutToShow.emit()
    entries = operator.window.methods.entries
    operator.wait(lambda: entries["dcod"].text().endswith("about 2 hours"))
    assert entries["multiheight"].text().endswith("needs several heights")
    operator.ui.recipe.fields["channels"].setValue(4)
    entries["dcod"].trigger()
    assert "about 2 hours" in operator.dialog().text()
    assert not operator.desk.jobs.all

    def run_a_little(steps):
        operator.answer("Start")
        operator.wait(lambda: operator.scene.result and len(operator.scene.result.misfits) > steps)
        operator.click(operator.do.stop)
        operator.settle()
        return operator.scene.final_result.misfits

    first = run_a_little(2)
    assert len(list(operator.library.store.folder.glob("checkpoints/*"))) == 1
    operator.click(operator.do.refine)
    assert run_a_little(len(first))[: len(first)] == first
    assert len(list(operator.library.store.folder.glob("checkpoints/*"))) == 1


def test_detail_is_the_only_setting_in_sight(operator):
    recipe = operator.ui.recipe
    assert recipe.detail.isVisible() and not any(field.isVisible() for field in recipe.fields.values())
    recipe.detail.setFocus()
    operator.press("End")
    assert operator.reconstruct().recipe.detail == 1
    operator.click(recipe.advanced.heading)
    assert recipe.fields["iterations"].isVisible() and not recipe.fields["weight_decay"].isVisible()


def test_export_never_overwrites_unasked(operator):
    operator.reconstruct()
    for _ in range(2):
        operator.click(operator.do.export)
        operator.settle()
    assert [path.name for path in operator.exported("*.tif")] == ["0001 (2).ome.tif", "0001.ome.tif"]

    precious = operator.folder / "_mine.ome.tif"
    precious.write_bytes(b"precious")
    for answer in ("Cancel", "Replace"):
        assert precious.read_bytes() == b"precious"
        operator.press("Ctrl+Shift+E")
        dialog = operator.dialog()
        operator.type(dialog.folder.edit, str(operator.folder))
        operator.type(dialog.name, "../mine")
        operator.click(dialog.accept_button)
        operator.answer(answer)
        operator.settle()
    assert read_result(precious).phase_rad.shape == (160, 192)


def test_many_results_are_exported_at_once(operator):
    for _ in range(2):
        operator.capture()
    operator.choose(1, 2)
    operator.click(operator.do.reconstruct)
    operator.answer("Each on its own")
    operator.settle()
    operator.click(operator.do.ruler)
    operator.click(operator.do.export)
    operator.settle()
    assert [path.name for path in operator.exported("*.tif")] == ["0001.ome.tif", "0002.ome.tif"]
    assert [path.name for path in operator.exported("*objects.csv")] == ["2 results objects.csv"]
    (profile,) = operator.exported("*profile.csv")
    rows = list(csv.DictReader(profile.read_text("utf-8-sig").splitlines()))
    assert float(rows[-1]["distance_um"]) == pytest.approx(96 * 1.12, rel=0.02)


def test_the_figure_goes_to_the_clipboard(operator):
    operator.reconstruct()
    operator.press("Ctrl+C")
    operator.settle()
    assert QApplication.clipboard().image().width() > 192
    QApplication.clipboard().clear()
