"""Holds frames that the disk refused, until they are saved somewhere."""

import logging
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from dcod_app.window.controls.browsing import Browsing
from dcod_app.window.controls.desk import Desk
from dcod_app.window.state.library import Store
from dcod_app.window.workers.keeping import Unsaved, keep
from dcod_core.errors import DcodError
from dcod_core.files.captures import Capture
from dcod_core.files.experiment import is_experiment


class Rescue:
    def __init__(self, desk: Desk, browsing: Browsing) -> None:
        self._desk, self._browsing = desk, browsing
        self.held: list[Unsaved] = []
        self._is_saving = False

    def hold(self, unsaved: Unsaved) -> None:
        if not isinstance(unsaved.error, DcodError):
            logging.getLogger(__name__).error("A frame was not saved", exc_info=unsaved.error)
        self.held.append(unsaved)
        self._show()

    def save_elsewhere(self) -> None:
        chosen = QFileDialog.getExistingDirectory(self._desk.window, "Choose a folder on a disk with room")
        if chosen:
            folder = Path(chosen)
            self._save(Store(folder if is_experiment(folder) else folder / Store.fresh().folder.name))

    def _show(self) -> None:
        notices = self._desk.ui.notices
        notices.clear("unsaved")
        if self.held:
            count = "1 frame is" if len(self.held) == 1 else f"{len(self.held)} frames are"
            remedies = {
                "Try again": lambda: self._save(self._desk.library.store),
                "Save elsewhere…": self.save_elsewhere,
            }
            notices.post(
                "unsaved",
                f"{count} not saved yet, but held in memory. {self.held[-1].error}",
                remedies,
                stays=True,
            )

    def _save(self, store: Store) -> None:
        if self._is_saving:
            return
        self._is_saving, held = True, self.held.copy()
        self._desk.lanes.files.submit(
            lambda _: [keep(store, unsaved.taken) for unsaved in held], partial(self._saved, store)
        )

    def _saved(self, store: Store, outcomes: list[Capture | Unsaved]) -> None:
        tried, self._is_saving = self.held[: len(outcomes)], False
        self.held[: len(outcomes)] = [outcome for outcome in outcomes if isinstance(outcome, Unsaved)]
        self._show()
        saved = [
            (old.taken, new) for old, new in zip(tried, outcomes, strict=True) if isinstance(new, Capture)
        ]
        captures = [capture for taken, capture in saved if not taken.is_background]
        if not saved:
            return
        numbers = [capture.number for capture in captures[-1:]]
        if store is self._desk.library.store:
            self._desk.library.add(captures)
            self._desk.library.backgrounds_changed.emit()
            self._browsing.show(numbers)
        else:  # the next captures should not go to the disk that failed
            self._browsing.open_experiment(store.folder, lambda: self._browsing.show(numbers))
        self._desk.say(f"Saved in {store.folder}")
