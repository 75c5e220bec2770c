"""Messages above the images. They never block the window."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLabel, QPushButton, QToolButton, QWidget

from dcod_app.window.theme import icon
from dcod_app.window.widgets import column, plain_label, row

Remedies = Mapping[str, Callable[[], object]]

_MOST_CHARACTERS = 700


class Notice(QFrame):
    def __init__(self, text: str, remedies: Remedies, close: Callable[[], None] | None, good: bool) -> None:
        super().__init__()
        self.setObjectName("news" if good else "notice")
        self.label = plain_label(text, wrap=True, shrinks=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        sign = QLabel()
        sign.setPixmap((icon("done", "accent") if good else icon("warning", "warning")).pixmap(18, 18))
        layout = row(sign, self.label, spacing=8)
        layout.setContentsMargins(8, 4, 4, 4)
        self.buttons = {name: QPushButton(name) for name in remedies}
        for name, button in self.buttons.items():
            button.clicked.connect(partial(_call, remedies[name]))
            layout.addWidget(button)
        if close:
            dismiss = QToolButton()
            dismiss.setIcon(icon("close"))
            dismiss.setToolTip("Dismiss this message")
            dismiss.clicked.connect(partial(_call, close))
            layout.addWidget(dismiss)
        self.setLayout(layout)


class Notices(QWidget):
    """One message a topic. A dismissed one stays away until its topic is cleared or its text changes."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: dict[str, Notice] = {}
        self._texts: dict[str, str] = {}
        self._column = column(spacing=4)
        self.setLayout(self._column)
        self.hide()

    def post(
        self,
        topic: str,
        text: str,
        remedies: Remedies | None = None,
        *,
        stays: bool = False,
        good: bool = False,
    ) -> None:
        if self._texts.get(topic) == text:
            return
        self._take_down(topic)
        self._texts[topic] = text
        brief = text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "…"
        self.shown[topic] = Notice(
            brief, remedies or {}, None if stays else partial(self._take_down, topic), good
        )
        self._column.addWidget(self.shown[topic])
        self.show()

    def clear(self, topic: str) -> None:
        self._texts.pop(topic, None)
        self._take_down(topic)

    def text(self, topic: str) -> str:
        return self._texts[topic] if topic in self.shown else ""

    def _take_down(self, topic: str) -> None:
        if notice := self.shown.pop(topic, None):
            notice.hide()
            notice.deleteLater()
            self.setVisible(bool(self.shown))


def _call(remedy: Callable[[], object], *_: object) -> None:
    remedy()
