"""Asks what to reconstruct in a batch."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from dcod_app.window.dialogs.base import PathEdit
from dcod_app.window.dialogs.optics import ReadingDialog
from dcod_core.errors import InputError
from dcod_core.files.experiment import is_experiment
from dcod_core.files.sources import Reading


class BatchDialog(ReadingDialog):
    def __init__(
        self,
        parent: QWidget,
        method_title: str,
        source: Path | None,
        reading: Reading,
        start: Callable[[Path, Path | None, Reading], None],
    ) -> None:
        introduction = (
            f"Reconstruct every hologram of a folder, an experiment, a stack or a video with {method_title}. "
            "Optics that you leave empty come from the files. A batch that was stopped carries on when you "
            "start it again."
        )
        super().__init__(
            parent, "Batch", introduction, "Start", reading.optics, self._start_with, complete=False
        )
        self._start = start
        self.source = PathEdit(
            "folder or experiment", folder=True, placeholder="a folder, an experiment or one file"
        )
        self.source.add_browser("stack or video", folder=False)
        self.source.edit.setText(str(source or ""))
        self.out = PathEdit("folder for the results", folder=True)
        self.form.insertRow(0, "Holograms", self.source)
        self.form.insertRow(1, "Results go to", self.out)
        self.show_reading(reading)
        self.source.edit.textChanged.connect(self._show_default_folder)
        self._show_default_folder()
        self.setTabOrder(self.source.edit, self.out.edit)
        self.source.edit.setFocus()

    def _default_folder(self) -> Path | None:
        source = self.source.path
        if source is None or is_experiment(source):
            return None
        return source.parent / f"{source.name if source.is_dir() else source.stem} results"

    def _show_default_folder(self) -> None:
        default = "the experiment itself" if self.source.path else ""
        self.out.edit.setPlaceholderText(str(self._default_folder() or default))

    def _start_with(self, reading: Reading) -> None:
        source = self.source.path
        if source is None or not source.exists():
            raise InputError("Choose the folder or the file that holds the holograms.")
        self._start(source, self.out.path or self._default_folder(), reading)
