"""One image, with its scale bar and its colour bar."""

import math

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtWidgets import QWidget

from dcod_app.window.views.canvas import Canvas
from dcod_app.window.views.colour_bar import ColourBar
from dcod_app.window.views.layer import Picture
from dcod_app.window.views.marks import Marks
from dcod_app.window.widgets import column
from dcod_core.arrays import Image
from dcod_core.display import Levels, Quantity, default_levels

_STEADY = 0.04  # automatic levels ignore changes below this share of their span, so that noise cannot flicker
_SAMPLES = 25_000  # enough for levels, and few enough for every frame of the live view


class ImageView(QWidget):
    """Levels follow the picture until the operator drags them or `hold_levels` is called."""

    def __init__(self, quantity: Quantity, marks: Marks | None = None) -> None:
        super().__init__()
        self.canvas = Canvas(marks or Marks())
        self.canvas.shows_outlines = quantity == "phase"
        self.bar = ColourBar(quantity)
        self.bar.hide()
        self.levels_held = False
        self.setLayout(column(self.canvas, self.bar, spacing=2))
        self.bar.dragged.connect(self._follow_bar)
        self.bar.reset.connect(self.release_levels)

    @property
    def quantity(self) -> Quantity:
        return self.bar.quantity

    @property
    def picture(self) -> Picture | None:
        return self.canvas.base.picture

    def show_image(self, values: Image, pixel_um: float) -> None:
        """For a view that stands alone. Pan and zoom stay as they are while the size does."""
        bounds = QRectF(0, 0, values.shape[1], values.shape[0])
        if bounds != self.canvas.marks.bounds:
            self.canvas.marks.bounds = bounds
            self.canvas.box.setRange(bounds)
        self.show_pictures(Picture(values), None, pixel_um)

    def show_pictures(
        self,
        picture: Picture | None,
        patch: Picture | None,
        pixel_um: float,
        quantity: Quantity | None = None,
    ) -> None:
        if quantity and quantity != self.quantity:
            self.bar.quantity, self.levels_held = quantity, False
        self.canvas.pixel_um = pixel_um
        for layer, new in ((self.canvas.base, picture), (self.canvas.patch, patch)):
            if layer.picture is not new:
                layer.set_picture(new)
        self.bar.setVisible(not self.canvas.is_empty)
        if not self.levels_held:
            self._set_automatic_levels()
        self.canvas.refresh()

    def hold_levels(self, levels: Levels) -> None:
        self.bar.set_levels(levels)
        self._follow_bar()

    def release_levels(self) -> None:
        self.levels_held = False
        self._set_automatic_levels()

    def value_at(self, point: QPointF) -> float | None:
        canvas, wipe_x = self.canvas, self.canvas.wipe_x
        behind_wipe = wipe_x is not None and point.x() >= wipe_x
        for layer in (canvas.other,) if behind_wipe else (canvas.patch, canvas.base):
            if layer.picture and (value := layer.picture.value_at(point.x(), point.y())) is not None:
                return value
        return None

    def _set_automatic_levels(self) -> None:
        if picture := self.canvas.patch.picture or self.canvas.base.picture:
            step = math.isqrt(picture.values.size // _SAMPLES) | 1
            low, high = levels = default_levels(picture.values[::step, ::step], self.quantity)
            if max(abs(new - old) for new, old in zip(levels, self.bar.levels, strict=True)) > _STEADY * (
                high - low
            ):
                self.bar.set_levels(levels)
            self._colour_layers()

    def _follow_bar(self) -> None:
        self.levels_held = True
        self._colour_layers()

    def _colour_layers(self) -> None:
        for layer in self.canvas.layers:
            layer.set_colours(self.quantity, self.bar.levels)
