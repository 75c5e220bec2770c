import threading
from contextlib import ExitStack

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QMessageBox

from dcod_app.window.bench import panel as panel_module
from dcod_app.window.bench.panel import BenchPanel
from dcod_hardware.rig import open_rig
from dcod_hardware.stages.settings import Limits
from tests.hardware.motion.benches import board_profile, small_profile, stage_settings

WAIT_MS = 30_000


@pytest.fixture
def panel(qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(panel_module, "preferences_path", lambda: tmp_path / "settings" / "window.json")
    panel = BenchPanel()
    qtbot.addWidget(panel)
    panel.show()
    yield panel
    panel.shut_down()


@pytest.fixture
def connect(panel):
    with ExitStack() as rigs:

        def connect(profile=None):
            rig = rigs.enter_context(open_rig(profile or small_profile()))
            panel.set_rig(rig)
            return rig

        yield connect
        panel.shut_down()


@pytest.fixture
def click(qtbot):
    return lambda button: qtbot.mouseClick(button, Qt.MouseButton.LeftButton)


@pytest.fixture
def arrives(qtbot, panel):
    def arrives(readout):
        qtbot.waitUntil(
            lambda: not panel._moves and panel.readout.text().split() == readout.split(), timeout=WAIT_MS
        )

    return arrives


def test_every_click_on_an_arrow_is_one_step(panel, connect, click, arrives):
    rig = connect()
    for name in ("right", "right", "right", "up", "away"):
        click(panel.pad.buttons[name])
    arrives("x 300 y -100 z 10 µm")
    panel.pad.xy_step.setCurrentText("10 µm")
    for name in ("left", "down", "towards"):
        click(panel.pad.buttons[name])
    arrives("x 290 y -90 z 0 µm")
    panel.go_by(-40.5, 3)
    arrives("x 250 y -87 z 0 µm")
    assert rig.stage.position_um() == (249.5, -87, 0)


def test_a_held_arrow_key_does_not_pile_up_moves(qtbot, panel, connect, arrives):
    connect()
    panel.activateWindow()
    panel.pad.buttons["left"].setFocus()
    qtbot.waitUntil(panel.pad.buttons["left"].hasFocus, timeout=WAIT_MS)
    panel.pad.xy_step.setCurrentText("1000 µm")
    qtbot.keyClick(panel.pad.buttons["left"], Qt.Key.Key_Down)
    for _ in range(8):
        panel.pad.keys["down"].trigger()
    arrives("x 0 y 2000 z 0 µm")


def test_devices_are_never_driven_from_the_windows_thread(panel, connect, click, arrives, qtbot, monkeypatch):
    rig, threads = connect(), set()
    for driver, name in (
        (rig.stage.driver, "move_to"),
        (rig.stage.driver, "position_um"),
        (rig.light.driver, "switch"),
    ):
        real = getattr(driver, name)
        monkeypatch.setattr(
            driver, name, lambda *a, real=real: threads.add(threading.current_thread()) or real(*a)
        )
    for button in (panel.pad.buttons["right"], panel.light_switch, panel.positions.save):
        click(button)
    arrives("x 100 y 0 z 0 µm")
    qtbot.waitUntil(lambda: bool(panel.saved_positions) and not rig.light.is_on, timeout=WAIT_MS)
    assert threads and threading.main_thread() not in threads


def test_stop_halts_the_move_and_those_behind_it_and_is_no_failure(qtbot, panel, connect, click):
    rig = connect(small_profile(stage=stage_settings("simulated", speed_um_s=2)))
    click(panel.pad.buttons["right"])
    click(panel.pad.buttons["down"])
    qtbot.waitUntil(lambda: rig.stage.position_um()[0] > 0, timeout=WAIT_MS)
    click(panel.light_switch)  # the light does not wait for the move
    qtbot.waitUntil(lambda: not rig.simulation.light_on, timeout=WAIT_MS)
    with qtbot.assertNotEmitted(panel.failed), qtbot.waitSignal(panel.stopped):
        click(panel.pad.stop)
        qtbot.waitUntil(lambda: not panel._moves, timeout=WAIT_MS)
    x_um, y_um, _ = rig.stage.position_um()
    assert x_um < 100 and y_um == 0


def test_a_limit_is_told_and_z_is_locked_until_it_has_one(qtbot, panel, connect, click):
    rig = connect(small_profile(stage=stage_settings("simulated", limits=Limits(x_um=(-50, 50)))))
    assert not panel.pad.buttons["towards"].isEnabled() and not panel.pad.keys["towards"].isEnabled()
    assert "[stage.limits]" in panel.pad.buttons["towards"].toolTip()
    with qtbot.waitSignal(panel.failed, timeout=WAIT_MS) as failure:
        click(panel.pad.buttons["right"])
    assert "outside the stage's limits" in failure.args[0] and rig.light.is_on


def test_positions_are_saved_named_visited_and_kept_for_next_time(
    qtbot, panel, connect, click, arrives, monkeypatch
):
    connect()
    for count, arrow in enumerate(("right", "away"), 1):
        click(panel.pad.buttons[arrow])
        qtbot.waitUntil(lambda: not panel._moves, timeout=WAIT_MS)
        click(panel.positions.save)
        qtbot.waitUntil(lambda count=count: len(panel.saved_positions) == count, timeout=WAIT_MS)
    monkeypatch.setattr(QInputDialog, "getText", lambda *a, **k: (" <b>細胞</b> ", True))
    click(panel.positions.rename)
    connect()
    assert [place.name for place in panel.saved_positions] == ["Position 1", "<b>細胞</b>"]
    click(panel.positions.forget)
    click(panel.positions.go)
    arrives("x 100 y 0 z 10 µm")


def test_a_busy_rig_can_only_be_stopped_and_put_out(qtbot, panel, connect, click):
    rig = connect()
    panel.set_busy(True)
    with qtbot.assertNotEmitted(panel.moving):
        click(panel.pad.buttons["right"])
        panel.go_by(5, 5)
    assert panel.pad.stop.isEnabled()
    click(panel.light_switch)
    qtbot.waitUntil(lambda: not panel.light_switch.isEnabled(), timeout=WAIT_MS)
    rig.light.switch(True)
    qtbot.waitUntil(lambda: panel.light_switch.text() == "Light is on", timeout=WAIT_MS)


def test_a_manual_stage_asks_and_can_be_declined_or_stopped(qtbot, panel, connect, click, arrives):
    connect(small_profile(stage=stage_settings("manual")))
    for answer in (
        panel.prompt.moved,
        panel.prompt.button(QMessageBox.StandardButton.Cancel),
        panel.pad.stop,
    ):
        click(panel.pad.buttons["right"])
        qtbot.waitUntil(panel.prompt.isVisible, timeout=WAIT_MS)
        assert panel.prompt.text() == "Move the slide 100 µm to show what lies to the right."
        assert not panel.prompt.isModal()
        click(answer)
        arrives("x 100 y 0 z 0 µm")
        assert not panel.prompt.isVisible()
    click(panel.pad.buttons["right"])
    qtbot.waitUntil(panel.prompt.isVisible, timeout=WAIT_MS)
    panel.prompt.close()
    arrives("x 100 y 0 z 0 µm")


def test_a_pulled_cable_is_told_once_puts_the_light_off_and_can_be_reconnected(
    qtbot, panel, connect, click, arrives, tmp_path
):
    failures = []
    panel.failed.connect(failures.append)
    with board_profile("grbl", tmp_path) as (profile, board):
        rig = connect(profile)
        click(panel.positions.save)
        qtbot.waitUntil(lambda: bool(panel.saved_positions), timeout=WAIT_MS)
        board.unplug()
        qtbot.waitUntil(lambda: not rig.simulation.light_on, timeout=WAIT_MS)
        qtbot.wait(600)
        assert len(failures) == 1 and "disconnected" in failures[0]
        board.plug_in()
        connect(profile)
        assert not panel.saved_positions  # this board now counts from another zero
        click(panel.pad.buttons["left"])
        arrives("x -100 y 0 z 0 µm")
        panel.set_rig(None)


def test_it_hides_what_the_rig_lacks(panel, connect):
    connect(small_profile(stage=None))
    assert panel.light_switch.isVisible() and not panel.pad.isVisible()
    assert not any(action.isEnabled() for action in panel.jog_actions)
    connect(small_profile(light=None))
    assert panel.pad.isVisible() and not panel.light_switch.isVisible()
