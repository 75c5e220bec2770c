"""Starting, failing and helping, and the finish of the whole."""

import os
import signal
import subprocess
import sys
import time
from collections import Counter

import pytest
from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QColor
from PySide6.QtWidgets import QApplication, QMenu, QMessageBox, QToolButton

from dcod_app.window import system_libraries
from dcod_app.window.crashes import log_path, reporting_crashes
from dcod_app.window.theme import DARK, LIGHT, apply_theme
from dcod_core import DcodError
from tests.app.window.operator import PATIENCE_MS, use_home

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Linux only")


def test_every_command_has_a_tooltip_a_place_in_a_menu_and_a_key_of_its_own(operator):
    operator.ui.menus.rigs.aboutToShow.emit()
    actions = [value for value in vars(operator.do).values() if isinstance(value, QAction)]
    listed = {action for menu in operator.window.findChildren(QMenu) for action in menu.actions()}
    for action in actions:
        assert action in listed and action.toolTip() != action.iconText(), action.text()
    keys = Counter(
        key.toString() for action in operator.window.findChildren(QAction) for key in action.shortcuts()
    )
    assert [key for key, count in keys.items() if count > 1] == []
    assert all(button.toolTip() for button in operator.window.findChildren(QToolButton) if button.isVisible())


def test_it_fits_a_small_laptop_whatever_is_shown(operator):
    operator.reconstruct()
    operator.enter(operator.ui.gallery.name, "a long name " * 40)
    operator.click(operator.do.export)
    operator.ui.notices.post("rig", "A long message. " * 20, {"Try again": print})
    operator.reconstruct()
    least = operator.window.minimumSizeHint()
    assert least.width() <= 1366 and least.height() <= 700
    assert all(
        operator.ui.menus.button(action).isVisible() for action in (operator.do.open, operator.do.manual)
    )


def test_space_presses_a_button_that_was_reached_by_keyboard(operator):
    operator.ui.recipe.advanced.heading.setFocus()
    operator.press("Space")
    assert operator.ui.recipe.method.isVisible() and not operator.desk.jobs.all


@pytest.mark.parametrize("colours", [DARK, LIGHT])
def test_text_and_icons_stand_out_in_both_themes(operator, colours):
    apply_theme(dark=colours is DARK)

    def luminance(name):
        return (
            sum(w * c**2.2 for w, c in zip((0.2126, 0.7152, 0.0722), QColor(name).getRgbF(), strict=False))
            + 0.05
        )

    for ink in (colours.text, colours.muted, colours.warning, colours.accent):
        ratio = luminance(ink) / luminance(colours.window)
        assert max(ratio, 1 / ratio) > 4.5
    assert operator.do.stop.icon().pixmap(48).toImage().pixelColor(24, 24).name() == colours.text


def test_an_unexpected_exception_is_logged_and_shown_and_the_window_lives(operator, monkeypatch):
    def fail(*_, **__):
        raise ZeroDivisionError("<b>a fault</b>")

    def boxes():
        return [
            box for box in QApplication.topLevelWidgets() if isinstance(box, QMessageBox) and box.isVisible()
        ]

    with reporting_crashes(), monkeypatch.context() as patch:
        patch.setattr("dcod_app.window.workers.reconstruction.Run", fail)
        operator.reconstruct()
        operator.wait(boxes)
        (box,) = boxes()
        assert "ZeroDivisionError: <b>a fault</b>" in box.text() and str(log_path()) in box.text()
        box.close()
    assert "in fail" in log_path().read_text()
    assert operator.reconstruct()


def test_help_opens_the_manual_and_follows_its_links(operator, tmp_path, monkeypatch):
    (tmp_path / "index.md").write_text("# Manual\n\n[Rig](rig.md)\n")
    (tmp_path / "rig.md").write_text("# The rig\n\n532 µm\n", encoding="utf-8")
    monkeypatch.setattr("dcod_app.window.dialogs.manual.manual_folder", lambda: tmp_path)
    operator.press("F1")
    browser = operator.dialog().browser
    browser.anchorClicked.emit(QUrl("rig.md"))
    assert browser.toPlainText() == "The rig\n532 µm"


@on_linux
def test_a_missing_library_names_its_package(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setattr(system_libraries, "_loads", lambda library: "xcb-cursor" not in library)
    with pytest.raises(DcodError, match=r"sudo apt install libxcb-cursor0$"):
        system_libraries.check_system()
    monkeypatch.setattr(system_libraries, "_loads", lambda library: True)
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(DcodError, match="no screen"):
        system_libraries.check_system()


@on_linux
@pytest.mark.parametrize("delay_s", [0, 1])  # before the event loop runs, and while it does
def test_the_command_opens_without_torch_and_ends_cleanly_on_ctrl_c(tmp_path, delay_s):
    environment = os.environ.copy()
    use_home(tmp_path, environment.__setitem__)
    script = (
        "import sys; from dcod_app.window.main_window import MainWindow; from dcod_app.cli.main import main\n"
        "start = MainWindow.start\n"
        "MainWindow.start = lambda *a: (start(*a), print('torch' in sys.modules, flush=True))\n"
        "sys.exit(main([]))"
    )
    command = [sys.executable, "-c", script]
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        first_line = process.stdout.readline()
        time.sleep(delay_s)
        process.send_signal(signal.SIGINT)
        try:
            _, errors = process.communicate(timeout=PATIENCE_MS / 1000)
        finally:
            process.kill()
    assert (first_line, process.returncode) == ("False\n", 0) and "Traceback" not in errors
    assert (tmp_path / "config" / "dcod" / "window.json").exists()
