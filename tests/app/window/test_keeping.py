"""Opening files, the gallery, and what happens when the disk fails."""

import shutil

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QLabel

from dcod_app.window.state.preferences import preferences_path
from dcod_app.window.theme import LIGHT, theme
from dcod_core.files.experiment import Experiment
from dcod_core.files.results import read_result
from tests.app.window.operator import hologram_counts, plain_tiff


def test_a_dropped_file_asks_for_its_optics_and_keeps_its_background_to_itself(operator, tmp_path):
    counts = hologram_counts()
    background = plain_tiff(tmp_path / "empty.tif", hologram_counts(seed=5) // 50 + 4000)
    operator.drop(plain_tiff(tmp_path / "Zelle ü.TIF", counts))
    dialog = operator.dialog()
    operator.type(dialog.optics.lengths["wavelength_um"], "532")
    operator.click(dialog.accept_button)
    assert "wavelength '532' has no unit" in dialog.problem.text()
    operator.give_optics(background=background)
    result = operator.reconstruct()
    assert (result.optics.wavelength_um, result.pixel_um, result.optics.distance_um) == (0.532, 1.12, 300)
    assert result.inputs[0].background
    assert operator.library.title(1) == "0001 Zelle ü"
    assert np.array_equal(operator.library.store.experiment().frame(1).counts, counts)

    operator.will_choose("getOpenFileNames", ([str(plain_tiff(tmp_path / "other.tif", counts))], ""))
    operator.click(operator.do.open)
    assert operator.dialog().optics.lengths["pixel_um"].text() == "1.12 µm"
    operator.give_optics()
    assert operator.reconstruct().inputs[0].background is None


def test_a_bad_file_is_named_and_the_good_one_opens(operator, tmp_path):
    (tmp_path / "notes.tif").write_text("not a picture")
    operator.drop(tmp_path / "notes.tif", plain_tiff(tmp_path / "good.tif", hologram_counts()))
    operator.give_optics()
    assert "notes.tif is not an image" in operator.notice("open")
    assert list(operator.library.captures) == [1]


def test_a_background_of_another_size_is_refused_and_optics_can_be_corrected(operator, tmp_path):
    operator.capture()
    operator.press("O")
    operator.give_optics(background=plain_tiff(tmp_path / "small.tif", hologram_counts()))
    assert "128×96" in operator.notice("open")
    operator.press("O")
    dialog = operator.dialog()
    dialog.optics.medium_index.setValue(1.33)
    operator.give_optics(distance="530 um")
    optics = operator.reconstruct().optics
    assert (optics.medium_index, optics.distance_um) == (1.33, 530)


def test_a_stack_is_paged_through_and_reconstructed_as_a_batch(operator, tmp_path):
    pages = np.stack([hologram_counts(seed=seed) for seed in range(3)])
    operator.drop(plain_tiff(tmp_path / "film.tif", pages))
    operator.give_optics()
    assert not operator.library.captures
    operator.ui.pages.slider.setValue(2)
    operator.settle()
    assert np.corrcoef(operator.views.hologram.picture.values.ravel(), pages[2].ravel())[0, 1] > 0.99

    operator.click(operator.ui.pages.batch)
    operator.click(operator.dialog().accept_button)
    assert "3 made" in operator.notice("batch")
    assert len(list((tmp_path / "film results").glob("*.ome.tif"))) == 3
    operator.reconstruct()
    assert np.array_equal(operator.library.store.experiment().frame(1).counts, pages[2])


def test_a_batch_fills_in_the_open_experiment(operator):
    operator.enter(operator.ui.focus.edit, "400 um")
    for _ in range(2):
        operator.capture()
    operator.press("Ctrl+B")
    operator.click(operator.dialog().accept_button)
    operator.notice("batch")
    operator.settle()
    assert sorted(operator.library.results) == [1, 2] and operator.scene.final_result


def test_several_files_can_be_heights_of_one_sample(operator, tmp_path):
    distances_um = (200, 260)
    operator.drop(*(plain_tiff(tmp_path / f"{z}.tif", hologram_counts(distance_um=z)) for z in distances_um))
    operator.give_optics(distance="")
    for number, distance_um in enumerate(distances_um, 1):
        operator.choose(number)
        operator.settle()
        operator.enter(operator.ui.focus.edit, f"{distance_um} um")
    operator.choose(1, 2)
    operator.click(operator.do.reconstruct)
    operator.answer("As heights of one sample")
    operator.settle()
    assert operator.scene.final_result.distances_um == distances_um


def test_names_and_notes_are_saved_and_stay_text(operator):
    name, note = "<b>A&B</b>", "=1+1 <img src=x>"
    operator.capture()
    operator.enter(operator.ui.gallery.name, name)
    operator.enter(operator.ui.gallery.note, note)
    operator.settle()
    (capture,) = Experiment(operator.library.store.folder).captures()
    assert (capture.name, capture.note) == (name, note)
    assert not operator.library.results  # Enter went to the fields, not to Reconstruct

    tooltip = QTextDocument()
    tooltip.setHtml(operator.ui.gallery.model.index(0).data(Qt.ItemDataRole.ToolTipRole))
    assert name in tooltip.toPlainText() and note in tooltip.toPlainText()
    labels = [label for label in operator.window.findChildren(QLabel) if name in label.text()]
    assert labels and all(label.textFormat() == Qt.TextFormat.PlainText for label in labels)
    operator.wait(lambda: operator.ui.gallery.model.thumbnails.get(1))


def test_deleting_can_be_undone(operator):
    operator.capture()
    operator.capture()
    phase = operator.reconstruct().phase_rad
    operator.click(operator.do.delete)
    operator.settle()
    assert operator.scene.number == 1
    assert [capture.number for capture in Experiment(operator.library.store.folder).captures()] == [1]
    operator.remedy("news", "Undo")
    operator.settle()
    assert np.array_equal(operator.scene.final_result.phase_rad, phase)


def test_a_frame_that_the_disk_refuses_is_not_shown_as_taken_and_is_saved_elsewhere(operator, tmp_path):
    operator.capture()
    shutil.rmtree(operator.library.store.folder)
    operator.capture()
    assert list(operator.library.captures) == [1]
    assert "1 frame is not saved" in operator.notice("unsaved")
    counts = operator.window.rescue.held[0].taken.frame.counts
    operator.remedy("unsaved", "Try again")
    operator.settle()
    assert not operator.window.close()
    operator.answer("Cancel")

    (stick := tmp_path / "stick").mkdir()
    operator.will_choose("getExistingDirectory", str(stick))
    operator.remedy("unsaved", "Save elsewhere…")
    operator.settle()
    assert operator.library.store.folder.parent == stick
    assert np.array_equal(Experiment(operator.library.store.folder).frame(1).counts, counts)
    assert not operator.ui.notices.text("unsaved") and operator.capture() == 2


def test_a_result_that_the_disk_refuses_can_still_be_exported(operator, tmp_path):
    operator.capture()
    (operator.library.store.folder / "results").write_text("a file in the way")
    result = operator.reconstruct()
    operator.remedy("engine", "Export as…")
    dialog = operator.dialog()
    operator.type(dialog.folder.edit, str(tmp_path))
    operator.click(dialog.accept_button)
    operator.settle()
    assert np.array_equal(read_result(tmp_path / "0001.ome.tif").phase_rad, result.phase_rad)


def test_settings_layout_and_experiment_come_back(launch):
    first = launch()
    first.wait_for_live()
    first.ui.camera.time.setValue(7)
    first.capture()
    first.ui.recipe.detail.setValue(-2)
    first.ui.tabs.setCurrentIndex(1)
    first.do.dark.setChecked(True)
    first.press("Ctrl+T")
    first.window.close()

    second = launch()
    second.wait_for_live()
    assert theme.colours is LIGHT and second.ui.tabs.currentIndex() == 1
    assert second.ui.recipe.recipe.detail == -0.5
    assert second.rig.camera.exposure.time_ms == pytest.approx(7, rel=0.02)
    assert second.library.store.folder == first.library.store.folder and second.capture() == 2


@pytest.mark.parametrize("content", [b"", b"\xff{", b'{"recipe": {"detail": 9}}', b'{"experiment": "/gone"}'])
def test_damaged_settings_do_not_keep_the_window_shut(launch, content):
    preferences_path().parent.mkdir(parents=True)
    preferences_path().write_bytes(content)
    operator = launch()
    operator.wait(lambda: operator.rig)
    assert operator.capture() == 1
