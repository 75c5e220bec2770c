"""The captures of the experiment, newest first, with the name and the note of the chosen one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import (
    QAbstractListModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QLineEdit,
    QListView,
    QMenu,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolButton,
    QWidget,
)

from dcod_app.window.actions import Actions
from dcod_app.window.state.jobs import Jobs
from dcod_app.window.state.library import Library
from dcod_app.window.theme import icon, theme
from dcod_app.window.widgets import action_button, column, paint_hint, plain_label, plain_tooltip, row

Index = QModelIndex | QPersistentModelIndex
_THUMBNAIL = QSize(60, 48)
_KEPT_THUMBNAILS = 200


class CaptureModel(QAbstractListModel):
    thumbnail_wanted = Signal(int)

    def __init__(self, library: Library) -> None:
        super().__init__()
        self.library = library
        self.numbers: list[int] = []
        self.thumbnails: dict[int, QImage | None] = {}  # None while it is being read

    def reload(self) -> None:
        self.beginResetModel()
        self.numbers = sorted(self.library.captures, reverse=True)
        self.endResetModel()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008 (Qt's own signature)
        return 0 if parent.isValid() else len(self.numbers)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        capture = self.library.captures.get(self.numbers[index.row()])
        if capture is None:
            return None
        title = self.library.title(capture.number)
        if role == Qt.ItemDataRole.DisplayRole:
            return title
        rows, columns = capture.shape
        return plain_tooltip(
            f"{title}\n{capture.taken_at:%Y-%m-%d %H:%M:%S}, {columns} × {rows} px\n{capture.note}".strip()
        )

    def thumbnail(self, number: int) -> QImage | None:
        if number not in self.thumbnails:
            if len(self.thumbnails) >= _KEPT_THUMBNAILS:
                del self.thumbnails[next(iter(self.thumbnails))]
            self.thumbnails[number] = None
            self.thumbnail_wanted.emit(number)
        return self.thumbnails[number]


class _Row(QStyledItemDelegate):
    def __init__(self, model: CaptureModel, jobs: Jobs) -> None:
        super().__init__(model)
        self._model, self._jobs = model, jobs

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(120, _THUMBNAIL.height() + 8)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        library, colours, area = self._model.library, theme.colours, QRect(option.rect)
        number = self._model.numbers[index.row()]
        capture, job = library.captures[number], self._jobs.of_capture(number)
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(area, QColor(colours.selection))
        frame = QRect(area.left() + 4, area.top() + 4, _THUMBNAIL.width(), _THUMBNAIL.height())
        painter.fillRect(frame, QColor(colours.canvas))
        if thumbnail := self._model.thumbnail(number):
            fitted = QRect(
                frame.topLeft(), thumbnail.size().scaled(_THUMBNAIL, Qt.AspectRatioMode.KeepAspectRatio)
            )
            fitted.moveCenter(frame.center())
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(fitted, thumbnail)
        upper = QRect(
            frame.right() + 9, area.top() + 7, area.right() - frame.right() - 14, area.height() // 2 - 7
        )
        lower = upper.translated(0, upper.height())
        state = "" if job is None else f"{job.done:.0%}" if job.running else "waiting"
        painter.setPen(QColor(colours.accent))
        painter.drawText(lower, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, state)
        if job is None and library.results.get(number):
            icon("done", "accent").paint(painter, QRect(lower.right() - 16, lower.center().y() - 8, 16, 16))
        lower.setRight(lower.right() - max(18, option.fontMetrics.horizontalAdvance(state) + 4))
        for rect, text, colour in (
            (upper, library.title(number), colours.text),
            (lower, capture.note or capture.taken_at.strftime("%H:%M" if job else "%H:%M:%S"), colours.muted),
        ):
            painter.setPen(QColor(colour))
            brief = option.fontMetrics.elidedText(text[:200], Qt.TextElideMode.ElideRight, rect.width())
            painter.drawText(rect, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, brief)
        painter.restore()


class _List(QListView):
    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.model().rowCount() == 0:
            with QPainter(self.viewport()) as painter:
                paint_hint(
                    painter,
                    self.viewport().rect(),
                    "No captures yet.\n\nPress Capture, or drop a hologram on this window.",
                )


class Gallery(QWidget):
    chosen = Signal()  # the operator changed the selection

    def __init__(
        self, library: Library, jobs: Jobs, actions: Actions, menu: QMenu, experiment_menu: QMenu
    ) -> None:
        super().__init__()
        self._library = library
        self._selecting = False
        self.model = CaptureModel(library)
        self.list = _List()
        self.list.setModel(self.model)
        self.list.setItemDelegate(_Row(self.model, jobs))
        self.list.setUniformItemSizes(True)
        self.list.setAccessibleName("Captures")
        self.list.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.list.customContextMenuRequested.connect(lambda at: menu.popup(self.list.mapToGlobal(at)))
        self.list.selectionModel().selectionChanged.connect(self._announce)
        self.folder = plain_label(style="hint", shrinks=True)
        experiment = QToolButton()
        experiment.setIcon(icon("folder"))
        experiment.setToolTip("Start, open or show an experiment: the folder in which captures are saved")
        experiment.clicked.connect(
            lambda: experiment_menu.popup(experiment.mapToGlobal(experiment.rect().bottomLeft()))
        )
        self.name, self.note = QLineEdit(), QLineEdit()
        for field, what in ((self.name, "Name"), (self.note, "Note")):
            field.setPlaceholderText(what)
            field.setAccessibleName(what)
            field.setToolTip(f"{what} of the capture on screen; it is saved when you leave the field")
        buttons = (experiment, action_button(actions.undo), action_button(actions.delete))
        heading = row(plain_label("Captures", style="heading"), None, *buttons, spacing=0)
        self.setLayout(column(heading, self.folder, self.list, self.name, self.note, margin=8, spacing=5))
        library.reset.connect(self._reload)
        library.changed.connect(self.redraw)
        jobs.changed.connect(self.redraw)
        self._store = library.store
        self._reload()

    @property
    def selected(self) -> list[int]:
        """Oldest first."""
        selection = self.list.selectionModel().selection()
        spans = map(selection.at, range(selection.count()))
        return sorted(
            {number for span in spans for number in self.model.numbers[span.top() : span.bottom() + 1]}
        )

    @property
    def current(self) -> int | None:
        """The selected capture to show."""
        index, selected = self.list.currentIndex(), self.selected
        if index.isValid() and self.model.numbers[index.row()] in selected:
            return self.model.numbers[index.row()]
        return selected[0] if selected else None

    def select(self, numbers: Sequence[int], *, scroll: bool = True) -> None:
        rows = {number: row for row, number in enumerate(self.model.numbers)}
        indices = [self.model.index(rows[number]) for number in numbers if number in rows]
        selection = QItemSelection()
        for index in indices:
            selection.select(index, index)
        self._selecting = True
        flags = QItemSelectionModel.SelectionFlag
        self.list.selectionModel().select(selection, flags.ClearAndSelect)
        if indices:
            self.list.setAutoScroll(scroll)
            self.list.selectionModel().setCurrentIndex(indices[0], flags.NoUpdate)
            self.list.setAutoScroll(True)
        self._selecting = False

    def set_thumbnail(self, number: int, grey: NDArray[np.uint8]) -> None:
        grey = np.ascontiguousarray(grey)
        image = QImage(
            grey.data, grey.shape[1], grey.shape[0], grey.strides[0], QImage.Format.Format_Grayscale8
        )
        self.model.thumbnails[number] = image.copy()
        self.redraw()

    def redraw(self) -> None:
        self.list.viewport().update()

    def _reload(self) -> None:
        current, store = self.current, self._library.store
        kept = [] if current is None or store is not self._store else [current, *self.selected]
        if store is not self._store:
            self._store = store
            self.model.thumbnails.clear()
        self.model.reload()
        self.select(list(dict.fromkeys(kept)), scroll=False)
        self.folder.setText(store.folder.name)
        self.folder.setToolTip(plain_tooltip(f"Captures are saved in {store.folder}"))

    def _announce(self) -> None:
        if not self._selecting:
            self.chosen.emit()
