"""The table of a result's objects."""

from operator import attrgetter
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from dcod_app.window.fields import number_box
from dcod_app.window.theme import theme
from dcod_app.window.widgets import column, holder, paint_hint, plain_label, row
from dcod_core.measure import MeasuredObject, Objects

Index = QModelIndex | QPersistentModelIndex

# The field, its heading and its format.
_COLUMNS = (
    ("number", "Object", "d"),
    ("area_um2", "Area\n(µm²)", ".1f"),
    ("diameter_um", "Diameter\n(µm)", ".1f"),
    ("mean_phase_rad", "Mean phase\n(rad)", ".2f"),
    ("optical_volume_um3", "Optical volume\n(µm³)", ".2f"),
    ("dry_mass_pg", "Dry mass\n(pg)", ".1f"),
)


class ObjectModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[MeasuredObject] = []
        self._order = 0, Qt.SortOrder.AscendingOrder

    def set_rows(self, rows: tuple[MeasuredObject, ...]) -> None:
        column, order = self._order
        self.beginResetModel()
        self.rows = sorted(
            rows, key=attrgetter(_COLUMNS[column][0]), reverse=order == Qt.SortOrder.DescendingOrder
        )
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._order = column, order
        self.set_rows(tuple(self.rows))

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008 (Qt's own signature)
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(_COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        is_heading = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return _COLUMNS[section][1] if is_heading else None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        found, (field, _, form) = self.rows[index.row()], _COLUMNS[index.column()]
        if role == Qt.ItemDataRole.DisplayRole:
            return format(getattr(found, field), form) + (
                " (cut)" if field == "number" and found.at_edge else ""
            )
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignCenter
        if found.at_edge and role == Qt.ItemDataRole.ForegroundRole:
            return QColor(theme.colours.muted)
        if found.at_edge and role == Qt.ItemDataRole.ToolTipRole:
            return "The edge of the picture cuts this object, so its figures are too small"
        return None

    def as_text(self) -> str:
        """Tab-separated, as spreadsheets take it from the clipboard."""
        lines = [[heading.replace("\n", " ") for _, heading, _ in _COLUMNS] + ["Cut by the edge"]]
        lines += [
            [f"{getattr(found, field):.6g}" for field, _, _ in _COLUMNS] + [str(int(found.at_edge))]
            for found in self.rows
        ]
        return "".join("\t".join(line) + "\n" for line in lines)


class _Table(QTableView):
    hint = ""

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.model().rowCount() == 0:
            with QPainter(self.viewport()) as painter:
                paint_hint(painter, self.viewport().rect(), self.hint)


class ObjectPanel(QWidget):
    chosen = Signal(object)

    def __init__(self, refraction_increment_um3_pg: float) -> None:
        super().__init__()
        self.model = ObjectModel()
        self.table = table = _Table()
        table.setModel(self.model)
        table.setAccessibleName("Objects")
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        table.setFrameShape(QTableView.Shape.NoFrame)
        table.setShowGrid(False)
        table.setTabKeyNavigation(False)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        table.horizontalHeader().setHighlightSections(False)
        table.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        table.setSortingEnabled(True)
        table.selectionModel().selectionChanged.connect(self._announce)
        self.summary = plain_label(wrap=True)
        self.increment = number_box("Optical volume for each picogram of dry mass; 0.19 suits most cells", 3)
        self.increment.setRange(0.01, 2)
        self.increment.setSingleStep(0.005)
        self.increment.setSuffix(" µm³/pg")
        self.increment.setValue(refraction_increment_um3_pg)
        side = holder(
            column(
                self.summary,
                None,
                plain_label("Refraction increment", style="hint"),
                self.increment,
                margin=8,
                spacing=3,
            )
        )
        side.setFixedWidth(190)
        self.setLayout(row(table, side, spacing=0))

    def show_objects(self, objects: Objects | None, hint: str) -> None:
        self.table.hint = hint
        self.model.set_rows(objects.rows if objects else ())
        self.summary.setText(
            f"Count: {objects.count:,}\nDry mass: {objects.dry_mass_pg:,.0f} pg" if objects else ""
        )

    def _announce(self) -> None:
        for index in self.table.selectionModel().selectedRows():
            self.chosen.emit(self.model.rows[index.row()])
