"""Where the panels stand in the window."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMainWindow, QScrollArea, QSplitter, QTabWidget, QWidget

from dcod_app.window.actions import Actions
from dcod_app.window.bench.panel import BenchPanel
from dcod_app.window.keys import KeyKeeper
from dcod_app.window.menus import Menus
from dcod_app.window.panels.camera import CameraPanel
from dcod_app.window.panels.curves import LossPanel, ProfilePanel
from dcod_app.window.panels.focus import FocusBar
from dcod_app.window.panels.gallery import Gallery
from dcod_app.window.panels.header import Header, PageBar
from dcod_app.window.panels.jobs import JobPanel
from dcod_app.window.panels.notices import Notices
from dcod_app.window.panels.objects import ObjectPanel
from dcod_app.window.panels.recipe import RecipePanel
from dcod_app.window.state.jobs import Jobs
from dcod_app.window.state.library import Library
from dcod_app.window.state.preferences import Preferences
from dcod_app.window.views.linked import LinkedViews
from dcod_app.window.widgets import Section, column, holder, plain_label


class Panels:
    def __init__(
        self, window: QMainWindow, do: Actions, library: Library, jobs: Jobs, preferences: Preferences
    ) -> None:
        self._window = window
        self.menus = Menus(window, do)
        self.camera = CameraPanel(do.auto_expose)
        self.bench = BenchPanel()
        self.recipe = RecipePanel(preferences.recipe)
        self.notices = Notices()
        self.header = Header(do)
        self.views = LinkedViews(do)
        self.pages = PageBar()
        self.focus = FocusBar(do)
        self.loss, self.profile = LossPanel(), ProfilePanel()
        self.objects = ObjectPanel(preferences.refraction_increment_um3_pg)
        self.jobs = JobPanel(jobs)
        self.gallery = Gallery(library, jobs, do, self.menus.captures, self.menus.experiment)
        self.readout = plain_label(shrinks=True)
        self.message = plain_label(style="hint", shrinks=True)

        self.tabs = QTabWidget()
        for panel, title, tip in (
            (self.loss, "Loss", "How well each run fits the hologram"),
            (self.profile, "Profile", "Phase and amplitude along the ruler"),
            (self.objects, "Objects", "Count, size and dry mass"),
            (self.jobs, "Jobs", "What is running and what is waiting"),
        ):
            self.tabs.setTabToolTip(self.tabs.addTab(panel, title), tip)
        left = QScrollArea()
        left.setWidget(
            holder(column(Section("Camera", self.camera), self.bench, self.recipe, None, margin=8, spacing=8))
        )
        left.setWidgetResizable(True)
        left.setFrameShape(QScrollArea.Shape.NoFrame)
        left.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        images = column(self.notices, self.header, self.views, self.pages, self.focus, margin=8, spacing=5)
        images.setStretchFactor(self.views, 1)
        middle = _splitter(Qt.Orientation.Vertical, {holder(images): 450, self.tabs: 190}, stretching=0)
        middle.setStretchFactor(0, 3)
        middle.setStretchFactor(1, 1)
        whole = _splitter(
            Qt.Orientation.Horizontal, {left: 240, middle: 930, self.gallery: 196}, stretching=1
        )
        self._splitters = {"middle": middle, "whole": whole}
        window.setCentralWidget(whole)

        bar = window.statusBar()
        bar.setSizeGripEnabled(False)
        bar.setContentsMargins(6, 0, 4, 0)
        bar.setFixedHeight(self.jobs.brief.stop.sizeHint().height() + 6)
        for widget, share in ((self.readout, 4), (self.message, 5), (self.jobs.brief, 6)):
            bar.addPermanentWidget(widget, share)
        self.views.addActions(self.bench.jog_actions)
        KeyKeeper(window, self.views)
        self.views.setFocus()

    def restore(self, layout: dict[str, bytes]) -> None:
        self._window.restoreGeometry(layout.get("window", b""))
        for name, splitter in self._splitters.items():
            splitter.restoreState(layout.get(name, b""))
        self.tabs.setCurrentIndex(int.from_bytes(layout.get("tab", b"")[:1]))
        self.recipe.advanced.heading.setChecked(bool(layout.get("advanced")))

    def layout(self) -> dict[str, bytes]:
        states = {name: splitter.saveState() for name, splitter in self._splitters.items()}
        layout = {
            name: bytes(state.data())
            for name, state in (states | {"window": self._window.saveGeometry()}).items()
        }
        advanced = self.recipe.advanced.heading.isChecked()
        return layout | {"tab": bytes([self.tabs.currentIndex()]), "advanced": bytes(advanced)}


def _splitter(orientation: Qt.Orientation, sizes: dict[QWidget, int], stretching: int) -> QSplitter:
    splitter = QSplitter(orientation)
    splitter.setHandleWidth(1)
    splitter.setChildrenCollapsible(False)
    for widget in sizes:
        splitter.addWidget(widget)
    splitter.setStretchFactor(stretching, 1)
    splitter.setSizes(list(sizes.values()))
    return splitter
