"""Asks for the optics that a file does not state."""

from collections.abc import Callable
from typing import Any

from msgspec import structs
from PySide6.QtWidgets import QComboBox, QFormLayout, QWidget

from dcod_app.window.dialogs.base import FormDialog, PathEdit
from dcod_app.window.fields import LengthEdit, number_box
from dcod_app.window.state.profiles import readable_profiles
from dcod_app.window.widgets import Section, holder
from dcod_core.errors import InputError
from dcod_core.files.sources import Reading
from dcod_core.files.stated import StatedOptics
from dcod_core.optics import MEDIUM_INDEX_RANGE

_BAYER_ORDERS = ("RGGB", "GRBG", "GBRG", "BGGR")


class OpticsFields:
    def __init__(self, form: QFormLayout) -> None:
        self.lengths = {
            "wavelength_um": LengthEdit("wavelength", "such as 532 nm", "Of the light, in vacuum"),
            "pixel_um": LengthEdit("pixel size", "such as 1.12 µm", "The pitch of the sensor's pixels"),
            "distance_um": LengthEdit(
                "distance", "leave empty to find the focus", "From the sample to the sensor"
            ),
            "source_distance_um": LengthEdit(
                "source distance",
                "leave empty for a parallel beam",
                "From a pinhole or a fibre to the sample",
            ),
        }
        self.medium_index = number_box(
            "Of what lies between sample and sensor: air 1, water 1.33, oil 1.52", 3
        )
        self.medium_index.setRange(*MEDIUM_INDEX_RANGE)
        self.medium_index.setSingleStep(0.01)
        self.widgets: list[QWidget] = [*self.lengths.values(), self.medium_index]
        for widget, title in zip(
            self.widgets,
            ("Wavelength", "Pixel size", "Distance", "Source distance", "Medium index"),
            strict=True,
        ):
            form.addRow(title, widget)

    def show(self, optics: StatedOptics) -> None:
        for name, field in self.lengths.items():
            field.set_length_um(getattr(optics, name))
        self.medium_index.setValue(optics.medium_index or 1)

    def read(self) -> StatedOptics:
        lengths = {name: field.length_um() for name, field in self.lengths.items()}
        return StatedOptics(**lengths, medium_index=self.medium_index.value())


class ReadingDialog(FormDialog):
    """`complete` is False where files may supply what the operator leaves empty."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        introduction: str,
        accept_text: str,
        optics: StatedOptics,
        answered: Callable[[Reading], None],
        *,
        complete: bool = True,
        raw_settings: bool = True,
    ) -> None:
        super().__init__(parent, title, introduction, accept_text)
        self._answered, self._complete = answered, complete
        self.rigs = QComboBox()
        self.rigs.setToolTip("Fill in the optics of a rig profile")
        self.rigs.addItem("Choose a profile, or type below")
        self._rig_optics = [optics]
        for profile in readable_profiles().values():
            self.rigs.addItem(profile.name)
            self._rig_optics.append(profile.optics.stated)
        self.form.addRow("Taken with", self.rigs)
        self.optics = OpticsFields(self.form)
        self.optics.show(optics)
        self.rigs.activated.connect(lambda index: self.optics.show(self._rig_optics[index]))
        self.background = PathEdit(
            "background file", folder=False, placeholder="optional: a frame with no sample"
        )
        self.form.addRow("Background", self.background)
        self.bayer = QComboBox()
        self.bayer.addItems(["As the file says", *_BAYER_ORDERS])
        self.bayer.setToolTip("For a raw colour mosaic that was saved as a grey image")
        self.black_level = number_box("The count that no light gives", 0)
        self.black_level.setRange(0, 65535)
        self.black_level.setSpecialValueText("As the file says")
        raw = QFormLayout()
        raw.setContentsMargins(0, 0, 0, 0)
        raw.addRow("Bayer order", self.bayer)
        raw.addRow("Black level", self.black_level)
        section = Section("Raw sensor data", holder(raw), unfolded=False)
        self.form.addRow(section)
        section.setVisible(raw_settings)
        empty = [field for field in self.optics.lengths.values() if not field.text()]
        (empty[0] if empty and complete else self.accept_button).setFocus()

    def show_reading(self, reading: Reading) -> None:
        self.background.edit.setText(str(reading.background or ""))
        self.bayer.setCurrentText(reading.bayer or "")
        self.black_level.setValue(reading.black_level or 0)

    def reading(self) -> Reading:
        optics = self.optics.read()
        if self._complete and optics.missing:
            raise InputError(f"Type the {' and the '.join(optics.missing)}, or choose a profile.")
        optics.filled_from(StatedOptics(wavelength_um=0.5, pixel_um=1)).complete()  # checks the ranges
        if optics.medium_index == 1 and not self._complete:
            optics = structs.replace(optics, medium_index=None)
        background = self.background.path
        if background and not background.is_file():
            raise InputError(
                f"There is no file {background}: choose the background again, or leave it empty."
            )
        bayer: Any = self.bayer.currentText() if self.bayer.currentIndex() else None
        return Reading(
            optics=optics, background=background, bayer=bayer, black_level=self.black_level.value() or None
        )

    def submit(self) -> None:
        self._answered(self.reading())
