"""Hologram, amplitude and phase side by side, sharing pan, zoom, cursor and marks."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtWidgets import QComboBox, QWidget

from dcod_app.window.actions import Actions
from dcod_app.window.views.image_view import ImageView
from dcod_app.window.views.marks import Marks
from dcod_app.window.widgets import action_button, column, holder, plain_label, row
from dcod_core.arrays import Shape
from dcod_core.frame import Region

HOLOGRAM, PREDICTED, RESIDUAL = "Hologram", "Predicted", "Residual"


class LinkedViews(QWidget):
    moved = Signal()
    double_clicked = Signal(QPointF)

    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.marks = Marks()
        self.all = self.hologram, self.amplitude, self.phase = (
            ImageView("hologram", self.marks),
            ImageView("amplitude", self.marks),
            ImageView("phase", self.marks),
        )
        self.hologram_kind = QComboBox()
        self.hologram_kind.addItems([HOLOGRAM, PREDICTED, RESIDUAL])
        self.hologram_kind.setToolTip(
            "Show the hologram, the one that the result predicts, or their difference"
        )
        titles = (
            self.hologram_kind,
            plain_label("Amplitude", style="heading"),
            plain_label("Phase", style="heading"),
        )
        self._captions = [plain_label(style="hint", shrinks=True) for _ in self.all]
        self._enlarge = actions.enlarge_hologram, actions.enlarge_amplitude, actions.enlarge_phase
        self._panes = []
        layout = row(spacing=8)
        for index, view in enumerate(self.all):
            button = action_button(self._enlarge[index])
            header = holder(row(titles[index], self._captions[index], button, spacing=8))
            header.setFixedHeight(max(button.sizeHint().height(), self.hologram_kind.sizeHint().height()))
            self._panes.append(holder(column(header, view, spacing=3)))
            layout.addWidget(self._panes[-1], stretch=1)
            view.canvas.box.sigRangeChangedManually.connect(partial(self._follow, index))
            actions.reset_levels.triggered.connect(view.release_levels)
            view.canvas.double_clicked.connect(self.double_clicked)
            self._enlarge[index].triggered.connect(partial(self._show_alone, index))
        self.setLayout(layout)
        actions.fit.triggered.connect(self.fit)
        actions.zoom_in.triggered.connect(lambda: self.zoom(1.5))
        actions.zoom_out.triggered.connect(lambda: self.zoom(1 / 1.5))
        for direction, action in actions.pans.items():
            action.triggered.connect(partial(self.pan, direction))
        self.setFocusProxy(self.hologram.canvas)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    @property
    def visible_rect(self) -> QRectF:
        view = next((view for view in self.all if view.isVisibleTo(self)), self.hologram)
        return QRectF(view.canvas.box.viewRect())

    @property
    def visible_region(self) -> Region | None:
        rect = (self.visible_rect & self.marks.bounds).toAlignedRect()
        return None if rect.isEmpty() else Region(rect.x(), rect.y(), rect.width(), rect.height())

    def set_captions(self, hologram: str, field: str) -> None:
        for label, text in zip(self._captions, (hologram, field, field), strict=True):
            label.setText(text)

    def set_shape(self, shape: Shape, first_look: Region | None = None) -> None:
        """Frames of one size keep the view and the marks, so that they can be compared."""
        bounds = QRectF(0, 0, shape[1], shape[0])
        if bounds != self.marks.bounds:
            self.marks.bounds = bounds
            self.marks.set_region(None)
            self.marks.set_ruler(None)
            self.look_at(QRectF(*first_look) if first_look else bounds)

    def fit(self) -> None:
        self.look_at(self.marks.bounds)

    def zoom(self, factor: float) -> None:
        index = next(index for index, view in enumerate(self.all) if view.isVisibleTo(self))
        self.all[index].canvas.box.scaleBy((1 / factor, 1 / factor))
        self._follow(index)

    def pan(self, direction: tuple[int, int], *_: object) -> None:
        rect = self.visible_rect
        self.look_at(rect.translated(direction[0] * rect.width() / 8, direction[1] * rect.height() / 8))

    def look_at(self, rect: QRectF) -> None:
        if not rect.isEmpty():
            for view in self.all:
                view.canvas.box.setRange(rect, padding=0)
            self.moved.emit()

    def _follow(self, index: int, *_: object) -> None:
        self.look_at(self.all[index].canvas.box.viewRect())

    def _show_alone(self, index: int, *_: object) -> None:
        alone = self._enlarge[index].isChecked()
        for other, pane in enumerate(self._panes):
            pane.setVisible(not alone or other == index)
            self._enlarge[other].setChecked(alone and other == index)
        self.setFocusProxy(self.all[index].canvas)
