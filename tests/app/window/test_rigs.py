"""The window at a microscope: exposure, backgrounds, the stage, sequences and lost devices."""

import pytest
from PySide6.QtTest import QTest

from dcod_app.window.bench.player import TimeLapsePlayer
from dcod_app.window.dialogs.rig import FOLDER
from dcod_core.files.experiment import Experiment
from dcod_hardware.profiles import load_profile
from dcod_hardware.sequences import Plan
from tests.app.window.operator import LEFT
from tests.hardware.remote.server_process import Server


def test_the_first_run_opens_on_the_simulated_rig_and_offers_to_set_one_up(launch, tmp_path):
    operator = launch(rig=None)
    dialog = operator.dialog()
    operator.wait(lambda: operator.scene.subject)
    assert operator.rig.simulation and not dialog.isModal()
    dialog.kind.setCurrentText(FOLDER)
    operator.click(dialog.accept_button)
    assert "wavelength" in dialog.problem.text()
    operator.type(dialog.optics.lengths["wavelength_um"], "0,65 µm")
    operator.type(dialog.optics.lengths["pixel_um"], "3.45um")
    operator.type(dialog.folder.edit, str(tmp_path))
    operator.type(dialog.name, "R&D bench")
    operator.click(dialog.accept_button)
    operator.wait(lambda: operator.rig and not operator.rig.simulation)
    assert load_profile("R&D bench").optics.stated.wavelength_um == 0.65
    assert operator.ui.menus.rig_button.text() == "R&&D bench"
    operator.window.close()

    again = launch(rig=None)
    again.wait(lambda: again.rig)
    assert again.rig.profile.name == "R&D bench"


def test_a_faulty_profile_leaves_a_way_on(launch, tmp_path):
    (tmp_path / "rig.toml").write_text("[optics]\nwavelength = 532\n")
    operator = launch(rig=str(tmp_path / "rig.toml"))
    assert "no unit" in operator.notice("rig")
    assert not operator.do.capture.isEnabled()
    operator.remedy("rig", "Use the simulated microscope")
    operator.wait(lambda: operator.scene.subject)
    assert not operator.ui.notices.text("rig")


def test_bad_exposure_is_told_and_auto_exposure_cures_it(operator):
    camera = operator.ui.camera
    for time_ms, word in ((0.2, "dark"), (40, "clipped")):
        operator.enter(camera.time.lineEdit(), f"{time_ms}".replace(".", ","))
        operator.wait(lambda word=word: word in camera.warning.text())
    operator.capture()
    assert "clipped" in operator.notice("warnings")
    operator.click(camera.auto)
    operator.settle()
    operator.wait(lambda: camera.histogram.levels and not camera.warning.isVisible())
    assert camera.time.value() == pytest.approx(operator.rig.camera.exposure.time_ms, abs=0.01)


def test_a_background_is_used_only_with_its_own_settings(operator):
    operator.click(operator.do.background)
    operator.click(operator.dialog().accept_button)
    operator.wait(lambda: operator.scene.subject.background == "used")
    assert operator.rig.simulation.slide_in
    assert operator.reconstruct().inputs[0].background

    operator.ui.camera.time.setValue(6)
    assert "another exposure" in operator.notice("background")
    assert operator.reconstruct().inputs[0].background is None
    assert "another exposure" in operator.notice("background")


def test_a_double_click_goes_there_and_the_focus_follows_z(operator):
    view = operator.views.amplitude
    QTest.mouseDClick(view.canvas.viewport(), LEFT, pos=operator.on_screen(view, 146, 60))
    operator.wait(lambda: operator.rig.stage.position_um() == pytest.approx((56, -22.4, 0), abs=1.5))
    operator.enter(operator.ui.focus.edit, "400 um")
    operator.rig.stage.move_by((0, 0, 50))
    operator.wait(lambda: operator.scene.focus.distance_um == pytest.approx(450))
    assert operator.library.captures[operator.capture()].optics.distance_um == pytest.approx(450)


def test_a_large_sensor_is_shown_whole_and_focused_where_the_operator_looks(launch):
    operator = launch(size=(1100, 128))
    operator.wait(lambda: operator.scene.subject)
    operator.enter(operator.ui.focus.edit, "400 um")
    assert operator.views.hologram.picture.rect.width() == pytest.approx(1100, abs=4)
    operator.views.look_at(operator.views.marks.bounds.adjusted(1000, 0, 0, 0))
    operator.wait(lambda: operator.views.phase.picture and operator.views.phase.picture.rect.right() == 1100)


def test_a_sequence_is_reconstructed_as_it_goes_and_played(operator):
    operator.enter(operator.ui.focus.edit, "400 um")
    plan = Plan(heights=2, height_step_um=60, time_points=2, interval_s=0)
    operator.window.sequencing.start(plan, operator.rig, operator.ui.recipe.recipe)
    assert not operator.do.capture.isEnabled()
    operator.settle()
    assert len(operator.library.captures) == 4 and sorted(operator.library.results) == [1, 3]
    assert operator.scene.number == 3 and len(operator.scene.final_result.inputs) == 2

    operator.choose(2)
    low_um, high_um = operator.reconstruct().distances_um
    assert high_um - low_um == pytest.approx(60)
    operator.do.play.trigger()
    assert operator.dialog(TimeLapsePlayer)


def test_a_stopped_sequence_keeps_its_captures(operator):
    operator.window.sequencing.start(Plan(time_points=5, interval_s=600), operator.rig, None)
    operator.wait(lambda: operator.library.captures)
    operator.click(operator.do.stop)
    operator.settle()
    assert len(Experiment(operator.library.store.folder).captures()) == 1
    assert "1 of 5" in operator.ui.message.text() and operator.do.capture.isEnabled()


def test_a_remote_rig_is_lost_and_comes_back_by_itself(operator, tmp_path):
    with Server(tmp_path) as server:
        operator.do.connect_remote.trigger()
        dialog = operator.dialog()
        operator.type(dialog.address, server.address)
        operator.type(dialog.token, server.token)
        operator.click(dialog.accept_button)
        operator.wait(lambda: operator.scene.subject and operator.scene.subject.shape == (64, 96))
        assert not operator.rig.light.is_on  # connecting never lights a laser
        assert operator.capture() == 1 and operator.rig.light.is_on

        operator.click(operator.do.live)
        server.kill()
        assert "Trying again" in operator.notice("camera")
        operator.capture()
        assert operator.notice("rig") and list(operator.library.captures) == [1]
        server.start()
        operator.wait(lambda: not operator.ui.notices.text("camera"))
        assert operator.capture() == 2

        server.kill()
        operator.do.reconnect.trigger()
        assert "Trying again" in operator.notice("rig")
        server.start()
        operator.wait(lambda: operator.rig)
        assert operator.capture() == 3
        operator.window.close()
