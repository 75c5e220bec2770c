"""Fields for numbers and lengths, which take them as people type them."""

from PySide6.QtCore import QLocale
from PySide6.QtGui import QValidator
from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QSizePolicy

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
        return super().validate(text.replace(",", "."), position)


def number_box(tip: str, decimals: int = 2) -> QDoubleSpinBox:
    box = _NumberBox()
    box.setLocale(QLocale.c())
    box.setDecimals(decimals)
    box.setToolTip(tip)
    box.setKeyboardTracking(False)
    box.setMinimumWidth(60)
    box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    return box
