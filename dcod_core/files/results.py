"""The result file: amplitude and phase as a float32 OME-TIFF, with all that is needed to make it again."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Annotated

import numpy as np
import tifffile
from msgspec import Meta, Struct, structs

from dcod_core.errors import InputError
from dcod_core.files import atomic
from dcod_core.files.ome import decode_record, digest, parse_ome, stored_records, write_ome
from dcod_core.files.readers.base import check_size, explaining_damage
from dcod_core.files.readers.tiff import check_whole
from dcod_core.frame import Origin, Region
from dcod_core.hologram import Hologram, Provenance
from dcod_core.optics import Optics
from dcod_core.recipe import Recipe
from dcod_core.reconstruction import Reconstruction

RESULT_SUFFIX = ".ome.tif"
CHANNEL_NAMES = ("Amplitude", "Phase (rad)")


class ResultRecord(Struct, frozen=True, kw_only=True):
    """A `Reconstruction` without its pixels. In the file, paths are relative to the file's own folder."""

    version: str  # of dcod
    written_in: str | None = None  # the folder, so that a result that has moved alone still finds its inputs
    optics: Optics
    recipe: Recipe
    inputs: tuple[Provenance, ...]
    distances_um: tuple[float, ...]
    started_from: Origin | None
    stitched_from: tuple[Origin, ...]
    threads: Annotated[int, Meta(ge=1, le=4096)] | None = None
    stopped_early: bool
    first: Region | None
    warnings: tuple[str, ...]
    misfits: tuple[float, ...]


_SHARED_FIELDS = [
    field for field in ResultRecord.__struct_fields__ if field in Reconstruction.__annotations__
]


def write_result(
    result: Reconstruction, path: str | PathLike[str], *, overwrite: bool = False, moves_alone: bool = True
) -> Reconstruction:
    """Returns the result with its `origin` set. A result in an experiment never `moves_alone`."""
    path = Path(path)
    folder = path.parent.resolve()
    record = ResultRecord(
        version=release(),
        written_in=str(folder) if moves_alone else None,
        **{field: getattr(result, field) for field in _SHARED_FIELDS},
    )
    check_result_destination(path, [origin.path for origin in origins(record)], overwrite=overwrite)
    planes = [np.ascontiguousarray(plane, np.float32) for plane in (result.amplitude, result.phase_rad)]
    write_ome(
        path,
        planes,
        axis="C",
        pixel_um=result.pixel_um,
        kind="result",
        record=_with_paths(record, lambda absolute: _relative(absolute, folder)),
        metadata={"Name": "Reconstruction", "Channel": {"Name": list(CHANNEL_NAMES)}},
        overwrite=overwrite,
    )
    return replace(result, origin=Origin(path=str(folder / path.name), sha256=digest(*planes)))


def read_result(path: str | PathLike[str]) -> Reconstruction:
    path = Path(path)
    record = read_record(path)
    with explaining_damage(path), tifffile.TiffFile(path) as tiff:
        rows, columns = tiff.pages.first.shape
        check_size(path, (rows, columns))
        for channel in range(len(CHANNEL_NAMES)):
            check_whole(tiff.pages[channel], path)
        amplitude, phase_rad = tiff.asarray(key=range(len(CHANNEL_NAMES))).astype(np.float32, copy=False)
    return Reconstruction(
        amplitude=amplitude,
        phase_rad=phase_rad,
        origin=Origin(path=str(path.resolve()), sha256=digest(amplitude, phase_rad)),
        **{field: getattr(record, field) for field in _SHARED_FIELDS},
    )


def read_record(path: Path) -> ResultRecord:
    """How a result was made, with absolute paths. No pixels are read."""
    stored = _stored(path).get("result")
    if stored is None:
        raise InputError(f"{path} is not a result of dcod: reconstruct the hologram first.")
    record = decode_record(stored, ResultRecord, path)
    folders = [path.resolve().parent, *([Path(record.written_in)] if record.written_in else [])]

    def located(relative: str) -> str:
        places = [os.path.normpath(folder / relative) for folder in folders]
        return next((place for place in places if os.path.lexists(place)), places[0])

    return _with_paths(record, located)


def is_result(path: Path) -> bool:
    return path.is_file() and "result" in _stored(path)


def is_made_from(path: Path, holograms: Sequence[Hologram], recipe: Recipe) -> bool:
    """Whether the file is a finished result of these very pixels and settings, wherever the inputs lay."""
    record = read_record(path)
    wanted = structs.replace(record, inputs=tuple(hologram.provenance for hologram in holograms))
    stated_um = [hologram.optics.distance_um for hologram in holograms]
    return (
        not record.stopped_early
        and record.recipe == recipe
        and record.optics.refocused(None) == holograms[0].optics.refocused(None)
        and _with_paths(record, lambda _: "").inputs == _with_paths(wanted, lambda _: "").inputs
        and all(stated in (None, used) for stated, used in zip(stated_um, record.distances_um, strict=False))
    )


def release() -> str:
    from importlib.metadata import version

    return version("dcod")


def origins(made: ResultRecord | Reconstruction) -> list[Origin]:
    """Every stored image that went into a result."""
    frames = [origin for source in made.inputs for origin in (source.capture, source.background)]
    return [origin for origin in (*frames, made.started_from, *made.stitched_from) if origin]


def check_destination(path: Path, inputs: Iterable[str | Path], *, overwrite: bool = False) -> None:
    """Before the long work: refuse an output that cannot be written, or that is one of the inputs."""
    for source in inputs:
        with suppress(OSError):
            if path.samefile(source):
                raise InputError(f"{path} is an input, which is never replaced: write to another file.")
    atomic.check_writable(path, overwrite=overwrite)


def check_result_destination(path: Path, inputs: Iterable[str | Path], *, overwrite: bool = False) -> None:
    if path.suffix.lower() not in (".tif", ".tiff"):
        raise InputError(f"A result is an OME-TIFF, so its name must end in {RESULT_SUFFIX}, unlike {path}.")
    check_destination(path, inputs, overwrite=overwrite)
    if _is_capture(path):
        raise InputError(f"{path} is a capture, which is never replaced: write to another file.")


def checkpoint_path(result_path: Path) -> Path:
    """Where a long method keeps its state until the result is written."""
    return result_path.with_name(f"{result_path.name}.checkpoint")


def _is_capture(path: Path) -> bool:
    with suppress(InputError, OSError):
        return path.is_file() and "frames" in _stored(path)
    return False


def _stored(path: Path) -> dict[str, object]:
    with explaining_damage(path), path.open("rb") as file:
        if file.peek(2)[:2] not in (b"II", b"MM"):
            return {}
        with tifffile.TiffFile(file) as tiff:
            return stored_records(parse_ome(tiff, path), path)


def _relative(absolute: str, folder: Path) -> str:
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        absolute = os.path.relpath(absolute, folder)
    return Path(absolute).as_posix()


def _with_paths(record: ResultRecord, change: Callable[[str], str]) -> ResultRecord:
    def changed(origin: Origin | None) -> Origin | None:
        return origin and structs.replace(origin, path=change(origin.path))

    inputs = tuple(
        structs.replace(source, capture=changed(source.capture), background=changed(source.background))
        for source in record.inputs
    )
    tiles = tuple(map(changed, record.stitched_from))
    return structs.replace(
        record, inputs=inputs, started_from=changed(record.started_from), stitched_from=tiles
    )
