"""Sets up a rig profile. It is also the first-run dialog."""

from collections.abc import Callable

from msgspec import structs
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from dcod_app.window.dialogs.base import FormDialog, PathEdit
from dcod_app.window.dialogs.optics import OpticsFields
from dcod_app.window.state.profiles import readable_profiles
from dcod_core.errors import InputError
from dcod_core.files.atomic import ExistsError
from dcod_core.files.stated import StatedOptics
from dcod_hardware.cameras.settings import DEFAULT_PORT, FolderSettings, UsbSettings
from dcod_hardware.profiles import SIMULATED, OpticsSettings, Profile, remote_profile, save_profile

REMOTE = "A microscope on the network (dcod serve)"
USB = "A USB camera"
FOLDER = "A camera with its own software (watched folder)"


class RigDialog(FormDialog):
    def __init__(self, parent: QWidget, chosen: Callable[[str], None], *, kind: str | None = None) -> None:
        introduction = (
            "Which microscope will you use? The simulated one needs no hardware and shows a slide of cells. "
            "You can change this at any time with the button at the top left."
        )
        super().__init__(parent, "Set up a rig", introduction, "Use this microscope")
        self._chosen = chosen
        self._profiles = readable_profiles()
        self.kind = QComboBox()
        self.kind.setMaxVisibleItems(20)
        for key, profile in self._profiles.items():
            self.kind.addItem(profile.name, key)
        for other in (REMOTE, USB, FOLDER):
            self.kind.addItem(other)
        self.name, self.address, self.token = QLineEdit(), QLineEdit(), QLineEdit()
        self.name.setToolTip("The name under which this rig is listed")
        self.address.setPlaceholderText(
            f"raspberrypi.local, or with a port: raspberrypi.local:{DEFAULT_PORT}"
        )
        self.token.setPlaceholderText("as printed by dcod serve")
        self.token.setEchoMode(QLineEdit.EchoMode.PasswordEchoOnEdit)
        self.folder = PathEdit("folder in which the camera saves", folder=True)
        for title, field in (
            ("Microscope", self.kind),
            ("Host name", self.address),
            ("Token", self.token),
            ("Folder", self.folder),
        ):
            self.form.addRow(title, field)
        self.optics = OpticsFields(self.form)
        self.form.addRow("Save as", self.name)
        self.replace = QCheckBox("Replace the profile of that name")
        self.form.addRow("", self.replace)
        self.kind.setCurrentText(kind or "")
        self.kind.currentIndexChanged.connect(self._show_kind)
        self._show_kind()
        (self.address if kind == REMOTE else self.kind).setFocus()

    def submit(self) -> None:
        key = self.kind.currentData()
        if key == SIMULATED:
            self._chosen(key)
            return
        profile = self._described()
        name = self.name.text().strip() or profile.name
        if not name:
            raise InputError("Give the rig a name.")
        try:
            path = save_profile(structs.replace(profile, name=name), overwrite=self.replace.isChecked())
        except ExistsError as error:
            self.form.setRowVisible(self.replace, True)
            raise InputError(
                f"There is already a rig called {name}: choose another name, or replace it."
            ) from error
        self._chosen(path.stem)

    def _described(self) -> Profile:
        kind, key = self.kind.currentText(), self.kind.currentData()
        if key is None and kind == REMOTE:
            if not (self.address.text().strip() and self.token.text().strip()):
                raise InputError("Type the host name and the token that dcod serve prints.")
            return remote_profile(self.address.text(), self.token.text())
        stated = self.optics.read()
        template = self._profiles.get(key)
        allowed = template.optics.stated.missing if template else []
        if missing := [name for name in stated.missing if name not in allowed]:
            raise InputError(f"Type the {' and the '.join(missing)}.")
        optics = OpticsSettings.of(stated)
        if template:
            return structs.replace(template, optics=optics)
        if kind == USB:
            return Profile(optics=optics, camera=UsbSettings())
        if self.folder.path is None or not self.folder.path.is_dir():
            raise InputError("Choose the folder in which the camera's own software saves its pictures.")
        return Profile(optics=optics, camera=FolderSettings(path=str(self.folder.path)))

    def _show_kind(self) -> None:
        key, kind = self.kind.currentData(), self.kind.currentText()
        is_remote = key is None and kind == REMOTE
        self.optics.show(self._profiles[key].optics.stated if key else StatedOptics())
        self.name.setText("" if is_remote else "My microscope")
        self.name.setPlaceholderText("the host name" if is_remote else "")
        for field in self.optics.widgets:
            self.form.setRowVisible(field, key != SIMULATED and not is_remote)
        for field, shown in (
            (self.name, key != SIMULATED),
            (self.address, is_remote),
            (self.token, is_remote),
            (self.folder, key is None and kind == FOLDER),
            (self.replace, False),
        ):
            self.form.setRowVisible(field, shown)
        self.problem.hide()
        self.fit()
