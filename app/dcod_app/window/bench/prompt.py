"""Asks the operator to move a manual stage."""

import threading
from dataclasses import dataclass, field

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMessageBox, QWidget

_POLL_S = 0.05


@dataclass
class _Question:
    text: str
    answered: threading.Event = field(default_factory=threading.Event)
    moved: bool = False


class MovePrompt(QMessageBox):
    """It is not modal, so that the live view and Stop stay within reach."""

    _asked = Signal(object)
    _withdrawn = Signal(object)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._question: _Question | None = None
        self.setWindowTitle("Move the slide")
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWindowModality(Qt.WindowModality.NonModal)
        self.moved = self.addButton("It is there", QMessageBox.ButtonRole.AcceptRole)
        self.moved.setToolTip("The slide has been moved: carry on")
        self.addButton(QMessageBox.StandardButton.Cancel).setToolTip("Leave the slide where it was, and stop")
        self.setDefaultButton(self.moved)
        self._asked.connect(self._show, Qt.ConnectionType.QueuedConnection)
        self._withdrawn.connect(self._withdraw, Qt.ConnectionType.QueuedConnection)
        self.finished.connect(self._answer)

    def ask(self, text: str, stopped: threading.Event) -> bool:
        """For the thread that moves the stage. It blocks until the operator answers or `stopped` is set."""
        question = _Question(text)
        self._asked.emit(question)
        while not question.answered.wait(_POLL_S):
            if stopped.is_set():
                self._withdrawn.emit(question)
                return False
        return question.moved

    def _show(self, question: _Question) -> None:
        self._question = question
        self.setText(question.text)
        self.show()
        if owner := self.parentWidget():
            # In the middle of the window it would hide the pictures that the operator steers by.
            area = owner.window().frameGeometry()
            self.move(area.center().x() - self.width() // 2, area.bottom() - 2 * self.height())
        self.activateWindow()

    def _withdraw(self, question: _Question) -> None:
        if self._question is question:
            self._question = None
            self.hide()

    def _answer(self) -> None:
        question, self._question = self._question, None
        if question:
            question.moved = self.clickedButton() is self.moved
            question.answered.set()
