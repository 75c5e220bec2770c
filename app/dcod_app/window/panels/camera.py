"""Exposure, gain and the histogram."""

import math

from PySide6.QtCore import QRectF, QSignalBlocker, Signal
from PySide6.QtGui import QAction, QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QDoubleSpinBox, QFormLayout, QPushButton, QWidget

from dcod_app.window.fields import number_box
from dcod_app.window.theme import theme
from dcod_app.window.widgets import column, paint_hint, plain_label, row
from dcod_hardware.protocols import CameraInfo, Exposure, Levels


class Histogram(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.levels: Levels | None = None
        self.setFixedHeight(56)
        self.setToolTip("How many pixels have each brightness, from black to clipped, on a log scale")

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, area = theme.colours, QRectF(self.rect())
        with QPainter(self) as painter:
            painter.fillRect(area, QColor(colours.panel))
            if self.levels is None:
                paint_hint(painter, area, "Press Live for the histogram.")
                return
            counts = self.levels.histogram
            width, scale = area.width() / len(counts), (area.height() - 4) / math.log1p(max(*counts, 1))
            colour = QColor(colours.warning if self.levels.warning else colours.accent)
            for index, count in enumerate(counts):
                height = math.log1p(count) * scale
                painter.fillRect(QRectF(index * width, area.height() - height, width, height), colour)


class CameraPanel(QWidget):
    exposure_chosen = Signal(object)

    def __init__(self, auto_expose: QAction) -> None:
        super().__init__()
        self.time = _spin_box(" ms", "How long the sensor gathers light")
        self.gain = _spin_box(" ×", "Amplification; it adds noise, so lengthen the exposure first")
        self.auto = QPushButton("Auto")
        self.auto.setToolTip(auto_expose.toolTip())
        self.auto.setFixedWidth(self.fontMetrics().horizontalAdvance("Auto") + 18)
        self.auto.clicked.connect(auto_expose.trigger)
        auto_expose.enabledChanged.connect(self.auto.setEnabled)
        self.histogram = Histogram()
        self.warning = plain_label(style="problem", wrap=True)
        self.warning.hide()
        form = QFormLayout()
        form.addRow("Exposure", row(self.time, self.auto, spacing=4))
        form.addRow("Gain", self.gain)
        self.setLayout(column(form, self.histogram, self.warning))
        for box in (self.time, self.gain):
            box.valueChanged.connect(self._choose)
        self.set_camera(None)

    def set_camera(self, camera: CameraInfo | None) -> None:
        for box, limits in (
            (self.time, camera and camera.exposure_range_ms),
            (self.gain, camera and camera.gain_range),
        ):
            box.setEnabled(limits is not None)
            with QSignalBlocker(box):
                box.setRange(*(limits or (0, 1e6)))
        self.show_levels(None)

    def show_exposure(self, exposure: Exposure) -> None:
        for box, value in ((self.time, exposure.time_ms), (self.gain, exposure.gain)):
            with QSignalBlocker(box):
                box.setValue(value)

    def show_levels(self, levels: Levels | None) -> None:
        self.histogram.levels = levels
        self.histogram.update()
        self.warning.setText((levels and levels.warning) or "")
        self.warning.setVisible(bool(self.warning.text()))

    def _choose(self) -> None:
        self.exposure_chosen.emit(Exposure(self.time.value(), self.gain.value()))


def _spin_box(suffix: str, tip: str) -> QDoubleSpinBox:
    box = number_box(tip)
    box.setSuffix(suffix)
    box.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
    return box
