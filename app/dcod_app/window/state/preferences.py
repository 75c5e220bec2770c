"""What comes back on the next start."""

import logging
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from platformdirs import user_config_path

from dcod_core.files import atomic
from dcod_core.files.stated import StatedOptics
from dcod_core.measure.objects import REFRACTION_INCREMENT_UM3_PG
from dcod_core.recipe import Recipe
from dcod_hardware.protocols import Exposure

Format = Literal["tiff", "figures", "objects", "profile", "loss"]


class Preferences(Struct, kw_only=True):
    dark: bool | None = None  # None follows the system
    layout: dict[str, bytes] = {}
    rig: str | None = None  # None until the operator has been asked
    exposures: dict[str, Exposure] = {}  # by rig, so that a background still suits the camera
    experiment: str | None = None
    recipe: Recipe = Recipe()
    focus_range_um: tuple[float, float] | None = None
    refraction_increment_um3_pg: float = REFRACTION_INCREMENT_UM3_PG
    typed_optics: StatedOptics = StatedOptics()
    open_folder: str = ""
    export_formats: tuple[Format, ...] = ("tiff", "figures", "objects", "profile", "loss")


def preferences_path() -> Path:
    return user_config_path("dcod", appauthor=False) / "window.json"


def load_preferences() -> Preferences:
    try:
        return msgspec.json.decode(preferences_path().read_bytes(), type=Preferences)
    except FileNotFoundError:
        return Preferences()
    except (OSError, ValueError, msgspec.DecodeError) as error:
        logging.getLogger(__name__).warning("%s was ignored: %s", preferences_path(), error)
        return Preferences()


def save_preferences(preferences: Preferences) -> None:
    """No work is lost if this fails, so a failure goes only to the log."""
    try:
        atomic.make_folder(preferences_path().parent)
        atomic.write_bytes(preferences_path(), msgspec.json.encode(preferences), overwrite=True)
    except (atomic.StorageError, UnicodeError) as error:
        logging.getLogger(__name__).warning("The settings were not saved: %s", error)
