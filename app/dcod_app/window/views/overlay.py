"""Paints the scale bar and the marks over an image, in screen pixels."""

import math

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QTransform

from dcod_app.window.views.marks import Marks, corners_of
from dcod_core.display import length_label, scale_bar_um
from dcod_core.lengths import format_length

# These lie on the image, so they do not follow the theme.
_SHADE = QColor(0, 0, 0, 150)
_WHITE = QColor("white")
_REGION = QColor("#5ec8ff")
_RULER = QColor("#ff9f43")
_OUTLINE = QColor("#ff7ab8")
_MARGIN = 8


def paint_scale_bar(painter: QPainter, area: QRectF, um_per_px: float) -> None:
    length_um = scale_bar_um(max(area.width() / 3.5, 20) * um_per_px)
    length, text = length_um / um_per_px, length_label(length_um)
    metrics = painter.fontMetrics()
    plate = QRectF(0, 0, max(length, metrics.horizontalAdvance(text)) + 12, metrics.height() + 10)
    plate.moveBottomLeft(area.bottomLeft() + QPointF(_MARGIN, -_MARGIN))
    _plate(painter, plate)
    painter.drawText(plate.adjusted(0, 1, 0, 0), Qt.AlignmentFlag.AlignHCenter, text)
    painter.fillRect(QRectF(plate.center().x() - length / 2, plate.bottom() - 7, length, 3), _WHITE)


def paint_outlines(painter: QPainter, to_screen: QTransform, marks: Marks) -> None:
    painter.save()
    painter.setTransform(to_screen, combine=True)
    for path, colour, width in ((marks.outlines, _OUTLINE, 1), (marks.chosen_outline, _WHITE, 2)):
        pen = QPen(colour, width)
        pen.setCosmetic(True)
        painter.strokePath(path, pen)
    painter.restore()


def paint_marks(
    painter: QPainter, area: QRectF, to_screen: QTransform, marks: Marks, pixel_um: float
) -> None:
    if marks.region:
        _paint_region(
            painter,
            area & to_screen.mapRect(marks.bounds),
            to_screen.mapRect(QRectF(*marks.region)),
            marks.region[2:],
        )
    if marks.ruler:
        ruler = QLineF(*marks.ruler)
        _paint_ruler(painter, to_screen.map(ruler), format_length(ruler.length() * pixel_um))
    if marks.cursor is not None:
        _paint_cursor(painter, to_screen.map(marks.cursor))


def _paint_region(painter: QPainter, area: QRectF, rect: QRectF, size: tuple[int, ...]) -> None:
    outside = QPainterPath()
    outside.addRect(area)
    outside.addRect(rect & area)
    painter.fillPath(outside, QColor(0, 0, 0, 70))
    painter.setPen(QPen(_REGION, 1.5))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRect(rect)
    for corner in corners_of(rect):
        _handle(painter, corner, _REGION)
    _tag(painter, QPointF(rect.center().x(), rect.top() - 13), "{} × {} px".format(*size))


def _paint_ruler(painter: QPainter, line: QLineF, text: str) -> None:
    _stroke(painter, line, _RULER, 1.5)
    _handle(painter, line.p1(), _RULER)
    _handle(painter, line.p2(), _RULER)
    # The length stands beside the line, on its upper side.
    normal = QPointF(line.dy(), -line.dx()) * math.copysign(1 / max(line.length(), 1), line.dx())
    _tag(painter, line.center() + QPointF(normal.x() * 40, normal.y() * 16), text)


def paint_wipe(painter: QPainter, area: QRectF, x: float, names: tuple[str, str]) -> None:
    _stroke(painter, QLineF(x, area.top(), x, area.bottom()), _WHITE, 1.5)
    _handle(painter, QPointF(x, area.center().y()), _WHITE, radius=6)
    for side, name in zip((-1, 1), names, strict=True):
        text = painter.fontMetrics().elidedText(
            name, Qt.TextElideMode.ElideMiddle, int(area.width() / 2 - 20)
        )
        offset = side * (painter.fontMetrics().horizontalAdvance(text) / 2 + 10)
        _tag(painter, QPointF(x + offset, area.top() + 18), text)


def _paint_cursor(painter: QPainter, point: QPointF) -> None:
    for step in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
        _stroke(painter, QLineF(point + step * 4, point + step * 10), _WHITE, 1)


def _stroke(painter: QPainter, line: QLineF, colour: QColor, width: float) -> None:
    for pen in (QPen(_SHADE, width + 2), QPen(colour, width)):
        painter.setPen(pen)
        painter.drawLine(line)


def _handle(painter: QPainter, point: QPointF, colour: QColor, radius: float = 4) -> None:
    painter.setPen(_SHADE)
    painter.setBrush(colour)
    painter.drawEllipse(point, radius, radius)


def _tag(painter: QPainter, centre: QPointF, text: str) -> None:
    metrics = painter.fontMetrics()
    plate = QRectF(0, 0, metrics.horizontalAdvance(text) + 10, metrics.height() + 2)
    plate.moveCenter(centre)
    _plate(painter, plate)
    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)


def _plate(painter: QPainter, rect: QRectF) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(_SHADE)
    painter.drawRoundedRect(rect, 3, 3)
    painter.setPen(_WHITE)
