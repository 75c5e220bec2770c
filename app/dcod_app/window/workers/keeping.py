"""Puts a new frame on the disk, or hands it back whole with the reason."""

from typing import NamedTuple

from dcod_app.window.state.library import Store
from dcod_core.files.captures import Capture
from dcod_core.files.frames import Membership
from dcod_core.frame import Frame
from dcod_core.optics import Optics


class Taken(NamedTuple):
    frame: Frame
    optics: Optics
    name: str = ""
    sequence: Membership | None = None
    is_background: bool = False


class Unsaved(NamedTuple):
    taken: Taken
    error: Exception


def keep(store: Store, taken: Taken) -> Capture | Unsaved:
    try:
        if taken.is_background:
            return store.experiment().add_background(taken.frame, taken.optics)
        return store.experiment().add_capture(
            taken.frame, taken.optics, name=taken.name, sequence=taken.sequence
        )
    except Exception as error:  # whatever the cause, the sample may not be there for a second try
        return Unsaved(taken, error)
