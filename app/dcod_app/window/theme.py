"""The light and dark themes, and icons that follow them."""

from functools import cache
from pathlib import Path
from typing import NamedTuple, cast

from PySide6.QtCore import QObject, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QIconEngine, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

import dcod_resources

ICONS = Path(dcod_resources.__file__).parent / "icons"


class Colours(NamedTuple):
    window: str
    panel: str
    canvas: str
    button: str
    line: str
    text: str
    muted: str
    accent: str
    on_accent: str
    selection: str
    warning: str
    warning_ground: str
    series: tuple[str, ...]  # for curves


DARK = Colours(
    window="#1d2127",
    panel="#15181d",
    canvas="#0d0f12",
    button="#2c323b",
    line="#363d47",
    text="#e3e7ec",
    muted="#97a1ae",
    accent="#35c9a1",
    on_accent="#06231b",
    selection="#23463f",
    warning="#f5c15c",
    warning_ground="#3c321b",
    series=("#35c9a1", "#f2a45e", "#6eb0f5", "#d991d8", "#d6d36a"),
)
LIGHT = Colours(
    window="#f1f3f5",
    panel="#ffffff",
    canvas="#dfe3e8",
    button="#fbfcfd",
    line="#c8ced6",
    text="#1b2128",
    muted="#5b6673",
    accent="#087a5e",
    on_accent="#ffffff",
    selection="#cdebe2",
    warning="#7d5200",
    warning_ground="#fdf0cd",
    series=("#087a5e", "#c4611a", "#1f66b5", "#9c3f9b", "#7b7a12"),
)

_STYLE = """
QMenuBar {{ padding: 2px 4px; }}
QPushButton:default {{ background: {accent}; color: {on_accent}; border: 1px solid {accent}; }}
QPushButton:default {{ border-radius: 3px; padding: 3px 12px; min-width: 54px; }}
QPushButton:default:disabled {{ background: {button}; color: {muted}; border-color: {line}; }}
QToolBar {{ border: none; spacing: 3px; }}
QToolBar#main {{ border-bottom: 1px solid {line}; }}
QToolBar::separator {{ background: {line}; width: 1px; margin: 5px 6px; }}
QToolButton {{ border: 1px solid transparent; border-radius: 5px; padding: 3px; }}
QToolBar#main QToolButton {{ padding: 5px 8px; }}
QToolButton:hover, QToolButton:pressed {{ background: {button}; border-color: {line}; }}
QToolButton:checked {{ background: {selection}; }}
QToolButton:focus {{ border-color: {accent}; }}
QToolBar#main QToolButton[menued="true"] {{ padding-right: 24px; }}
QToolButton::menu-indicator {{ subcontrol-position: right center; right: 7px; }}
QToolButton::menu-button {{ border: none; border-left: 1px solid {window}; width: 20px; }}
QToolButton#primary {{ background: {accent}; color: {on_accent}; font-weight: 600; }}
QToolButton#primary:hover, QToolButton#primary:focus {{ border-color: {text}; }}
QToolButton#primary:disabled {{ background: {button}; color: {muted}; }}
QToolButton#section {{ background: none; color: {muted}; font-weight: 600; padding: 2px 0; }}
QLabel#heading {{ color: {muted}; font-weight: 600; }}
QLabel#hint {{ color: {muted}; }}
QLabel#problem {{ color: {warning}; }}
QFrame#notice {{ background: {warning_ground}; border-radius: 5px; }}
QFrame#news {{ background: {selection}; border-radius: 5px; }}
QSplitter::handle {{ background: {line}; }}
QStatusBar {{ border-top: 1px solid {line}; }}
QStatusBar::item {{ border: none; }}
QTabWidget::pane {{ border: none; }}
QTabBar::tab {{ padding: 5px 14px; color: {muted}; border-bottom: 2px solid transparent; }}
QTabBar::tab:selected {{ color: {text}; border-bottom-color: {accent}; }}
QProgressBar {{ background: {line}; border: none; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {accent}; border-radius: 3px; }}
QSlider::groove:horizontal {{ background: {line}; height: 4px; border-radius: 2px; }}
QSlider::handle:horizontal {{ background: {accent}; width: 14px; margin: -5px 0; border-radius: 7px; }}
QSlider::handle:horizontal:focus {{ background: {text}; }}
QSlider::handle:horizontal:disabled {{ background: {line}; }}
QLineEdit, QPlainTextEdit {{ border: 1px solid {line}; border-radius: 3px; padding: 2px; }}
QLineEdit:focus, QPlainTextEdit:focus {{ border-color: {accent}; }}
QLineEdit:disabled, QPlainTextEdit:disabled {{ background: {window}; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QCheckBox::indicator, QRadioButton::indicator {{ width: 12px; height: 12px; background: {panel}; }}
QCheckBox::indicator {{ border: 1px solid {muted}; border-radius: 3px; }}
QRadioButton::indicator {{ border: 1px solid {muted}; border-radius: 7px; }}
QCheckBox::indicator:checked {{ image: url("{icons}/ticked.svg"); }}
QRadioButton::indicator:checked {{ background: {accent}; border-color: {accent}; }}
QCheckBox::indicator:disabled, QRadioButton::indicator:disabled {{ border-color: {line}; }}
QHeaderView::section {{ background: {panel}; color: {muted}; border: none; padding: 2px; }}
QHeaderView::section {{ border-bottom: 1px solid {line}; }}
QMenu {{ background: {panel}; border: 1px solid {line}; padding: 4px; }}
QMenu::item:selected {{ background: {selection}; }}
QMenu::item:disabled {{ color: {muted}; }}
QToolTip {{ background: {panel}; color: {text}; border: 1px solid {line}; padding: 4px; }}
"""


