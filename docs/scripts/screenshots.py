"""Makes the screenshots of the manual and the README, by working the window on the simulated microscope.

From the repository's root: xvfb-run -a -s "-screen 0 1600x900x24" python -m docs.scripts.screenshots
"""

import os
import tempfile
from pathlib import Path

from PySide6.QtCore import QRectF, Qt
from PySide6.QtWidgets import QApplication

from dcod_app.window.theme import apply_theme
from tests.app.window.operator import Operator, pause, use_home

IMAGES = Path(__file__).parents[1] / "images"


def save(operator: Operator, name: str) -> None:
    operator.settle()
    operator.ui.notices.clear("news")
    operator.ui.message.clear()
    pause(500)
    operator.window.grab().save(str(IMAGES / name))


def work(operator: Operator) -> None:
    ui, do = operator.ui, operator.do
    operator.window.resize(1366, 768)
    operator.window.browsing.open_experiment(operator.folder / "Cell culture", create=True)
    apply_theme(dark=False)
    operator.wait_for_live()
    save(operator, "window-live.png")

    apply_theme(dark=True)
    operator.click(do.background)
    operator.click(operator.dialog().accept_button)
    operator.settle()
    for index, name in enumerate(("left", "middle", "right")):
        operator.rig.stage.move_to((700.0 * (index - 1), 0.0, None))
        operator.capture()
        operator.enter(ui.gallery.name, name)
        operator.reconstruct()
    operator.views.look_at(QRectF(160, 80, 320, 352))
    ui.tabs.setCurrentWidget(ui.objects)
    ui.objects.table.sortByColumn(5, Qt.SortOrder.DescendingOrder)
    save(operator, "window.png")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        use_home(Path(folder) / "home", os.environ.__setitem__)
        _application = QApplication([])
        operator = Operator(Path(folder), rig="simulated", steps=None)
        try:
            work(operator)
        finally:
            operator.window.close()


if __name__ == "__main__":
    main()
