"""Rigs for the tests of stages, lights and sequences."""

from contextlib import contextmanager

from msgspec import structs

from dcod_hardware.lengths import Length
from dcod_hardware.lights.settings import LightSettings
from dcod_hardware.profiles import simulated_profile
from dcod_hardware.stages.settings import Limits, StageSettings
from tests.hardware.motion import firmware

LIMITS = Limits(x_um=(-10_000, 10_000), y_um=(-10_000, 10_000), z_um=(0, 250))
BOARDS = {"grbl": firmware.Grbl, "sangaboard": firmware.Sangaboard, "uc2": firmware.Uc2}


def small_profile(width=96, height=64, *, known_distance=True, **parts):
    """The simulated microscope, with any of its stage and light replaced."""
    profile = simulated_profile(width=width, height=height, distance_um=Length(200))
    optics = structs.replace(profile.optics, distance_um=Length(200) if known_distance else None)
    return structs.replace(profile, optics=optics, **parts)


def stage_settings(driver, port=None, **changes):
    usual = {"speed_um_s": 2000, "settle_s": 0, "limits": LIMITS}
    if driver in ("sangaboard", "uc2"):
        usual["steps_per_um"] = (2, 2, 4)
    return StageSettings(driver=driver, port=port, **usual | changes)


@contextmanager
def board_profile(driver, folder, **behaviour):
    """The simulated camera, with the stage and, where it has one, the light of an emulated board."""
    with BOARDS[driver](folder, **behaviour) as board:
        parts = {"stage": stage_settings(driver, board.port)}
        if driver != "grbl":
            parts["light"] = LightSettings(driver=driver, port=board.port, settle_s=0)
        yield small_profile(**parts), board
