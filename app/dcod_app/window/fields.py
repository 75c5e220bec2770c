"""Fields for numbers and lengths, which take them as people type them."""

from typing import cast

from PySide6.QtCore import QEvent, QLocale, QObject, Qt
from PySide6.QtGui import QKeyEvent, QValidator
from PySide6.QtWidgets import QAbstractSpinBox, QDoubleSpinBox, QLineEdit, QSizePolicy, QWidget

from dcod_core.lengths import format_length, parse_length_um


class LengthEdit(QLineEdit):
    def __init__(self, name: str, example: str, tip: str) -> None:
        super().__init__()
        self._name = name
        self.setPlaceholderText(example)
        self.setToolTip(tip)
        self.setAccessibleName(name)

    def length_um(self) -> float | None:
        """None if the field is empty. Raises InputError, naming the field, if it holds no length."""
        return parse_length_um(self.text(), self._name) if self.text().strip() else None

    def set_length_um(self, length_um: float | None, digits: int = 12) -> None:
        self.setText("" if length_um is None else format_length(length_um, digits))


class _NumberBox(QDoubleSpinBox):
    """Takes a decimal comma as well as a point, whatever the system's language."""

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        return cast(tuple[QValidator.State, str, int], super().validate(text.replace(",", "."), position))


def number_box(tip: str, decimals: int = 2) -> QDoubleSpinBox:
    box = _NumberBox()
    box.setLocale(QLocale.c())
    box.setDecimals(decimals)
    box.setToolTip(tip)
    box.setKeyboardTracking(False)
    box.setMinimumWidth(60)
    box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    return box


class KeyKeeper(QObject):
    """Leaves Enter to the field that is being typed in, so that it does not also start a reconstruction.

    The field then gives up the focus, so that Space and Enter capture and reconstruct again.
    """

    def __init__(self, window: QWidget, resting_place: QWidget) -> None:
        super().__init__(window)
        self._resting_place = resting_place
        for field in (*window.findChildren(QLineEdit), *window.findChildren(QAbstractSpinBox)):
            field.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            return False
        if event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        if event.type() == QEvent.Type.KeyPress:
            watched.event(event)
            self._resting_place.setFocus()
            return True
        return False
