"""Lights. Each is used through a GuardedLight."""

from dcod_hardware.lights.gpio import GpioLight
from dcod_hardware.lights.guard import GuardedLight, put_lights_off_on_signals
from dcod_hardware.lights.settings import LightSettings
from dcod_hardware.protocols import Light

__all__ = ["GuardedLight", "open_light", "put_lights_off_on_signals"]


def open_light(settings: LightSettings, driver: Light | None = None) -> GuardedLight:
    """The light, switched off. `driver` is given for one that comes with its camera: simulated or remote."""
    light = GuardedLight(driver or _open_driver(settings), settings.settle_s)
    try:
        light.switch(False)  # a board keeps its light on after the last program has crashed
    except BaseException:
        light.close()
        raise
    return light


def _open_driver(settings: LightSettings) -> Light:
    if settings.driver == "gpio":
        return GpioLight(settings.pin, active_high=settings.active_high)

    from dcod_hardware.lights.board_light import BoardLight

    return BoardLight(settings)
