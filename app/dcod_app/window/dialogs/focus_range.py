"""Asks for the distances that autofocus may try."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from dcod_app.window.dialogs.base import FormDialog
from dcod_app.window.fields import LengthEdit
from dcod_core.errors import InputError
from dcod_core.optics import DISTANCE_RANGE_UM

Range = tuple[float, float] | None


class FocusRangeDialog(FormDialog):
    def __init__(self, parent: QWidget, range_um: Range, chosen: Callable[[Range], None]) -> None:
        introduction = (
            "Autofocus needs no range. Give one if it settles on the wrong plane, such as dust on the "
            "sensor. Leave both empty to search everywhere."
        )
        super().__init__(parent, "Focus range", introduction, "Find focus")
        self._chosen = chosen
        self.nearest = LengthEdit(
            "nearest distance", "such as 200 µm", "The least distance from sample to sensor"
        )
        self.furthest = LengthEdit(
            "furthest distance", "such as 2 mm", "The greatest distance from sample to sensor"
        )
        self.form.addRow("From", self.nearest)
        self.form.addRow("To", self.furthest)
        if range_um:
            self.nearest.set_length_um(range_um[0])
            self.furthest.set_length_um(range_um[1])

    def submit(self) -> None:
        low, high = self.nearest.length_um(), self.furthest.length_um()
        if low is None and high is None:
            self._chosen(None)
        elif low is None or high is None:
            raise InputError("Give both ends of the range, or neither.")
        elif not DISTANCE_RANGE_UM[0] <= low < high <= DISTANCE_RANGE_UM[1]:
            raise InputError(
                "The range must run from a shorter distance to a longer one, within 0.5 µm to 2 m."
            )
        else:
            self._chosen((low, high))
