"""Guides the operator through taking a background."""

from collections.abc import Callable

from PySide6.QtWidgets import QRadioButton, QWidget

from dcod_app.window.dialogs.base import FormDialog
from dcod_app.window.widgets import plain_label


class BackgroundDialog(FormDialog):
    def __init__(
        self, parent: QWidget, start: Callable[[bool], None], *, motorised: bool, simulated: bool
    ) -> None:
        introduction = (
            "A background records uneven light and dust, so that they can be divided out. Set the exposure "
            "first: a background is used only for captures with the same exposure and gain."
        )
        super().__init__(parent, "Take a background", introduction, "Start")
        self._start = start
        self.empty = QRadioButton("With the slide out (best)")
        self.moving = QRadioButton("While the slide moves")
        taking_out = (
            "The simulated slide is taken out for you."
            if simulated
            else "Take the slide out, then press Start."
        )
        mover = (
            "The stage moves the slide and brings it back."
            if motorised
            else "Press Start and keep moving the slide."
        )
        for choice, how in (
            (self.empty, f"{taking_out} Several frames are averaged."),
            (self.moving, f"{mover} The median of the frames leaves the sample out, if it is sparse."),
        ):
            hint = plain_label(how, style="hint", wrap=True)
            hint.setContentsMargins(22, 0, 0, 6)
            self.form.addRow(choice)
            self.form.addRow(hint)
        self.empty.setChecked(True)

    def submit(self) -> None:
        self._start(self.moving.isChecked())
