"""Chooses a rig, connects to it, and closes it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog

from dcod_app.window.controls.desk import Desk
from dcod_app.window.dialogs.rig import REMOTE, RigDialog
from dcod_app.window.state.profiles import readable_profiles
from dcod_app.window.workers.lane import Task
from dcod_core.errors import DcodError
from dcod_core.files.atomic import make_folder
from dcod_hardware.cameras.settings import RemoteSettings
from dcod_hardware.profiles import SIMULATED, Profile, load_profile, own_folder
from dcod_hardware.protocols import DeviceError
from dcod_hardware.rig import Rig, open_rig

_RETRY_MS = 3000
_LONGEST_NAME = 28


class Microscope(QObject):
    changed = Signal()  # the rig came or went

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk, self._menus = desk, desk.ui.menus
        self.rig: Rig | None = None
        self.profile: Profile | None = None
        self.name = SIMULATED  # what `load_profile` takes
        self._held: Rig | None = None  # the camera lane's own: open, though perhaps not announced yet
        self._retry = desk.timer(_RETRY_MS, self._open)
        do = desk.do
        do.set_up_rig.triggered.connect(lambda: RigDialog(desk.window, self.choose).open())
        do.connect_remote.triggered.connect(lambda: RigDialog(desk.window, self.choose, kind=REMOTE).open())
        do.open_profile.triggered.connect(self._open_profile)
        do.show_profiles.triggered.connect(self._show_profiles)
        do.reconnect.triggered.connect(self.reconnect)
        self._show_name("")
        self._menus.rigs.aboutToShow.connect(self._fill_menu)
        desk.ui.bench.failed.connect(lambda text: self.complain(DeviceError(text)))

    def choose(self, name: str) -> None:
        self._desk.preferences.rig = name
        self.connect_to(name)

    def reconnect(self) -> None:
        self.connect_to(self.name)

    def connect_to(self, name: str) -> None:
        self._let_go()
        self.name, self.profile = name, None
        self._desk.ui.notices.clear("rig")
        self.changed.emit()
        try:
            self.profile = load_profile(name)
        except DcodError as error:
            self._desk.lanes.camera.submit(lambda _: self.close())
            self._failed(error)
        else:
            self._show_name("connecting…")
            self._open()

    def complain(self, error: Exception) -> None:
        self._desk.complaint(
            "rig", {"Reconnect": self.reconnect} if isinstance(error, DeviceError) else None
        )(error)

    def shut_down(self) -> None:
        """Ends a capture that is still waiting. `close` follows, for a rig that was just being opened."""
        rig = self.rig
        self._let_go()
        self._desk.ui.bench.shut_down()
        if rig:
            rig.close()

    def close(self) -> None:
        rig, self._held = self._held, None
        if rig:
            rig.close()

    def _let_go(self) -> None:
        self._retry.stop()
        self._desk.lanes.camera.forget("connect")
        if self.rig:
            self._desk.preferences.exposures[self.name] = self.rig.camera.exposure
        self.rig = None
        self._desk.ui.bench.set_rig(None)

    def _open(self) -> None:
        profile, exposure = self.profile, self._desk.preferences.exposures.get(self.name)
        assert profile

        def work(task: Task) -> Rig | None:
            self.close()
            if profile.camera is None or task.stopped.is_set():
                return None
            self._held = rig = open_rig(profile)
            if exposure:
                rig.camera.set_exposure(exposure)
            return rig

        self._desk.lanes.camera.submit(work, self._opened, self._failed, topic="connect")

    def _opened(self, rig: Rig | None) -> None:
        self.rig = rig
        self._desk.ui.notices.clear("rig")
        self._desk.ui.bench.set_rig(rig)
        self._show_name("" if rig else "optics only")
        self.changed.emit()

    def _failed(self, error: Exception) -> None:
        self._show_name("not connected")
        if not isinstance(error, DcodError):
            raise error
        is_remote = self.profile is not None and isinstance(self.profile.camera, RemoteSettings)
        remedies: dict[str, Callable[[], None]] = {
            "Try again": self.reconnect,
            "Use the simulated microscope": partial(self.choose, SIMULATED),
        }
        if is_remote and isinstance(error, DeviceError):
            self._retry.start()
            del remedies["Try again"]
        self._desk.ui.notices.post("rig", f"{error}{' Trying again…' * self._retry.isActive()}", remedies)

    def _show_name(self, state: str) -> None:
        name = self.profile.name if self.profile else "Rig"
        name = name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
        self._menus.rig_button.setText(_menu_text(f"{name} ({state})" if state else name))

    def _fill_menu(self) -> None:
        menu, do = self._menus.rigs, self._desk.do
        menu.clear()
        for name, profile in readable_profiles().items():
            action = menu.addAction(_menu_text(profile.name))
            action.setToolTip("Use this rig profile")
            action.setCheckable(True)
            action.setChecked(name == self.name)
            action.triggered.connect(lambda _=False, name=name: self.choose(name))
        menu.addSeparator()
        menu.addActions([do.set_up_rig, do.connect_remote, do.open_profile, do.show_profiles, do.reconnect])

    def _open_profile(self) -> None:
        path, _ = QFileDialog.getOpenFileName(
            self._desk.window, "Open a rig profile", str(own_folder()), "Profiles (*.toml)"
        )
        if path:
            self.choose(path)

    def _show_profiles(self) -> None:
        make_folder(own_folder())
        self._desk.show_folder(own_folder())


def _menu_text(text: str) -> str:
    """In a menu or on a button, a lone & would underline the next letter."""
    return " ".join(text.replace("&", "&&").split())
