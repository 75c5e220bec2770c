"""A colour bar whose two ends can be dragged."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from dcod_app.window.theme import theme
from dcod_app.window.views.layer import as_image
from dcod_core.display import Levels, Quantity, colour_table

_UNITS: dict[Quantity, str] = {
    "hologram": "mean = 1",
    "amplitude": "clear = 1",
    "phase": "rad",
    "residual": "of the mean",
}
_ROOM = 0.2  # beyond each level, as a share of their span, so that the ends can be dragged outwards
_SIDE_PX, _BAR_PX = 8, 9
_KEY_STEPS = {
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
    Qt.Key.Key_Down: (1, -1),
    Qt.Key.Key_Up: (1, 1),
}


class ColourBar(QWidget):
    dragged = Signal()
    reset = Signal()

    def __init__(self, quantity: Quantity) -> None:
        super().__init__()
        self.quantity = quantity
        self.levels: Levels = (0.0, 1.0)
        self._axis: Levels = (0.0, 1.0)
        self._held_end: int | None = None
        self.setFixedHeight(_BAR_PX + 9 + self.fontMetrics().height())
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.setAccessibleName("Levels")
        self.setToolTip(
            "Drag an end to set the levels; double-click for automatic ones.\n"
            "Keys: ← → move the low end, ↓ ↑ the high end, Home resets."
        )
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.setSizePolicy(policy)

    def set_levels(self, levels: Levels) -> None:
        self.levels = low, high = levels
        if self._held_end is None:
            self._axis = low - _ROOM * (high - low), high + _ROOM * (high - low)
        self.update()

    def x_of(self, value: float) -> float:
        first, last = self._axis
        share = min(max((value - first) / (last - first), 0), 1)
        return _SIDE_PX + share * (self.width() - 2 * _SIDE_PX)

    def paintEvent(self, event: QPaintEvent) -> None:
        table, colours = colour_table(self.quantity), theme.colours
        left, right = (self.x_of(level) for level in self.levels)
        bar = QRectF(_SIDE_PX, 4, self.width() - 2 * _SIDE_PX, _BAR_PX)
        with QPainter(self) as painter:
            painter.fillRect(bar, QColor(*table[0].tolist()))
            painter.fillRect(bar.adjusted(right - _SIDE_PX, 0, 0, 0), QColor(*table[-1].tolist()))
            painter.drawImage(QRectF(left, bar.top(), right - left, _BAR_PX), as_image(table[None]))
            painter.setPen(QColor(colours.line))
            painter.drawRect(bar)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.window))
            painter.setBrush(QColor(colours.accent if self.hasFocus() else colours.text))
            for x in (left, right):
                painter.drawRoundedRect(QRectF(x - 3, bar.top() - 3, 6, _BAR_PX + 6), 2, 2)
            self._paint_numbers(painter, left, right)

    def _paint_numbers(self, painter: QPainter, left: float, right: float) -> None:
        low, high = self.levels
        digits = min(6, max(0, 2 - math.floor(math.log10(high - low))))
        metrics, gap = self.fontMetrics(), 6
        texts = [f"{level:z.{digits}f}".replace("-", "−") for level in self.levels]
        widths = [metrics.horizontalAdvance(text) for text in (*texts, _UNITS[self.quantity])]
        # The unit stands between the numbers, which make room for it when the ends are close.
        half = max(right - left, widths[0] / 2 + widths[1] / 2 + widths[2] + 2 * gap) / 2
        middle = min(max((left + right) / 2, half + widths[0] / 2), self.width() - half - widths[1] / 2)
        for text, x, width, colour in (
            (texts[0], middle - half, widths[0], theme.colours.text),
            (texts[1], middle + half, widths[1], theme.colours.text),
            (_UNITS[self.quantity], middle + (widths[0] - widths[1]) / 4, widths[2], theme.colours.muted),
        ):
            painter.setPen(QColor(colour))
            painter.drawText(QPointF(x - width / 2, self.height() - metrics.descent() - 1), text)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        distances = [abs(self.x_of(level) - event.position().x()) for level in self.levels]
        self._held_end = distances.index(min(distances))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held_end is not None:
            first, last = self._axis
            share = (event.position().x() - _SIDE_PX) / (self.width() - 2 * _SIDE_PX)
            self._move_end(self._held_end, first + share * (last - first))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._held_end = None
        if self.levels[0] < self._axis[0] or self.levels[1] > self._axis[1]:
            self.set_levels(self.levels)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.reset.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Home:
            self.reset.emit()
        elif event.key() in _KEY_STEPS:
            end, sign = _KEY_STEPS[Qt.Key(event.key())]
            self._move_end(end, self.levels[end] + sign * (self.levels[1] - self.levels[0]) / 20)
        else:
            super().keyPressEvent(event)

    def _move_end(self, end: int, value: float) -> None:
        low, high = self.levels
        least = max((self._axis[1] - self._axis[0]) / 50, 1e-5)
        self.set_levels((low, max(value, low + least)) if end else (min(value, high - least), high))
        self.dragged.emit()
