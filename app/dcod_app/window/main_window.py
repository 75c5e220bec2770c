"""The window: it makes the controllers, starts them, and shuts them down."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from msgspec import structs
from PySide6.QtCore import QMimeData, QSize, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QDialog, QMainWindow

from dcod_app.window.controls.availability import Availability
from dcod_app.window.controls.batching import Batching
from dcod_app.window.controls.browsing import Browsing
from dcod_app.window.controls.capturing import Capturing
from dcod_app.window.controls.comparing import Comparing
from dcod_app.window.controls.desk import Desk
from dcod_app.window.controls.exporting import Exporting
from dcod_app.window.controls.focusing import Focusing
from dcod_app.window.controls.live import LiveView
from dcod_app.window.controls.measuring import Measuring
from dcod_app.window.controls.methods import DEFAULT_METHOD, MethodList
from dcod_app.window.controls.microscope import Microscope
from dcod_app.window.controls.opening import Opening
from dcod_app.window.controls.reconstructing import Reconstructing
from dcod_app.window.controls.rescue import Rescue
from dcod_app.window.controls.sequencing import Sequencing
from dcod_app.window.controls.viewing import Viewing
from dcod_app.window.crashes import log_path
from dcod_app.window.dialogs.base import ask, message
from dcod_app.window.dialogs.manual import Manual
from dcod_app.window.dialogs.rig import RigDialog
from dcod_app.window.state.preferences import load_preferences, save_preferences
from dcod_app.window.theme import DARK, apply_theme, system_is_dark, theme
from dcod_core.files.experiment import is_experiment
from dcod_hardware.profiles import SIMULATED

_LAST_CAPTURE_MS = 3000  # on closing, a frame that is on its way gets this long before the camera is closed
_WARM_UP_MS = 600


class MainWindow(QMainWindow):
    closed = Signal()

    def __init__(self) -> None:
        super().__init__()
        preferences = load_preferences()
        apply_theme(dark=system_is_dark() if preferences.dark is None else preferences.dark)
        self.setAcceptDrops(True)
        self.resize(self.screen().availableSize().boundedTo(QSize(1600, 960)))
        self.desk = desk = Desk(self, preferences)
        self.microscope = Microscope(desk)
        self.viewing = Viewing(desk)
        self.focusing = Focusing(desk, self.viewing)
        self.live = LiveView(desk, self.microscope)
        self.browsing = Browsing(desk)
        self.rescue = Rescue(desk, self.browsing)
        self.capturing = Capturing(desk, self.microscope, self.live, self.browsing, self.rescue)
        self.methods = MethodList(desk)
        self.reconstructing = Reconstructing(desk, self.capturing, self.browsing, self.methods)
        self.sequencing = Sequencing(
            desk, self.microscope, self.capturing, self.reconstructing, self.browsing, self.rescue
        )
        self.comparing = Comparing(desk)
        self.measuring = Measuring(desk)
        self.exporting = Exporting(desk, self.measuring)
        self.opening = Opening(desk, self.microscope, self.browsing, Batching(desk, self.browsing))
        self.availability = Availability(desk, self.microscope)
        self._manual: Manual | None = None
        self._is_shut = False

        do = desk.do
        do.stop.triggered.connect(desk.ui.bench.stop)
        do.stop.triggered.connect(desk.jobs.stop_all)
        do.quit.triggered.connect(self.close)
        do.dark.setChecked(theme.colours is DARK)
        do.dark.triggered.connect(self._choose_theme)
        do.manual.triggered.connect(self._show_manual)
        do.show_log.triggered.connect(lambda: desk.show_folder(log_path().parent))
        do.about.triggered.connect(self._show_about)
        desk.library.reset.connect(self._follow_experiment)
        desk.ui.restore(preferences.layout)
        self.setWindowTitle("dcod")

    def start(self, path: Path | None = None, rig: str | None = None) -> None:
        desk, last = self.desk, self.desk.preferences.experiment
        name = rig or desk.preferences.rig or SIMULATED

        def begin(_: None) -> None:
            self.live.starts_on_connecting = path is None
            self.microscope.connect_to(name)
            profile = self.microscope.profile
            if path:
                self.opening.open([path], profile.optics.stated if rig and profile else None)

        if last and is_experiment(Path(last)) and not (path and is_experiment(path)):
            self.browsing.open_experiment(Path(last))
        desk.lanes.files.submit(lambda _: None, begin)  # once the last experiment is back, to take what comes
        if desk.preferences.rig is None and not (path or rig):
            self._welcome()
        desk.timer(_WARM_UP_MS, self.methods.warm_up).start()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _paths_in(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := _paths_in(event.mimeData()):
            event.acceptProposedAction()
            self.opening.open(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.rescue.held and not self._is_shut:
            event.ignore()
            answers: dict[str, Callable[[], object]] = {
                "Save elsewhere…": self.rescue.save_elsewhere,
                "Discard and quit": self._discard_and_close,
            }
            ask(
                self,
                "Frames are not saved",
                "Some frames are held only in memory, and will be lost if you quit.",
                answers,
            )
        else:
            self.shut_down()
            self.closed.emit()

    def shut_down(self) -> None:
        """Running jobs stop, and save what they have. Qt aborts the program if a thread outlives it."""
        if self._is_shut:
            return
        desk, self._is_shut = self.desk, True
        desk.preferences.layout = desk.ui.layout()
        for dialog in self.findChildren(QDialog):
            dialog.close()
        self.hide()
        for timer in self.findChildren(QTimer):
            timer.stop()
        self.browsing.save_labels()
        desk.do.stop.trigger()
        for lane in (desk.lanes.preview, desk.lanes.reader, desk.lanes.chores, desk.lanes.timing):
            lane.forget()  # they only feed the screen
        for lane in desk.lanes:
            lane.close()
        desk.lanes.camera.wait(_LAST_CAPTURE_MS)
        self.microscope.shut_down()
        self._remember()
        for lane in desk.lanes:
            lane.wait()
        self.microscope.close()

    def _discard_and_close(self) -> None:
        self.rescue.held.clear()
        self.close()

    def _remember(self) -> None:
        desk, recipe = self.desk, self.desk.ui.recipe.recipe
        # The one button should be quick again on the next start, whichever method ran last.
        is_default = recipe.method == DEFAULT_METHOD
        desk.preferences.recipe = (
            recipe if is_default else structs.replace(recipe, method=DEFAULT_METHOD, iterations=None)
        )
        if desk.library.store.existing:
            desk.preferences.experiment = str(desk.library.store.folder)
        save_preferences(desk.preferences)

    def _follow_experiment(self) -> None:
        store = self.desk.library.store
        self.setWindowTitle(f"{store.folder.name} – dcod")
        if store.existing and self.desk.preferences.experiment != str(store.folder):
            self._remember()  # so that it comes back after a crash too

    def _welcome(self) -> None:
        """The window is usable behind the dialog, and a first capture answers its question."""
        self.desk.preferences.rig = SIMULATED
        dialog = RigDialog(
            self, lambda name: self.microscope.choose(name) if name != self.microscope.name else None
        )
        self.desk.library.reset.connect(dialog.close)
        dialog.show()

    def _choose_theme(self, dark: bool) -> None:
        self.desk.preferences.dark = dark
        apply_theme(dark=dark)

    def _show_manual(self) -> None:
        self._manual = self._manual or Manual(self)
        self._manual.show()
        self._manual.raise_()

    def _show_about(self) -> None:
        text = (
            f"dcod {version('dcod')}\n\n"
            "Capture, reconstruct and measure with a lensless holographic microscope.\n\n"
            "After Niknam et al., “Holographic optical field recovery using a regularized untrained deep "
            "decoder network”, Scientific Reports 11, 10903 (2021)."
        )
        message(self, "About dcod", text).open()


def _paths_in(mime: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in mime.urls() if url.isLocalFile()]
