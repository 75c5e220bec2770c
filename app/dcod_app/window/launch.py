"""Opens the window. Qt is imported only once it is known to be able to start."""

import signal
import sys
from pathlib import Path

from dcod_app.window.system_libraries import check_system

# Qt hands every paint and every click to Python, and each must wait its turn while a worker is running.
SWITCH_INTERVAL_S = 0.0005
_SIGNAL_POLL_MS = 200


def launch(path: Path | None, rig: str | None) -> int:
    check_system()

    from PySide6.QtCore import QTimer
    from PySide6.QtGui import QIcon
    from PySide6.QtWidgets import QApplication

    from dcod_app.window.crashes import reporting_crashes
    from dcod_app.window.main_window import MainWindow
    from dcod_app.window.theme import ICONS
    from dcod_hardware.lights.guard import put_lights_off_on_signals

    sys.setswitchinterval(SWITCH_INTERVAL_S)
    application = QApplication.instance() or QApplication(["dcod"])
    QApplication.setApplicationName("dcod")
    QApplication.setDesktopFileName("dcod")
    QApplication.setWindowIcon(QIcon(str(ICONS / "dcod.svg")))
    window = MainWindow()
    # The window hides itself while its threads end, so Qt may not see it as the last one to close.
    window.closed.connect(lambda: QApplication.exit(0))
    signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, window.close))  # once the event loop runs
    put_lights_off_on_signals()
    # Python sees a signal only while it runs.
    window.desk.timer(_SIGNAL_POLL_MS, lambda: None, repeats=True).start()
    try:
        with reporting_crashes():
            window.show()
            window.start(path, rig)
            return application.exec()
    finally:
        window.shut_down()
