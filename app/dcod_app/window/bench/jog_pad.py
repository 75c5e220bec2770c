"""The arrows, their step sizes and the stage's Stop. It only tells what was pressed."""

from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QGridLayout,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from dcod_app.window.theme import icon
from dcod_app.window.widgets import plain_label
from dcod_core.lengths import format_length

_XY_STEPS_UM = (1, 10, 50, 100, 500, 1000)
_Z_STEPS_UM = (1, 5, 10, 50, 100)
_Z_LOCKED = "z does not move until its limits are set: add z to [stage.limits] in the rig's profile"

# The name, the icon, the key, what it does, the direction, and the cell of the grid.
_ARROWS = (
    ("left", "arrow-left", "Left", "Show what lies to the left", (-1, 0, 0), (1, 0)),
    ("right", "arrow-right", "Right", "Show what lies to the right", (1, 0, 0), (1, 2)),
    ("up", "arrow-up", "Up", "Show what lies above", (0, -1, 0), (0, 1)),
    ("down", "arrow-down", "Down", "Show what lies below", (0, 1, 0), (2, 1)),
    ("away", "arrow-up", "PgUp", "Lift the slide away from the sensor", (0, 0, 1), (0, 4)),
    ("towards", "arrow-down", "PgDown", "Lower the slide towards the sensor", (0, 0, -1), (2, 4)),
)


def icon_button(drawing: str, tip: str) -> QAbstractButton:
    return _dressed(QToolButton(), drawing, tip)


def _pad_button(drawing: str, tip: str, role: str = "text") -> QAbstractButton:
    button = QPushButton()
    button.setFixedHeight(26)
    button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    return _dressed(button, drawing, tip, role)


def _dressed(button: QAbstractButton, drawing: str, tip: str, role: str = "text") -> QAbstractButton:
    button.setIcon(icon(drawing, role))
    button.setIconSize(QSize(16, 16))
    button.setToolTip(tip)
    button.setAccessibleName(tip)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # after a click, Space still captures
    return button


class JogPad(QWidget):
    jogged = Signal(object, bool)  # the offset in µm, and whether it came from a key, which may be held

    def __init__(self) -> None:
        super().__init__()
        self.buttons: dict[str, QAbstractButton] = {}
        self.keys: dict[str, QAction] = {}
        self.stop = _pad_button("stop", "Stop the stage", "warning")
        self.xy_step = _step_box(_XY_STEPS_UM, 100, "How far an arrow moves the slide sideways")
        self.z_step = _step_box(_Z_STEPS_UM, 10, "How far an arrow lifts or lowers the slide")
        self._tips: dict[str, str] = {}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(2)
        for name, drawing, key, tip, direction, cell in _ARROWS:
            self._tips[name] = f"{tip} ({key})"
            button = self.buttons[name] = _pad_button(drawing, self._tips[name])
            button.clicked.connect(partial(self._jog, direction, False))
            grid.addWidget(button, *cell)
            action = self.keys[name] = QAction(tip, self)
            action.setShortcut(QKeySequence(key))
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            action.triggered.connect(partial(self._jog, direction, True))
            button.addAction(action)
        self.stop.addActions(list(self.keys.values()))
        grid.addWidget(self.stop, 1, 1)
        grid.addWidget(plain_label("z", style="hint"), 1, 4, Qt.AlignmentFlag.AlignCenter)
        grid.addWidget(self.xy_step, 3, 0, 1, 3)
        grid.addWidget(self.z_step, 3, 4)
        grid.setColumnMinimumWidth(3, 8)
        for column in range(3):
            grid.setColumnStretch(column, 1)

    def allow(self, *, moves: bool, z_locked: bool) -> None:
        """Stop is never disabled."""
        for name, *_, direction, _ in _ARROWS:
            allowed = moves and not (direction[2] and z_locked)
            self.buttons[name].setEnabled(allowed)
            self.buttons[name].setToolTip(_Z_LOCKED if direction[2] and z_locked else self._tips[name])
            self.keys[name].setEnabled(allowed)
        self.z_step.setEnabled(not z_locked)

    def _jog(self, direction: tuple[int, int, int], by_key: bool, _checked: bool = False) -> None:
        step_um = (self.z_step if direction[2] else self.xy_step).currentData()
        self.jogged.emit(tuple(float(sign * step_um) for sign in direction), by_key)


def _step_box(steps_um: tuple[int, ...], chosen_um: int, tip: str) -> QComboBox:
    box = QComboBox()
    for step_um in steps_um:
        box.addItem(format_length(step_um), step_um)
    box.setCurrentIndex(steps_um.index(chosen_um))
    box.setToolTip(tip)
    box.setAccessibleName(tip)
    box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return box
