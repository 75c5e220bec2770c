"""Frames on disk: the sensor's counts, untouched, with all that is known about them."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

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


class Label(Struct, frozen=True, kw_only=True):
    """What a frame was to its experiment when it was taken."""

    name: str = ""
    note: str = ""
    sequence: Membership | None = None
    only_for: tuple[int, ...] = ()  # the captures that a background belongs to; if none, all that it suits


class FramesRecord(Struct, frozen=True, kw_only=True):
    optics: Optics
    pages: tuple[FrameFacts, ...]
    distances_um: tuple[float, ...] = ()  # one a page, if the pages are heights
    label: Label = Label()

    @classmethod
    def of(cls, frames: Sequence[Frame], optics: Optics) -> "FramesRecord":
        fields = FrameFacts.__struct_fields__
        pages = tuple(FrameFacts(**{field: getattr(frame, field) for field in fields}) for frame in frames)
        return cls(optics=optics, pages=pages)


def write_frames(
    frames: Sequence[Frame],
    path: Path,
    optics: Optics,
    *,
    distances_um: Sequence[float] = (),
    label: Label | None = None,
    overwrite: bool = False,
) -> FramesRecord:
    """Write an OME-TIFF that `open_images` reads back whole. With `distances_um` the pages are heights."""
    if len({(frame.counts.shape, frame.counts.dtype) for frame in frames}) != 1:
        raise InputError("The frames of one file must all have the same size and depth.")
    record = FramesRecord.of(frames, optics)
    record = structs.replace(record, distances_um=tuple(distances_um), label=label or Label())
    metadata: dict[str, Any] = {
        "Name": "Hologram",
        "Channel": {"Name": "Hologram", "ExcitationWavelength": round(optics.wavelength_um * 1000, 6)},
    }
    write_ome(
        path,
        [_in_ome_type(frame.counts) for frame in frames],
        axis="Z" if distances_um else "T",
        pixel_um=optics.pixel_um,
        kind="frames",
        record=record,
        metadata=metadata,
        overwrite=overwrite,
    )
    return record


def _in_ome_type(counts: NDArray[Any]) -> NDArray[Any]:
    """OME has no 64-bit integers and no 16-bit floats."""
    wider = {"int64": np.float64, "uint64": np.float64, "float16": np.float32}.get(counts.dtype.name)
    return np.ascontiguousarray(counts, wider)
