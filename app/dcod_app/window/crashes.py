"""An unexpected exception goes to a log file and a dialog, and the window carries on."""

import logging
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from platformdirs import user_log_path
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QApplication, QMessageBox

from dcod_app.window.dialogs.base import message
from dcod_core.errors import DcodError

_LOG_BYTES = 1_000_000


def log_path() -> Path:
    return user_log_path("dcod", appauthor=False) / "dcod.log"


class _Reporter(QObject):
    raised = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._box: QMessageBox | None = None
        self.raised.connect(self._show, Qt.ConnectionType.QueuedConnection)  # from any thread

    def hook(
        self, kind: type[BaseException], error: BaseException | None, trace: TracebackType | None
    ) -> None:
        logging.getLogger(__name__).error("Unexpected exception", exc_info=error)
        self.raised.emit(error)

    def _show(self, error: BaseException) -> None:
        if self._box:  # a fault that repeats must not bury the window in dialogs
            return
        if isinstance(error, DcodError):
            text = str(error)
        elif isinstance(error, MemoryError):
            text = "The computer ran out of memory: drag a smaller region, or close other programs."
        else:
            text = (
                f"dcod met an error that it did not expect ({type(error).__name__}: {str(error)[:300]}).\n\n"
                "Your captures are safe, and you can carry on. If it happens again, report it "
                f"with the log, {log_path()}"
            )
        self._box = box = message(QApplication.activeWindow(), "Something went wrong", text)
        box.setIcon(QMessageBox.Icon.Warning)
        box.setDetailedText("".join(traceback.format_exception(error)))
        box.setStandardButtons(QMessageBox.StandardButton.Ok)
        box.finished.connect(self._forget)
        box.show()

    def _forget(self) -> None:
        self._box = None


@contextmanager
def reporting_crashes() -> Iterator[None]:
    handler: logging.Handler
    try:
        log_path().parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(log_path(), maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8")
    except OSError:  # a read-only home folder is no reason not to start
        handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    reporter, hooks = _Reporter(), (sys.excepthook, threading.excepthook)
    logging.getLogger().addHandler(handler)
    sys.excepthook = reporter.hook
    threading.excepthook = lambda raised: reporter.hook(
        raised.exc_type, raised.exc_value, raised.exc_traceback
    )
    try:
        yield
    finally:
        sys.excepthook, threading.excepthook = hooks
        logging.getLogger().removeHandler(handler)
        handler.close()
