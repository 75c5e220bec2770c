"""Frames on disk: the sensor's counts, untouched, with all that is known about them."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Struct

from dcod_core.errors import InputError
from dcod_core.files.ome import write_ome
from dcod_core.frame import BayerOrder, Frame
from dcod_core.optics import Optics


class Membership(Struct, frozen=True, kw_only=True):
    """A capture's place in a sequence. Captures that differ only in `height` show one sample."""

    id: str  # the same for every capture of one run of a sequence
    kind: str  # for the operator: "heights", "time-lapse", "positions" or "tiles"
    time: int = 0
    position: int = 0
    height: int = 0


class FrameFacts(Struct, frozen=True, kw_only=True):
    """A `Frame` without its counts."""

    black_level: float = 0.0
    white_level: float | None = None
    bayer: BayerOrder | None = None
    pixel_um: float | None = None
    exposure_ms: float | None = None
    gain: float | None = None
    position_um: tuple[float, float, float] | None = None
    taken_at: datetime | None = None

    @classmethod
    def of(cls, frame: Frame) -> "FrameFacts":
        return cls(**{field: getattr(frame, field) for field in cls.__struct_fields__})


class FramesRecord(Struct, frozen=True, kw_only=True):
    optics: Optics
    pages: tuple[FrameFacts, ...]
    distances_um: tuple[float, ...] = ()  # one a page, if the pages are heights
    name: str = ""
    note: str = ""
    sequence: Membership | None = None


def write_frames(
    frames: Sequence[Frame],
    path: Path,
    optics: Optics,
    *,
    distances_um: Sequence[float] = (),
    name: str = "",
    note: str = "",
    sequence: Membership | None = None,
    overwrite: bool = False,
) -> None:
    """Write an OME-TIFF that `open_images` reads back whole. With `distances_um` the pages are heights."""
    if len({(frame.counts.shape, frame.counts.dtype) for frame in frames}) != 1:
        raise InputError("The frames of one file must all have the same size and depth.")
    record = FramesRecord(
        optics=optics,
        pages=tuple(FrameFacts.of(frame) for frame in frames),
        distances_um=tuple(distances_um),
        name=name,
        note=note,
        sequence=sequence,
    )
    metadata: dict[str, Any] = {
        "Name": "Hologram",
        "Channel": {"Name": "Hologram", "ExcitationWavelength": round(optics.wavelength_um * 1000, 6)},
    }
    write_ome(
        path,
        [frame.counts for frame in frames],
        axis="Z" if distances_um else "T",
        pixel_um=optics.pixel_um,
        kind="frames",
        record=record,
        metadata=metadata,
        overwrite=overwrite,
    )
