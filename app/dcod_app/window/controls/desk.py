"""What all controllers share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path

from PySide6.QtCore import QTimer, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QMainWindow

from dcod_app.window.actions import Actions
from dcod_app.window.layout import Panels
from dcod_app.window.panels.notices import Remedies
from dcod_app.window.state.jobs import Jobs
from dcod_app.window.state.library import Library
from dcod_app.window.state.preferences import Preferences
from dcod_app.window.state.scene import Scene
from dcod_app.window.workers.lane import Failed, Lane
from dcod_core.errors import DcodError

_MESSAGE_MS = 8000


@dataclass(frozen=True)
class Lanes:
    """Work that must not wait for other work has a lane of its own."""

    camera: Lane = field(default_factory=lambda: Lane("camera"))  # one use of the rig at a time
    engine: Lane = field(default_factory=lambda: Lane("engine"))  # the queue of reconstructions
    preview: Lane = field(default_factory=lambda: Lane("preview"))  # what follows the hand
    reader: Lane = field(default_factory=lambda: Lane("reader"))  # what the operator has just chosen
    chores: Lane = field(default_factory=lambda: Lane("chores"))  # autofocus, measuring, large previews
    labels: Lane = field(default_factory=lambda: Lane("labels"))  # thumbnails, names, deleting
    files: Lane = field(default_factory=lambda: Lane("files"))  # importing and exporting
    timing: Lane = field(default_factory=lambda: Lane("timing"))  # loading torch, and timing the methods

    def __iter__(self) -> Iterator[Lane]:
        return (getattr(self, lane.name) for lane in fields(self))


class Desk:
    def __init__(self, window: QMainWindow, preferences: Preferences) -> None:
        self.window = window
        self.preferences = preferences
        self.library = Library()
        self.scene = Scene()
        self.jobs = Jobs()
        self.lanes = Lanes()
        self.do = Actions(window)
        self.ui = Panels(window, self.do, self.library, self.jobs, preferences)
        self._forget_message = self.timer(_MESSAGE_MS, self.ui.message.clear)

    def timer(self, interval_ms: int, act: Callable[[], None], *, repeats: bool = False) -> QTimer:
        timer = QTimer(self.window, interval=interval_ms, singleShot=not repeats)
        timer.timeout.connect(act)
        return timer

    def say(self, text: str) -> None:
        """A passing word in the status bar."""
        self.ui.message.setText(text)
        self._forget_message.start()

    def complaint(self, topic: str, remedies: Remedies | None = None, subject: str = "") -> Failed:
        """Shows an expected failure above the images, and leaves any other to the exception hook."""

        def complain(error: Exception) -> None:
            if not isinstance(error, DcodError):
                raise error
            self.ui.notices.clear(topic)
            self.ui.notices.post(topic, f"{subject}: {error}" if subject else str(error), remedies)

        return complain

    def show_folder(self, folder: Path) -> None:
        if not (folder.is_dir() and QDesktopServices.openUrl(QUrl.fromLocalFile(folder))):
            self.say(
                f"The folder is {folder}" if folder.is_dir() else f"Nothing has been saved in {folder} yet."
            )
