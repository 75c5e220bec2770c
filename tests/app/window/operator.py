"""Works the window with real clicks and keys."""

import time
import warnings
from pathlib import Path

import numpy as np
import tifffile
from msgspec import structs
from PySide6.QtCore import QEventLoop, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog

from dcod_app.window.main_window import MainWindow
from dcod_core import Optics
from dcod_core.simulate import simulate
from dcod_hardware.profiles import save_profile, simulated_profile

LEFT = Qt.MouseButton.LeftButton
PATIENCE_MS = 120_000
OPTICS = Optics(wavelength_um=0.532, pixel_um=1.12, distance_um=300)


def use_home(home, set_variable):
    home.mkdir(exist_ok=True)
    set_variable("HOME", str(home))
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DOCUMENTS_DIR"):
        set_variable(name, str(home / name.split("_")[1].lower()))
    for name in ("LOCAL_APPDATA", "PERSONAL"):
        set_variable(f"WIN_PD_OVERRIDE_{name}", str(home / name.lower()))


def pause(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait(condition):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        pause(5)


def hologram_counts(name="cells", shape=(96, 128), seed=0, distance_um=300):
    return simulate(name, OPTICS.refocused(distance_um), shape, seed=seed).frame.counts.astype(np.uint16)


def plain_tiff(path, counts):
    tifffile.imwrite(path, counts, photometric="minisblack")
    return path


class Operator:
    def __init__(self, folder, monkeypatch=None, *, rig="small", path=None, size=(192, 160), steps=6):
        self.folder, self._monkeypatch = folder, monkeypatch
        profile = simulated_profile(width=size[0], height=size[1])
        save_profile(structs.replace(profile, name="small"), overwrite=True)
        self.window = window = MainWindow()
        self.desk, self.ui, self.do = window.desk, window.desk.ui, window.desk.do
        self.scene, self.library, self.views = self.desk.scene, self.desk.library, self.desk.ui.views
        if steps:
            self.ui.recipe.fields["iterations"].setValue(steps)
        window.resize(1366, 700)
        window.show()
        self.activate()
        window.start(path, rig)

    @property
    def rig(self):
        return self.window.microscope.rig

    def activate(self):
        self.window.activateWindow()
        self.wait(self.window.isActiveWindow)

    def wait(self, condition):
        wait(condition)

    def wait_for_live(self):
        self.wait(lambda: self.scene.is_live and self.scene.subject and self.scene.focus.settled)

    def settle(self):
        """Until every job has ended and every answer has been shown."""
        lanes = [lane for lane in self.desk.lanes if lane is not self.desk.lanes.timing]
        if self.scene.is_live:
            lanes.remove(self.desk.lanes.preview)
        self.wait(lambda: all(lane.is_idle for lane in lanes) and not self.desk.jobs.all)

    def click(self, target):
        """A button, or the visible button of an action."""
        if not isinstance(target, QAbstractButton):
            buttons = self.window.findChildren(QAbstractButton)
            target = next(b for b in buttons if target in b.actions() and b.isVisible())
        assert target.isEnabled()
        QTest.mouseClick(target, LEFT, pos=QPoint(8, target.height() // 2))

    def press(self, keys):
        self.activate()
        QTest.keySequence(self.window.focusWidget() or self.window, keys)

    def type(self, field, text):
        field.setFocus()
        field.selectAll()
        field.insert(text)  # QTest cannot type beyond ASCII

    def enter(self, field, text):
        self.activate()
        self.type(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)

    def dialog(self, kind=QDialog):
        def find():
            return next((dialog for dialog in self.window.findChildren(kind) if dialog.isVisible()), None)

        self.wait(find)
        return find()

    def answer(self, text):
        self.click(next(b for b in self.dialog().findChildren(QAbstractButton) if b.text() == text))

    def notice(self, topic):
        self.wait(lambda: self.ui.notices.text(topic))
        return self.ui.notices.text(topic)

    def remedy(self, topic, name):
        self.notice(topic)
        self.click(self.ui.notices.shown[topic].buttons[name])

    def will_choose(self, question, answer):
        """The answer to the next file dialog, which belongs to the system."""
        self._monkeypatch.setattr(f"PySide6.QtWidgets.QFileDialog.{question}", lambda *_, **__: answer)

    def drop(self, *paths):
        mime = QMimeData()
        mime.setUrls([QUrl.fromLocalFile(path) for path in paths])
        details = Qt.DropAction.CopyAction, mime, LEFT, Qt.KeyboardModifier.NoModifier
        target = self.views.phase.canvas.viewport()
        with warnings.catch_warnings(action="ignore"):  # older Qt has only the form with a QPoint
            QApplication.sendEvent(target, QDragEnterEvent(QPoint(20, 20), *details))
        QApplication.sendEvent(target, QDropEvent(QPointF(20, 20), *details))

    def give_optics(self, distance="300 µm", background=""):
        dialog = self.dialog()
        texts = {"wavelength_um": "532nm", "pixel_um": "1,12 um", "distance_um": distance}
        for name, text in texts.items():
            self.type(dialog.optics.lengths[name], text)
        self.type(dialog.background.edit, str(background))
        self.click(dialog.accept_button)
        self.settle()

    def capture(self):
        self.click(self.do.capture)
        self.settle()
        return self.scene.number

    def reconstruct(self):
        self.click(self.do.reconstruct)
        self.settle()
        print(self.ui.notices.text("engine"))  # the cause, should a test fail
        return self.scene.final_result

    def choose(self, *numbers):
        gallery = self.ui.gallery
        for nth, number in enumerate(numbers):
            place = gallery.list.visualRect(gallery.model.index(gallery.model.numbers.index(number))).center()
            modifier = Qt.KeyboardModifier.ControlModifier if nth else Qt.KeyboardModifier.NoModifier
            QTest.mouseClick(gallery.list.viewport(), LEFT, modifier, place)

    def on_screen(self, view, x, y):
        return view.canvas.mapFromScene(view.canvas.box.mapViewToScene(QPointF(x, y)))

    def drag(self, widget, start, end):
        QTest.mousePress(widget, LEFT, pos=start)
        for share in (0.5, 1):
            pause(20)  # pyqtgraph passes over moves that come too quickly
            QTest.mouseMove(widget, start + (end - start) * share)
        QTest.mouseRelease(widget, LEFT, pos=end)

    def drag_on(self, view, start, end):
        self.drag(view.canvas.viewport(), self.on_screen(view, *start), self.on_screen(view, *end))

    def exported(self, pattern="*"):
        return sorted(Path(self.library.store.folder / "exports").glob(pattern))
