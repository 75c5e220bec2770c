"""Asks where to export, under which name and in which formats."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from dcod_app.window.dialogs.base import FormDialog, PathEdit
from dcod_app.window.state.preferences import Format
from dcod_app.window.widgets import column
from dcod_core.errors import InputError

_FORMATS: dict[Format, str] = {
    "tiff": "Calibrated amplitude and phase (OME-TIFF)",
    "figures": "Figures with scale bar and colour bar (PNG)",
    "objects": "Object table (CSV)",
    "profile": "Profile along the ruler, if there is one (CSV)",
    "loss": "Loss curve (CSV)",
}


class ExportDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        names: Sequence[str],
        folder: Path,
        formats: Sequence[Format],
        chosen: Callable[[Path, str, tuple[Format, ...]], None],
    ) -> None:
        what = (
            "the result on screen" if len(names) == 1 else f"{len(names):,} results, each under its own name"
        )
        super().__init__(
            parent,
            "Export",
            f"Export {what}. The Export button will use this folder and these formats.",
            "Export",
        )
        self._chosen = chosen
        self.folder = PathEdit("folder to export to", folder=True)
        self.folder.edit.setText(str(folder))
        self.name = QLineEdit(names[0])
        self.formats = {key: QCheckBox(text) for key, text in _FORMATS.items()}
        for key, box in self.formats.items():
            box.setChecked(key in formats)
        self.form.addRow("Folder", self.folder)
        self.form.addRow("Name", self.name)
        self.form.setRowVisible(self.name, len(names) == 1)
        self.form.addRow("Files", column(*self.formats.values()))

    def submit(self) -> None:
        formats = tuple(key for key, box in self.formats.items() if box.isChecked())
        if not formats:
            raise InputError("Tick at least one kind of file.")
        if self.folder.path is None or not self.name.text().strip():
            raise InputError("Give a folder and a name.")
        self._chosen(self.folder.path, self.name.text(), formats)
