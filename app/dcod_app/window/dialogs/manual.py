"""The manual, read from its Markdown pages."""

from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QAction, QDesktopServices, QImageReader, QKeySequence, QTextCursor, QTextFormat
from PySide6.QtWidgets import QDialog, QLineEdit, QTextBrowser, QWidget

from dcod_app.window.theme import icon
from dcod_app.window.widgets import action_button, column, row
from dcod_resources import manual_folder

_PICTURE_WIDTH_PX = 780


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("dcod manual")
        self.resize(_PICTURE_WIDTH_PX + 100, 640)
        self.browser = browser = QTextBrowser()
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
        """Qt sets Markdown tight, and shows pictures at their full size however narrow the page."""
        block = self.browser.document().begin()
        while block.isValid():
            form, cursor = block.blockFormat(), QTextCursor(block)
            if form.headingLevel():
                form.setTopMargin(16)
                form.setBottomMargin(6)
                cursor.setBlockFormat(form)
            for part in block.textFormats():
                if part.format.isImageFormat():
                    picture = part.format.toImageFormat()
                    size = QImageReader(source.resolved(QUrl(picture.name())).toLocalFile()).size()
                    picture.setProperty(
                        QTextFormat.Property.ImageWidth, float(min(size.width(), _PICTURE_WIDTH_PX))
                    )
                    cursor.setPosition(block.position() + part.start)
                    cursor.setPosition(
                        block.position() + part.start + part.length, QTextCursor.MoveMode.KeepAnchor
                    )
                    cursor.setCharFormat(picture)
            block = block.next()
