"""The rows above the images: what is shown, the tools, the choice of results and the pages of a stack."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QPushButton, QSlider, QWidget

from dcod_app.window.actions import Actions
from dcod_app.window.widgets import action_button, plain_label, plain_tooltip, row
from dcod_core.methods import MAX_HEIGHTS


class Header(QWidget):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.title = plain_label(shrinks=True)
        font = self.title.font()
        font.setBold(True)
        self.title.setFont(font)
        self.results = _chooser("Every reconstruction of this capture is kept: choose the one to show")
        self.others = _chooser("Compare with another result, behind a line that you can drag")
        tools = (actions.pan, actions.region, actions.ruler, actions.clear_marks)
        zooms = (actions.zoom_out, actions.zoom_in, actions.fit)
        buttons = [row(*map(action_button, group), spacing=1) for group in (tools, zooms)]
        self.setLayout(row(self.title, self.results, self.others, *buttons, spacing=10))

    def set_title(self, title: str, details: str = "") -> None:
        self.title.setText(title)
        self.title.setToolTip(plain_tooltip(details or title))


def fill(chooser: QComboBox, entries: dict[str, str], chosen: str | None) -> None:
    """`entries` holds the text for each key."""
    with QSignalBlocker(chooser):
        chooser.clear()
        for key, text in entries.items():
            chooser.addItem(text, key)
        chooser.setCurrentIndex(max(chooser.findData(chosen), 0))


def _chooser(tip: str) -> QComboBox:
    chooser = QComboBox()
    chooser.setToolTip(tip)
    chooser.setFixedWidth(190)
    chooser.hide()
    return chooser


class PageBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setToolTip("The page on screen. Capture or Reconstruct copies it into the experiment.")
        self.slider.setMinimumHeight(20)
        self._count = plain_label()
        self.as_heights = QPushButton("Pages are heights")
        self.as_heights.setToolTip(
            "The pages show one sample at several distances: combine them in one result"
        )
        self.batch = QPushButton("Reconstruct all…")
        self.batch.setToolTip("Reconstruct every page, as a time series")
        self.setLayout(
            row(plain_label("Page", style="heading"), self.slider, self._count, self.as_heights, self.batch)
        )
        self.slider.valueChanged.connect(self._show_count)
        self.hide()

    def set_page_count(self, count: int) -> None:
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, count - 1)
            self.slider.setValue(0)
        self._count.setMinimumWidth(self.fontMetrics().horizontalAdvance(f"{count:,} of {count:,}"))
        self.as_heights.setVisible(count <= MAX_HEIGHTS)
        self._show_count()

    def _show_count(self) -> None:
        self._count.setText(f"{self.slider.value() + 1:,} of {self.slider.maximum() + 1:,}")
