"""The manual, read from its Markdown pages."""

import re
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, Qt, QUrl
from PySide6.QtGui import QAction, QDesktopServices, QImage, QKeySequence, QTextCursor, QTextDocument
from PySide6.QtWidgets import QDialog, QLineEdit, QTextBrowser, QWidget

from dcod_app.window.theme import icon
from dcod_app.window.widgets import action_button, column, row
from dcod_resources import manual_folder

_PICTURE_WIDTH_PX = 780


class _Pages(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        """Pictures are shrunk to the page's width."""
        resource = super().loadResource(kind, name)
        if kind != QTextDocument.ResourceType.ImageResource or not isinstance(resource, QByteArray):
            return resource
        picture, ratio = QImage.fromData(resource), self.devicePixelRatioF()
        width = round(min(picture.width(), _PICTURE_WIDTH_PX) * ratio)
        picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        picture.setDevicePixelRatio(ratio)
        return picture


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("dcod manual")
        self.resize(_PICTURE_WIDTH_PX + 100, 640)
        self.browser = browser = _Pages()
        browser.setOpenLinks(False)
        browser.document().setDocumentMargin(20)
        browser.anchorClicked.connect(self._follow)
        browser.sourceChanged.connect(self._lay_out)
        back, home = QAction(icon("arrow-left"), "Back", self), QAction(icon("home"), "Contents", self)
        back.setShortcut(QKeySequence.StandardKey.Back)
        back.setEnabled(False)
        browser.backwardAvailable.connect(back.setEnabled)
        back.triggered.connect(browser.backward)
        home.triggered.connect(browser.home)
        self._search = QLineEdit()
        self._search.setPlaceholderText("Find on this page")
        self._search.returnPressed.connect(self._find)
        buttons = (action_button(action, text=True) for action in (back, home))
        self.setLayout(column(row(*buttons, None, self._search), browser, margin=8))
        browser.setSource(QUrl.fromLocalFile(manual_folder() / "index.md"))
        browser.setFocus(Qt.FocusReason.OtherFocusReason)

    def _follow(self, link: QUrl) -> None:
        target = self.browser.source().resolved(link)
        if not (target.isLocalFile() and target.path().endswith(".md")):
            QDesktopServices.openUrl(target)
        elif Path(target.toLocalFile()).is_file():
            self.browser.setSource(target)

    def _find(self) -> None:
        if not self.browser.find(self._search.text()):
            self.browser.moveCursor(QTextCursor.MoveOperation.Start)
            self.browser.find(self._search.text())

    def _lay_out(self, source: QUrl) -> None:
        """Qt sets Markdown headings tight, and does not let a link lead to one."""
        block = self.browser.document().begin()
        while block.isValid():
            form, cursor = block.blockFormat(), QTextCursor(block)
            if form.headingLevel():
                form.setTopMargin(16)
                form.setBottomMargin(6)
                cursor.setBlockFormat(form)
                if re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-") == source.fragment():
                    top = self.browser.document().documentLayout().blockBoundingRect(block).top()
                    self.browser.verticalScrollBar().setRange(
                        0, max(round(top), self.browser.verticalScrollBar().maximum())
                    )
                    self.browser.verticalScrollBar().setValue(round(top))
            block = block.next()
