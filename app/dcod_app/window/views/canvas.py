"""The part of an image view that pans and zooms."""

import math
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter

from dcod_app.window.theme import theme
from dcod_app.window.views.layer import Layer
from dcod_app.window.views.marks import Drag, Marks
from dcod_app.window.views.overlay import paint_marks, paint_outlines, paint_scale_bar, paint_wipe
from dcod_app.window.widgets import paint_hint

_GRIP_PX = 9
_NARROWEST_VIEW_PX = 8


class _Box(pg.ViewBox):  # type: ignore[misc]
    def __init__(self, marks: Marks) -> None:
        super().__init__(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0)
        self.disableAutoRange()
        self._marks = marks
        self._drag: Drag | None = None

    def grip_at(self, point: QPointF) -> Drag | None:
        return self._marks.grip_at(point, _GRIP_PX * self.viewRect().width() / max(self.width(), 1))

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if event.isStart():
            start = self.mapSceneToView(event.buttonDownScenePos())
            is_left = event.button() == Qt.MouseButton.LeftButton
            self._drag = (self.grip_at(start) or self._marks.tool_drag(start)) if is_left else None
        if self._drag:
            event.accept()
            self._drag(self.mapSceneToView(event.scenePos()))
        else:
            super().mouseDragEvent(event, axis)

    def scaleBy(self, s: Any = None, center: Any = None, x: Any = None, y: Any = None) -> None:
        factor, width = s[1], self.viewRect().width()
        widest = 16 * max(self._marks.bounds.width(), self._marks.bounds.height())
        if (factor > 1 or width > _NARROWEST_VIEW_PX) and (factor < 1 or width < widest):
            super().scaleBy((factor, factor), center)


class Canvas(pg.GraphicsView):  # type: ignore[misc]
    """Three layers: a picture, a sharper or newer patch of it, and another picture behind the wipe."""

    double_clicked = Signal(QPointF)

    def __init__(self, marks: Marks) -> None:
        super().__init__()
        self.marks = marks
        self.pixel_um = 1.0
        self.hint = ""
        self.shows_outlines = False
        self.box = _Box(marks)
        self.setCentralItem(self.box)
        self.layers = self.base, self.patch, self.other = Layer(), Layer(), Layer()
        for layer in self.layers:
            self.box.addItem(layer, ignoreBounds=True)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setMinimumSize(120, 100)
        marks.changed.connect(self.refresh)
        marks.wipe_changed.connect(self._follow_wipe)
        theme.changed.connect(self.recolour)
        self.recolour()

    @property
    def is_empty(self) -> bool:
        return self.base.picture is None and self.patch.picture is None

    @property
    def wipe_x(self) -> float | None:
        return self.marks.wipe_x if self.other.picture else None

    def _follow_wipe(self) -> None:
        x = math.inf if self.wipe_x is None else self.wipe_x
        self.base.show_between(right=x)
        self.patch.show_between(right=x)
        self.other.show_between(left=x)

    def recolour(self) -> None:
        self.setBackground(theme.colours.canvas)

    def refresh(self) -> None:
        self.viewport().update()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        area = self.box.sceneBoundingRect()
        painter.setFont(self.font())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self.is_empty:
            paint_hint(painter, area, self.hint)
            return
        to_screen = self.box.childGroup.sceneTransform()
        if self.shows_outlines:
            paint_outlines(painter, to_screen, self.marks)
        paint_marks(painter, area, to_screen, self.marks, self.pixel_um)
        if self.wipe_x is not None:
            paint_wipe(painter, area, to_screen.map(QPointF(self.wipe_x, 0)).x(), self.marks.wipe_names)
        paint_scale_bar(painter, area, self.pixel_um / abs(to_screen.m11()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        point, shape = self._point_of(event), Qt.CursorShape
        self.marks.set_cursor(point if self.marks.bounds.contains(point) else None)
        idle = shape.ArrowCursor if self.marks.tool == "pan" else shape.CrossCursor
        self.viewport().setCursor(shape.SizeAllCursor if self.box.grip_at(point) else idle)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        super().mouseDoubleClickEvent(event)
        if self.marks.bounds.contains(point := self._point_of(event)):
            self.double_clicked.emit(point)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.marks.set_cursor(None)

    def _point_of(self, event: QMouseEvent) -> QPointF:
        return QPointF(self.box.mapSceneToView(self.mapToScene(event.position().toPoint())))
