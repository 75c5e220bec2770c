"""What every dialog shares. None of them stops the event loop."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QMessageBox,
    QToolButton,
    QWidget,
)

from dcod_app.window.theme import icon
from dcod_app.window.widgets import column, plain_label, row
from dcod_core.errors import DcodError
from dcod_core.files.images import SUFFIXES

IMAGE_FILTER = f"Holograms and results ({' '.join(f'*{suffix}' for suffix in SUFFIXES)});;All files (*)"


class FormDialog(QDialog):
    """Stays open, with the reason, for as long as `submit` raises a DcodError."""

    def __init__(self, parent: QWidget, title: str, introduction: str, accept_text: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(540)
        self.resize(540, 0)
        self.introduction = plain_label(introduction, wrap=True, shrinks=True)
        self.form = QFormLayout()
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.problem = plain_label(style="problem", wrap=True, shrinks=True)
        self.problem.hide()
        self.buttons = QDialogButtonBox()
        self.accept_button = self.buttons.addButton(accept_text, QDialogButtonBox.ButtonRole.AcceptRole)
        self.cancel_button = self.buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole)
        self.accept_button.setDefault(True)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.setLayout(
            column(self.introduction, self.form, self.problem, None, self.buttons, margin=16, spacing=10)
        )

    def submit(self) -> None:
        raise NotImplementedError

    def accept(self) -> None:
        try:
            self.submit()
        except DcodError as error:
            self.problem.setText(str(error))
            self.problem.show()
            self.fit()
        else:
            super().accept()

    def showEvent(self, event: QShowEvent) -> None:
        self.fit()
        super().showEvent(event)

    def fit(self) -> None:
        layout = self.layout()
        assert layout
        layout.activate()
        self.resize(self.width(), layout.totalHeightForWidth(self.width()))


class PathEdit(QWidget):
    def __init__(self, what: str, *, folder: bool, placeholder: str = "") -> None:
        super().__init__()
        self.edit = QLineEdit()
        self.edit.setPlaceholderText(placeholder)
        self.edit.setAccessibleName(what)
        self.start = ""  # where browsing begins while the field is empty
        self._row = row(self.edit, spacing=2)
        self.setLayout(self._row)
        self.add_browser(what, folder=folder)

    @property
    def path(self) -> Path | None:
        text = self.edit.text().strip().strip('"')  # Windows copies a path with its quotes
        return Path(os.path.expanduser(text)).absolute() if text else None  # noqa: PTH111 (it never raises)

    def add_browser(self, what: str, *, folder: bool) -> None:
        button = QToolButton()
        button.setIcon(icon("folder" if folder else "open"))
        button.setToolTip(f"Choose the {what}")
        button.clicked.connect(lambda: self._browse(button.toolTip(), folder))
        self._row.addWidget(button)

    def _browse(self, title: str, folder: bool) -> None:
        start = self.edit.text() or self.start
        if folder:
            chosen = QFileDialog.getExistingDirectory(self, title, start)
        else:
            chosen, _ = QFileDialog.getOpenFileName(self, title, start, IMAGE_FILTER)
        if chosen:
            self.edit.setText(chosen)


def ask(parent: QWidget, title: str, text: str, answers: Mapping[str, Callable[[], object]]) -> QMessageBox:
    """The first answer is the default. Cancel is added."""
    box = message(parent, title, text)
    for index, (name, act) in enumerate(answers.items()):
        button = box.addButton(name, QMessageBox.ButtonRole.AcceptRole)
        button.clicked.connect(partial(_answer, act))
        if index == 0:
            box.setDefaultButton(button)
    box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole)
    box.open()
    return box


def message(parent: QWidget | None, title: str, text: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle(title)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    return box


def _answer(act: Callable[[], object], *_: object) -> None:
    act()
