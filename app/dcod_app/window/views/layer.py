"""Draws an image of any size at a cost set by the screen, not by the image."""

import math
from typing import NamedTuple

import cv2
import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from dcod_core.arrays import Image
from dcod_core.display import Levels, Quantity, Rgb, colourise


class Picture(NamedTuple):
    """Values and their place on the frame, whose pixels are the views' coordinates."""

    values: Image
    x: float = 0
    y: float = 0
    pitch: float = 1  # frame pixels to one of these

    @property
    def rect(self) -> QRectF:
        rows, columns = self.values.shape
        return QRectF(self.x, self.y, columns * self.pitch, rows * self.pitch)

    def value_at(self, x: float, y: float) -> float | None:
        row, column = math.floor((y - self.y) / self.pitch), math.floor((x - self.x) / self.pitch)
        rows, columns = self.values.shape
        return float(self.values[row, column]) if 0 <= row < rows and 0 <= column < columns else None


class Layer(pg.GraphicsObject):  # type: ignore[misc]
    """Colours only the visible part, from the coarsest halving of the picture that the screen can tell.

    pyqtgraph's own ImageItem shrinks and colours the whole image at every step of a zoom.
    """

    def __init__(self) -> None:
        super().__init__()
        self.picture: Picture | None = None
        self._halvings: list[Image] = []
        self._levels: Levels = (0.0, 1.0)
        self._quantity: Quantity = "hologram"
        self._edges = -math.inf, math.inf
        self._drawn: tuple[tuple[int, ...], QImage] | None = None

    def set_picture(self, picture: Picture | None) -> None:
        if (picture and picture.rect) != (self.picture and self.picture.rect):
            self.prepareGeometryChange()
        self.picture = picture
        self._halvings = [picture.values] if picture else []
        self._redraw()

    def set_colours(self, quantity: Quantity, levels: Levels) -> None:
        self._quantity, self._levels = quantity, levels
        self._redraw()

    def show_between(self, left: float = -math.inf, right: float = math.inf) -> None:
        self._edges = left, right
        self.update()

    def _redraw(self) -> None:
        self._drawn = None
        self.update()

    def boundingRect(self) -> QRectF:
        return self.picture.rect if self.picture else QRectF()

    def paint(self, painter: QPainter, *_: object) -> None:
        if self.picture is None:
            return
        whole = self.picture.rect
        visible = self.getViewBox().viewRect() & whole
        visible.setLeft(max(visible.left(), self._edges[0]))
        visible.setRight(min(visible.right(), self._edges[1]))
        if visible.isEmpty():
            return
        zoom = abs(painter.transform().m11()) * painter.device().devicePixelRatioF() * self.picture.pitch
        level = max(0, math.floor(0.25 - math.log2(zoom)))
        values = self._halving(level)
        pitch_x, pitch_y = whole.width() / values.shape[1], whole.height() / values.shape[0]
        left, right = _span(visible.left() - whole.left(), visible.width(), pitch_x, values.shape[1])
        top, bottom = _span(visible.top() - whole.top(), visible.height(), pitch_y, values.shape[0])
        key = (level, left, right, top, bottom)
        if self._drawn is None or self._drawn[0] != key:
            self._drawn = (
                key,
                as_image(colourise(values[top:bottom, left:right], self._quantity, self._levels)),
            )
        painter.setClipRect(visible)
        # Enlarged pixels stay square, so that the operator sees what was measured.
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, zoom < 3)
        x, y = whole.left() + left * pitch_x, whole.top() + top * pitch_y
        painter.drawImage(QRectF(x, y, (right - left) * pitch_x, (bottom - top) * pitch_y), self._drawn[1])

    def _halving(self, level: int) -> Image:
        while len(self._halvings) <= level:
            rows, columns = self._halvings[-1].shape
            if min(rows, columns) < 2:
                break
            even = self._halvings[-1][: rows // 2 * 2, : columns // 2 * 2]  # OpenCV's quick case
            half = cv2.resize(even, (columns // 2, rows // 2), interpolation=cv2.INTER_AREA)
            self._halvings.append(np.asarray(half, np.float32))
        return self._halvings[min(level, len(self._halvings) - 1)]


def as_image(rgb: Rgb) -> QImage:
    image = QImage(rgb.data, rgb.shape[1], rgb.shape[0], rgb.strides[0], QImage.Format.Format_RGB888)
    return image.convertToFormat(QImage.Format.Format_RGB32)


def _span(start: float, length: float, pitch: float, size: int) -> tuple[int, int]:
    first = min(max(0, math.floor(start / pitch)), size - 1)
    return first, max(first + 1, min(size, math.ceil((start + length) / pitch)))
