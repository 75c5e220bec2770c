"""Small widgets that several panels and dialogs share."""

import html

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QAction, QColor, QPainter
from PySide6.QtWidgets import (
    QBoxLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from dcod_app.window.theme import icon, theme


def plain_label(text: str = "", *, style: str = "", wrap: bool = False, shrinks: bool = False) -> QLabel:
    """A label that never reads its text as HTML. The styles are heading, hint and problem."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setObjectName(style)
    label.setWordWrap(wrap)
    if shrinks:  # so that a long name cannot widen the window
        label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return label


def plain_tooltip(text: str) -> str:
    """Tooltips have no plain mode, so text that an operator typed must be escaped."""
    return f'<p style="white-space: pre-wrap">{html.escape(text)}</p>'


def paint_hint(painter: QPainter, area: QRect | QRectF, text: str) -> None:
    """What an empty panel says to do next."""
    painter.setPen(QColor(theme.colours.muted))
    painter.drawText(
        area.adjusted(16, 0, -16, 0), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, text
    )


def action_button(action: QAction, *, text: bool = False) -> QToolButton:
    button = QToolButton()
    button.setDefaultAction(action)
    if text:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return button


Part = QWidget | QLayout | None  # None is a stretch


def row(*parts: Part, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, spacing)


def column(*parts: Part, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, spacing)


def _filled(layout: QBoxLayout, parts: tuple[Part, ...], margin: int, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            shrinks = part.sizePolicy().horizontalPolicy() == QSizePolicy.Policy.Ignored
            layout.addWidget(part, stretch=int(shrinks and isinstance(layout, QHBoxLayout)))
    return layout


def holder(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


class Section(QWidget):
    """A heading that folds its content away."""

    def __init__(self, title: str, content: QWidget, *, unfolded: bool = True) -> None:
        super().__init__()
        self._content = content
        self.heading = QToolButton()
        self.heading.setObjectName("section")
        self.heading.setText(title)
        self.heading.setToolTip(f"Show or hide {title}")
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.heading.setCheckable(True)
        self.heading.setChecked(unfolded)
        self.heading.toggled.connect(self._unfold)
        self.setLayout(column(self.heading, content, spacing=2))
        self._unfold(unfolded)

    def _unfold(self, unfolded: bool) -> None:
        self._content.setVisible(unfolded)
        self.heading.setIcon(icon("chevron-down" if unfolded else "chevron-right", "muted"))
