"""Shares Space, Enter and Esc between the window's commands and the widget that has the focus."""

from typing import cast

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractButton, QAbstractSpinBox, QApplication, QComboBox, QLineEdit, QWidget

_LEAVING_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape)


class KeyKeeper(QObject):
    """Enter and Esc in a field only leave the field. Space presses a button that was reached with Tab."""

    def __init__(self, window: QWidget, resting_place: QWidget) -> None:
        super().__init__(window)
        self._resting_place = resting_place
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._follow)

    def _follow(self, old: QWidget | None, new: QWidget | None) -> None:
        if old:
            old.removeEventFilter(self)
        if new and new.window() is self.parent():
            is_tabbed_to = isinstance(new, QAbstractButton | QComboBox) and not new.underMouse()
            if is_tabbed_to or isinstance(new, QLineEdit | QAbstractSpinBox):
                new.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_field = isinstance(watched, QLineEdit | QAbstractSpinBox)
        if not isinstance(event, QKeyEvent) or event.key() not in (
            _LEAVING_KEYS if is_field else [Qt.Key.Key_Space]
        ):
            return False
        if event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        if is_field and event.type() == QEvent.Type.KeyPress:
            self._resting_place.setFocus()  # losing the focus enters the value
            return True
        return False