class _Theme(QObject):
    changed = Signal()
    colours = DARK


theme = _Theme()


def system_is_dark() -> bool:
    return QApplication.styleHints().colorScheme() != Qt.ColorScheme.Light


def apply_theme(*, dark: bool) -> None:
    colours = DARK if dark else LIGHT
    application = cast(QApplication, QApplication.instance())
    style = _STYLE.format(**colours._asdict(), icons=ICONS.as_posix())
    if application.styleSheet() == style:
        return
    if not application.styleSheet():
        application.setStyle("Fusion")
    theme.colours = colours
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours.button), QColor(colours.window))
    for colour, roles in {
        colours.text: (role.WindowText, role.Text, role.ButtonText, role.HighlightedText, role.ToolTipText),
        colours.panel: (role.Base, role.ToolTipBase),
        colours.window: (role.AlternateBase,),
        colours.muted: (role.PlaceholderText,),
        colours.selection: (role.Highlight,),
        colours.accent: (role.Link, role.LinkVisited, role.Accent),
    }.items():
        for each in roles:
            palette.setColor(each, QColor(colour))
    faded = QColor(colours.muted)
    faded.setAlpha(150)
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded)
    application.setPalette(palette)
    application.setStyleSheet(style)
    theme.changed.emit()


@cache
def _drawing(name: str, colour: str, size_px: int) -> QPixmap:
    svg = (ICONS / f"{name}.svg").read_bytes().replace(b"currentColor", colour.encode())
    pixmap = QPixmap(size_px, size_px)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(svg).render(painter, QRectF(pixmap.rect()))
    return pixmap


class _ThemedIcon(QIconEngine):
    def __init__(self, name: str, role: str) -> None:
        super().__init__()
        self._name, self._role = name, role

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        colour = "#757f8b" if mode == QIcon.Mode.Disabled else getattr(theme.colours, self._role)
        return _drawing(self._name, colour, max(1, min(size.width(), size.height())))

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        painter.drawPixmap(rect, self.pixmap(rect.size() * painter.device().devicePixelRatioF(), mode, state))

    def clone(self) -> QIconEngine:
        return _ThemedIcon(self._name, self._role)


@cache
def icon(name: str, role: str = "text") -> QIcon:
    """A drawing from the icons folder, in the colour that the theme gives `role` when it is painted."""
    return QIcon(_ThemedIcon(name, role))
