"""Opens a profile into a camera, a stage and a light, and closes them safely."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Self

from dcod_core.errors import InputError
from dcod_core.files.stated import StatedOptics
from dcod_core.frame import Frame
from dcod_core.optics import Optics
from dcod_hardware.cameras import settings as cameras
from dcod_hardware.cameras.sensor import FrameSource
from dcod_hardware.cameras.threaded import ThreadedCamera
from dcod_hardware.lights import GuardedLight, open_light
from dcod_hardware.lights.settings import LightSettings
from dcod_hardware.profiles import Profile
from dcod_hardware.protocols import Camera, DeviceError, Exposure, Light, Stage
from dcod_hardware.simulated.bench import SimulatedLight, SimulatedStage
from dcod_hardware.simulated.camera import SimulatedSensor
from dcod_hardware.simulated.microscope import Microscope
from dcod_hardware.stages import GuardedStage, open_stage
from dcod_hardware.stages.settings import StageSettings

if TYPE_CHECKING:
    from pymmcore_plus import CMMCorePlus

    from dcod_hardware.remote.link import Link


class Rig:
    """An open microscope. A real light starts off. To reconnect, close it and open another."""

    def __init__(self, profile: Profile) -> None:
        if profile.camera is None:
            raise InputError(
                f"The rig profile {profile.name!r} only gives optics: add a [camera] table to it."
            )
        self.profile = profile
        self.simulation: Microscope | None = None
        self._link: Link | None = None
        self._core: CMMCorePlus | None = None
        # Last in, first out: the light goes off first, and one failure does not keep the rest open.
        with ExitStack() as self._parts:
            self.camera: Camera = self._open_camera(profile.camera)
            self._parts.callback(self.camera.close)
            self.optics = self._find_optics()
            self.stage = self._open_stage()
            if self.stage:
                self._parts.callback(self.stage.close)
            self.light = self._open_light()
            if self.light:
                self._parts.callback(self.light.close)
                if isinstance(self.light.driver, SimulatedLight):
                    self.light.switch(True)
            self._parts = self._parts.pop_all()

    def capture(self) -> Frame:
        """A fresh frame, with the place where it was taken. A failure puts the light off."""
        try:
            position_um = self.stage.position_um() if self.stage else None
            return replace(self.camera.capture(), position_um=position_um, pixel_um=self.optics.pixel_um)
        except DeviceError:
            if self.light:
                self.light.put_off()
            raise

    def optics_for(self, frame: Frame) -> Optics:
        """A profile's distance holds at z = 0, so a frame from another height has another."""
        if self.optics.distance_um is None or frame.position_um is None:
            return self.optics
        return self.optics.refocused(self.optics.distance_um + frame.position_um[2])

    def close(self) -> None:
        """Safe to call twice."""
        self._parts.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open_camera(self, settings: cameras.CameraSettings) -> Camera:
        if isinstance(settings, cameras.RemoteSettings):
            from dcod_hardware.remote.devices import RemoteSource
            from dcod_hardware.remote.link import Link

            self._link = Link(settings)
            self._parts.callback(self._link.close)
            return ThreadedCamera(partial(RemoteSource, self._link), self._link.describe().exposure)
        return ThreadedCamera(self._sensor_opener(settings), Exposure(settings.exposure_ms, settings.gain))

    def _sensor_opener(self, settings: cameras.SensorSettings) -> Callable[[], FrameSource]:
        match settings:
            case cameras.SimulatedSettings():
                optics = self.profile.optics.stated.complete().refocused(settings.distance_um)
                self.simulation = Microscope(optics, (settings.height, settings.width), settings.seed)
                return partial(SimulatedSensor, settings, self.simulation)
            case cameras.PiCameraSettings():
                from dcod_hardware.cameras.pi import PiSensor

                return partial(PiSensor, settings)
            case cameras.UsbSettings():
                from dcod_hardware.cameras.usb import UsbSensor

                return partial(UsbSensor, settings)
            case cameras.MicroManagerSettings():
                from dcod_hardware.micromanager import MicroManagerSensor

                return partial(MicroManagerSensor, settings, self._micromanager())
        from dcod_hardware.cameras.folder import FolderSensor

        assert isinstance(settings, cameras.FolderSettings)
        return partial(FolderSensor, settings)

    def _micromanager(self) -> "CMMCorePlus":
        """A device can be opened only once, so the camera and the stage share one core."""
        from dcod_hardware.micromanager import loaded_core

        assert self.profile.micromanager_configuration
        self._core = self._core or self._parts.enter_context(
            loaded_core(self.profile.micromanager_configuration)
        )
        return self._core

    def _find_optics(self) -> Optics:
        stated, camera = self.profile.optics.stated, self.camera.info
        if self._link:
            stated = stated.filled_from(StatedOptics.of(self._link.describe().optics))
        optics = stated.filled_from(StatedOptics(pixel_um=camera.pixel_um)).complete()
        if camera.pixel_um and not math.isclose(camera.pixel_um, optics.pixel_um, rel_tol=0.01):
            raise InputError(
                f"The profile's pixels are {optics.pixel_um:g} µm, but those of the {camera.name} are "
                f"{camera.pixel_um:g} µm: choose this camera's profile, or correct yours."
            )
        return optics

    def _open_stage(self) -> GuardedStage | None:
        settings = self.profile.stage
        driver: Stage | None = None
        if settings is None:
            limits = self._link and self._link.describe().limits
            if not (self._link and limits):
                return None
            from dcod_hardware.remote.devices import RemoteStage

            settings, driver = (
                StageSettings(driver="remote", settle_s=0, limits=limits),
                RemoteStage(self._link),
            )
        elif settings.driver == "simulated" and self.simulation:
            driver = SimulatedStage(self.simulation, settings.speed_um_s)
        elif settings.driver == "micromanager":
            from dcod_hardware.micromanager import MicroManagerStage

            driver = MicroManagerStage(self._micromanager())
        return open_stage(settings, driver)

    def _open_light(self) -> GuardedLight | None:
        settings = self.profile.light
        driver: Light | None = None
        if settings is None:
            if not (self._link and self._link.describe().has_light):
                return None
            from dcod_hardware.remote.devices import RemoteLight

            settings, driver = LightSettings(driver="remote", settle_s=0), RemoteLight(self._link)
        elif settings.driver == "simulated" and self.simulation:
            driver = SimulatedLight(self.simulation)
        return open_light(settings, driver)


def open_rig(profile: Profile) -> Rig:
    return Rig(profile)
