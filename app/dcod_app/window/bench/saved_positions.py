"""Places on the slide that the operator wants to come back to."""

import logging
from itertools import count
from pathlib import Path

import msgspec
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QInputDialog, QSizePolicy, QWidget

from dcod_app.window.bench.jog_pad import icon_button
from dcod_app.window.widgets import plain_tooltip, row
from dcod_core.files import atomic
from dcod_hardware.sequences.plan import Place

_LONGEST_NAME = 80


class SavedPositions(QWidget):
    chosen = Signal(object)  # the Place to go to

    def __init__(self) -> None:
        super().__init__()
        self.places: list[Place] = []
        self._file: Path | None = None
        self._may_move = True
        self.names = QComboBox()
        self.names.setPlaceholderText("No positions")
        self.names.setToolTip("Saved positions. A sequence can visit them all")
        self.names.setAccessibleName("Saved positions")
        self.names.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.names.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.save = icon_button("pin", "Save this position")
        self.go = icon_button("play", "Go to the chosen position")
        self.rename = icon_button("edit", "Rename the chosen position")
        self.forget = icon_button("delete", "Forget the chosen position")
        layout = row(self.save, self.names, self.go, self.rename, self.forget, spacing=0)
        layout.setStretchFactor(self.names, 1)
        self.setLayout(layout)
        self.go.clicked.connect(lambda: self.chosen.emit(self.places[self.names.currentIndex()]))
        self.rename.clicked.connect(self._rename)
        self.forget.clicked.connect(self._forget)
        self._show(0)

    def load(self, file: Path | None) -> None:
        """With no file, positions last only until the next call."""
        self._file, self.places = file, []
        try:
            self.places = msgspec.json.decode(file.read_bytes(), type=list[Place]) if file else []
        except FileNotFoundError:
            pass
        except (OSError, ValueError, msgspec.DecodeError) as error:
            logging.getLogger(__name__).warning("%s was ignored: %s", file, error)
        self._show(0)

    def add(self, x_um: float, y_um: float, z_um: float | None) -> None:
        taken = {place.name for place in self.places}
        name = next(name for number in count(1) if (name := f"Position {number}") not in taken)
        self.places.append(Place(name=name, x_um=x_um, y_um=y_um, z_um=z_um))
        self._changed(len(self.places) - 1)

    def allow(self, *, moves: bool) -> None:
        self._may_move = moves
        self.save.setEnabled(moves)
        self.go.setEnabled(moves and bool(self.places))

    def _rename(self) -> None:
        index = self.names.currentIndex()
        place = self.places[index]
        name, accepted = QInputDialog.getText(self, "Rename the position", "Name", text=place.name)
        if accepted and name.strip() and place in self.places:
            self.places[index] = msgspec.structs.replace(place, name=name.strip()[:_LONGEST_NAME])
            self._changed(index)

    def _forget(self) -> None:
        index = self.names.currentIndex()
        del self.places[index]
        self._changed(index)

    def _changed(self, index: int) -> None:
        self._show(index)
        if self._file:
            atomic.make_folder(self._file.parent)
            atomic.write_bytes(self._file, msgspec.json.encode(self.places), overwrite=True)

    def _show(self, index: int) -> None:
        self.names.clear()
        for number, place in enumerate(self.places):
            self.names.addItem(place.name)
            where = describe((place.x_um, place.y_um, place.z_um))
            self.names.setItemData(
                number, plain_tooltip(f"{place.name}\n{where}"), Qt.ItemDataRole.ToolTipRole
            )
        self.names.setCurrentIndex(min(index, len(self.places) - 1))
        for widget in (self.names, self.rename, self.forget):
            widget.setEnabled(bool(self.places))
        self.allow(moves=self._may_move)


def describe(position_um: tuple[float, float, float | None]) -> str:
    axes = zip("xyz", position_um, strict=True)
    return "   ".join(f"{name} {value:z.0f}" for name, value in axes if value is not None) + " µm"
