"""The distance slider."""

import math

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QSlider, QWidget

from dcod_app.window.actions import Actions
from dcod_app.window.fields import LengthEdit
from dcod_app.window.state.library import Focus
from dcod_app.window.widgets import action_button, plain_label, row
from dcod_core.optics import DISTANCE_RANGE_UM

_STEPS = 1000
_REACH = 1.6  # the slider runs from the distance divided by this to the distance times this
_SEARCHING_RANGE_UM = (20.0, 50_000.0)  # while no distance is known


class FocusBar(QWidget):
    slid = Signal(float)
    typed = Signal()

    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self._range_um = _SEARCHING_RANGE_UM
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, _STEPS)
        self.slider.setSingleStep(4)
        self.slider.setPageStep(40)
        self.slider.setMinimumHeight(20)
        self.slider.setAccessibleName("Distance")
        self.slider.setToolTip("Refocus: the distance from sample to sensor ([ and ])")
        self.edit = LengthEdit("distance", "unknown", "Type a distance with its unit, such as 238 µm")
        self.edit.setFixedWidth(self.fontMetrics().horizontalAdvance("0000.0 mm") + 14)
        self.state = plain_label(style="hint")
        self.state.setFixedWidth(self.fontMetrics().horizontalAdvance("searching…"))
        buttons = action_button(actions.autofocus, text=True), action_button(actions.focus_range)
        self.setLayout(
            row(plain_label("Distance", style="heading"), self.slider, self.edit, self.state, *buttons)
        )
        self.slider.valueChanged.connect(self._slide)
        self.slider.sliderReleased.connect(self._make_room)
        self.edit.editingFinished.connect(self._finish_typing)
        actions.nearer.triggered.connect(
            lambda: self.slider.triggerAction(QSlider.SliderAction.SliderSingleStepSub)
        )
        actions.further.triggered.connect(
            lambda: self.slider.triggerAction(QSlider.SliderAction.SliderSingleStepAdd)
        )
        self._distance_um: float | None = None

    def show_focus(self, focus: Focus, *, searching: bool) -> None:
        if not self.edit.isModified():
            self.edit.set_length_um(focus.distance_um, digits=4)
        self.state.setText(
            "searching…" if searching else "given" if not focus.automatic else "found" * focus.settled
        )
        if focus.distance_um != self._distance_um:
            self._distance_um = focus.distance_um
            self._centre()

    def _slide(self, step: int) -> None:
        low, high = self._range_um
        self._distance_um = float(f"{low * (high / low) ** (step / _STEPS):.4g}")
        self.slid.emit(self._distance_um)
        if not self.slider.isSliderDown():
            self._make_room()

    def _make_room(self) -> None:
        if self._range_um == _SEARCHING_RANGE_UM or not 0.05 < self.slider.value() / _STEPS < 0.95:
            self._centre()

    def _centre(self) -> None:
        least, most = DISTANCE_RANGE_UM
        distance_um, step = self._distance_um, 0
        self._range_um = _SEARCHING_RANGE_UM
        if distance_um is not None:
            self._range_um = low, high = max(distance_um / _REACH, least), min(distance_um * _REACH, most)
            step = round(_STEPS * math.log(distance_um / low) / math.log(high / low))
        with QSignalBlocker(self.slider):
            self.slider.setValue(step)

    def _finish_typing(self) -> None:
        if self.edit.isModified():
            self.edit.setModified(False)
            self.typed.emit()
