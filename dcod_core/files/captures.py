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
from dcod_core.files.frames import FrameFacts, FramesRecord, Label
from dcod_core.files.ome import decode_record, parse_ome, plain_values, stored_records
from dcod_core.files.readers.base import explaining_damage
from dcod_core.optics import Optics
from dcod_core.prepare import SETTINGS_TOLERANCE

# A background taken this soon after a capture was meant for it, perhaps in place of a poor one.
RETAKE_WINDOW = timedelta(minutes=5)


class Capture(Label, frozen=True, kw_only=True):
    number: int
    shape: tuple[int, int]
    optics: Optics  # with the operator's corrections
    optics_as_taken: Optics
    facts: FrameFacts

    @classmethod
    def of(cls, number: int, shape: tuple[int, ...], record: FramesRecord) -> "Capture":
        return cls(
            number=number,
            shape=(shape[0], shape[1]),
            optics=record.optics,
            optics_as_taken=record.optics,
            facts=record.pages[0],
            **msgspec.structs.asdict(record.label),
        )

    @property
    def taken_at(self) -> datetime:
        return (self.facts.taken_at or datetime.now()).astimezone()


def store_capture(capture: Capture, entry: Path, *, is_edited: bool = False) -> None:
    """Until the operator edits it, an entry only repeats what the image says."""
    with atomic.writing(entry, overwrite=is_edited, is_cache=not is_edited) as file:
        file.write(json.dumps(plain_values(capture)).encode())


def load_capture(image: Path, entry: Path, number: int) -> Capture:
    """From the index entry; if that is lost or damaged, from the image, which describes itself."""
    with suppress(OSError, ValueError, RecursionError):
        capture = msgspec.convert(json.loads(entry.read_bytes()), Capture)
        if capture.number == number:
            return capture
    with explaining_damage(image), tifffile.TiffFile(image) as tiff:
        stored = stored_records(parse_ome(tiff, image), image).get("frames")
        if stored is None:
            raise InputError(f"{image} is not a capture of dcod.")
        capture = Capture.of(number, tiff.pages.first.shape, decode_record(stored, FramesRecord, image))
    # A read-only experiment still opens, and a damaged entry stays in case it holds a note.
    with suppress(atomic.StorageError):
        if not entry.parent.is_dir():
            atomic.make_folder(entry.parent)
        store_capture(capture, entry)
    return capture


def choose_background(capture: Capture, backgrounds: Sequence[Capture]) -> Capture | None:
    """Its own; or, of those with its settings, the last one up to its time, or else the first one after."""
    if own := [background for background in backgrounds if capture.number in background.only_for]:
        return own[-1]
    suitable = [other for other in backgrounds if not other.only_for and _same_settings(capture, other)]
    in_time = [other for other in suitable if other.taken_at <= capture.taken_at + RETAKE_WINDOW]
    return in_time[-1] if in_time else next(iter(suitable), None)


def _same_settings(one: Capture, other: Capture) -> bool:
    def settings(capture: Capture) -> list[float]:
        facts, optics = capture.facts, capture.optics_as_taken
        return [facts.exposure_ms or 0, facts.gain or 0, optics.pixel_um, optics.wavelength_um]

    return (one.shape, one.facts.bayer) == (other.shape, other.facts.bayer) and all(
        math.isclose(a, b, rel_tol=SETTINGS_TOLERANCE)
        for a, b in zip(settings(one), settings(other), strict=True)
    )
