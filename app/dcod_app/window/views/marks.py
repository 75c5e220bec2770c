"""What is drawn over the images and can be dragged: region, ruler and wipe. All in frame pixels."""

import math
from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import QObject, QPointF, QRectF, Signal
from PySide6.QtGui import QPainterPath

from dcod_core.frame import Region

Tool = Literal["pan", "region", "ruler"]
Drag = Callable[[QPointF], None]

SMALLEST_REGION_PX = 32


class Marks(QObject):
    changed = Signal()  # something must be drawn again
    region_changed = Signal()
    ruler_changed = Signal()
    wipe_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.tool: Tool = "pan"
        self.bounds = QRectF()
        self.region: Region | None = None
        self.ruler: tuple[QPointF, QPointF] | None = None
        self.wipe_x: float | None = None
        self.wipe_names = ("", "")
        self.cursor: QPointF | None = None
        self.outlines = QPainterPath()
        self.chosen_outline = QPainterPath()
        for signal in (self.region_changed, self.ruler_changed, self.wipe_changed):
            signal.connect(self.changed)

    def set_region(self, region: Region | None) -> None:
        self.region = region
        self.region_changed.emit()

    def set_ruler(self, ruler: tuple[QPointF, QPointF] | None) -> None:
        self.ruler = ruler and (self._inside(ruler[0]), self._inside(ruler[1]))
        self.ruler_changed.emit()

    def set_wipe(self, x: float | None) -> None:
        self.wipe_x = None if x is None else self._inside(QPointF(x, 0)).x()
        self.wipe_changed.emit()

    def set_outlines(self, outlines: QPainterPath, chosen: QPainterPath) -> None:
        self.outlines, self.chosen_outline = outlines, chosen
        self.changed.emit()

    def set_cursor(self, point: QPointF | None) -> None:
        self.cursor = point
        self.changed.emit()

    def span_region(self, corner: QPointF, opposite: QPointF) -> None:
        rect = QRectF(self._inside(corner), self._inside(opposite)).normalized()
        x, y = round(rect.left()), round(rect.top())
        self._place_region(x, y, round(rect.right()) - x, round(rect.bottom()) - y)

    def grip_at(self, point: QPointF, reach: float) -> Drag | None:
        """What dragging from `point` does, if it is within `reach` of something that is already there."""

        def near(other: QPointF) -> bool:
            return math.dist((point.x(), point.y()), (other.x(), other.y())) <= reach

        if self.ruler:
            start, end = self.ruler
            if near(end):
                return lambda to: self.set_ruler((start, to))
            if near(start):
                return lambda to: self.set_ruler((to, end))
        if self.region:
            corners = corners_of(QRectF(*self.region))
            for corner, opposite in zip(corners, corners[2:] + corners[:2], strict=True):
                if near(corner):
                    return lambda to: self.span_region(opposite, to)
        if self.wipe_x is not None and abs(point.x() - self.wipe_x) <= reach:
            return lambda to: self.set_wipe(to.x())
        return None

    def tool_drag(self, point: QPointF) -> Drag | None:
        """What the chosen tool does with a drag from `point`; None leaves the drag to panning."""
        if self.bounds.isEmpty() or self.tool == "pan":
            return None
        if self.tool == "ruler":
            return lambda to: self.set_ruler((point, to))
        if self.region and QRectF(*self.region).contains(point):
            x, y, width, height = self.region
            return lambda to: self._place_region(
                x + round(to.x() - point.x()), y + round(to.y() - point.y()), width, height
            )
        return lambda to: self.span_region(point, to)

    def _place_region(self, x: int, y: int, width: int, height: int) -> None:
        columns, rows = round(self.bounds.width()), round(self.bounds.height())
        width, height = (
            min(max(width, SMALLEST_REGION_PX), columns),
            min(max(height, SMALLEST_REGION_PX), rows),
        )
        self.set_region(Region(min(max(x, 0), columns - width), min(max(y, 0), rows - height), width, height))

    def _inside(self, point: QPointF) -> QPointF:
        return QPointF(
            min(max(point.x(), 0), self.bounds.width()), min(max(point.y(), 0), self.bounds.height())
        )


def corners_of(rect: QRectF) -> list[QPointF]:
    return [rect.topLeft(), rect.topRight(), rect.bottomRight(), rect.bottomLeft()]
