"""What an experiment knows about a capture without reading its pixels."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import msgspec
import tifffile

from dcod_core.errors import InputError
from dcod_core.files import atomic
from dcod_core.files.frames import FrameFacts, FramesRecord, Membership
from dcod_core.files.ome import decode_record, parse_ome, plain_values, stored_records
from dcod_core.files.readers.base import explaining_damage
from dcod_core.optics import Optics

# A background taken this soon after a capture was meant for it, perhaps in place of a poor one.
RETAKE_WINDOW = timedelta(minutes=5)
SETTINGS_TOLERANCE = 0.02  # cameras round the exposure and the gain that they are asked for


class Capture(msgspec.Struct, frozen=True, kw_only=True):
    number: int
    name: str = ""
    note: str = ""
    shape: tuple[int, int]
    optics: Optics
    facts: FrameFacts
    sequence: Membership | None = None

    @property
    def taken_at(self) -> datetime:
        return (self.facts.taken_at or datetime.now()).astimezone()


def store_capture(capture: Capture, entry: Path) -> None:
    atomic.write_bytes(entry, json.dumps(plain_values(capture), indent=1).encode(), overwrite=True)


def load_capture(image: Path, entry: Path, number: int) -> Capture:
    """From the index entry; if that is lost or damaged, from the image, which describes itself."""
    with suppress(OSError, ValueError):
        return msgspec.structs.replace(
            msgspec.convert(json.loads(entry.read_bytes()), Capture), number=number
        )
    with explaining_damage(image), tifffile.TiffFile(image) as tiff:
        stored = stored_records(parse_ome(tiff), image).get("frames")
        if stored is None:
            raise InputError(f"{image} is cut off, or is not a capture of dcod.")
        record = decode_record(stored, FramesRecord, image)
        capture = Capture(
            number=number,
            name=record.name,
            note=record.note,
            shape=(tiff.pages.first.imagelength, tiff.pages.first.imagewidth),
            optics=record.optics,
            facts=record.pages[0],
            sequence=record.sequence,
        )
    with suppress(atomic.StorageError):  # a read-only experiment still opens
        atomic.make_folder(entry.parent)
        atomic.write_bytes(entry, json.dumps(plain_values(capture), indent=1).encode())
    return capture


def choose_background(capture: Capture, backgrounds: Sequence[Capture]) -> Capture | None:
    """Of those with the capture's settings: the last one up to its time, or else the first one after it."""
    suitable = [background for background in backgrounds if _same_settings(capture, background)]
    in_time = [
        background for background in suitable if background.taken_at <= capture.taken_at + RETAKE_WINDOW
    ]
    return in_time[-1] if in_time else next(iter(suitable), None)


def _same_settings(one: Capture, other: Capture) -> bool:
    def settings(capture: Capture) -> list[float]:
        facts, optics = capture.facts, capture.optics
        values = (facts.exposure_ms, facts.gain, optics.pixel_um, optics.wavelength_um)
        return [value or 0 for value in values]

    return (one.shape, one.facts.bayer) == (other.shape, other.facts.bayer) and all(
        math.isclose(a, b, rel_tol=SETTINGS_TOLERANCE)
        for a, b in zip(settings(one), settings(other), strict=True)
    )
