"""Plots in the theme's colours."""

import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from dcod_app.window.theme import theme
from dcod_app.window.widgets import paint_hint


class ThemedPlot(pg.PlotWidget):  # type: ignore[misc]
    """Shows `hint` in place of its axes while it has no curve."""

    def __init__(
        self, x_label: str, y_label: str, hint: str = "", axes: dict[str, pg.AxisItem] | None = None
    ) -> None:
        super().__init__(enableMenu=False, axisItems=axes)
        self._hint = hint
        for side, label in (("bottom", x_label), ("left", y_label)):
            self.getAxis(side).enableAutoSIPrefix(False)
            self.setLabel(side, label)
        self.showGrid(x=False, y=True, alpha=0.15)
        self.getPlotItem().setContentsMargins(4, 8, 12, 2)
        self.setAccessibleName(f"{y_label} against {x_label}")
        theme.changed.connect(self.recolour)
        self.recolour()

    def recolour(self) -> None:
        self.setBackground(theme.colours.panel)
        for side in ("bottom", "left"):
            self.getAxis(side).setPen(theme.colours.muted)
            self.getAxis(side).setTextPen(theme.colours.muted)

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        if self._hint and not any(curve.isVisible() for curve in self.getPlotItem().listDataItems()):
            painter.fillRect(rect, QColor(theme.colours.panel))
            paint_hint(painter, self.sceneRect(), self._hint)
