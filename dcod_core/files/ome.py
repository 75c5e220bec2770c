"""The OME-TIFF files that dcod writes. Each carries a record: JSON that describes it, in an annotation."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar
from xml.etree import ElementTree

import msgspec
import numpy as np
import tifffile
from numpy.typing import NDArray

from dcod_core.errors import InputError
from dcod_core.files import atomic
from dcod_core.files.readers.base import cut_off

FORMAT = 1  # of records and of the experiment folder; raise it when this release could misread the new one

Kind = Literal["frames", "result"]
Record = TypeVar("Record")

_SOFTWARE = "dcod"
_UM_PER_CM = 1e4
_CLASSIC_TIFF_BYTES = 2**32 - 2**27
_MARKUP_AS_JSON = {ord(sign): f"\\u{ord(sign):04x}" for sign in "<>&"}


class NewerFormatError(InputError):
    """Written by a later release, in a format that this one might misread."""


def check_format(found: object, path: Path) -> None:
    if not isinstance(found, int) or found < 1:
        raise InputError(f"{path} is damaged: it does not say which format it has.")
    if found > FORMAT:
        raise NewerFormatError(
            f"{path} has format {found} and this release reads up to format {FORMAT}: update dcod to open it."
        )


def digest(*planes: NDArray[Any]) -> str:
    """The SHA-256 of the values, whichever container holds them."""
    sha256 = hashlib.sha256()
    for plane in planes:
        sha256.update(f"{plane.dtype.name}{plane.shape}".encode())
        sha256.update(np.ascontiguousarray(plane, plane.dtype.newbyteorder("<")).data)
    return sha256.hexdigest()


def plain_values(record: msgspec.Struct) -> Any:
    """The record in JSON's types. Drivers and methods hand over numpy's numbers as often as Python's."""
    return msgspec.to_builtins(record, enc_hook=lambda number: number.tolist())


def write_ome(
    path: Path,
    planes: Sequence[NDArray[Any]],
    *,
    axis: Literal["C", "T", "Z"],
    pixel_um: float,
    kind: Kind,
    record: msgspec.Struct,
    metadata: Mapping[str, Any],
    overwrite: bool,
) -> None:
    """`planes` lie along `axis`, and `metadata` holds further OME fields as tifffile names them."""
    first = planes[0]
    is_rgb = first.ndim == 3
    # This JSON is pure ASCII, so no name, note or path can hold a character that XML forbids.
    text = json.dumps({"format": FORMAT, kind: plain_values(record)}, separators=(",", ":"))
    text = text.translate(_MARKUP_AS_JSON)  # not every tifffile escapes it
    with atomic.writing(path, overwrite=overwrite) as file:
        tifffile.imwrite(
            file,
            iter(planes),
            shape=(len(planes), *first.shape),
            dtype=first.dtype,
            ome=True,
            software=_SOFTWARE,
            bigtiff=len(planes) * first.nbytes > _CLASSIC_TIFF_BYTES,
            photometric="rgb" if is_rgb else "minisblack",
            # Readers that know nothing of OME take the scale from here.
            resolution=(_UM_PER_CM / pixel_um,) * 2,
            resolutionunit="CENTIMETER",
            metadata={
                "axes": axis + ("YXS" if is_rgb else "YX"),
                "Creator": _SOFTWARE,
                "PhysicalSizeX": pixel_um,
                "PhysicalSizeY": pixel_um,
                "CommentAnnotation": {"Namespace": "dcod", "Value": text},
                **metadata,
            },
        )


def parse_ome(tiff: tifffile.TiffFile, path: Path) -> ElementTree.Element | None:
    if tiff.ome_metadata:
        return ElementTree.fromstring(tiff.ome_metadata)
    # The description comes last in the file, so it is the first thing that a cut-off copy loses.
    if tiff.pages.first.software == _SOFTWARE and not tiff.pages.first.description:
        raise cut_off(path)
    return None


def stored_records(ome: ElementTree.Element | None, path: Path) -> dict[str, Any]:
    """The file's record under its kind, or nothing for a file from another program."""
    text = None if ome is None else ome.findtext(".//{*}CommentAnnotation[@Namespace='dcod']/{*}Value")
    if not text:
        return {}
    stored: dict[str, Any] = json.loads(text)
    check_format(stored.pop("format", None), path)
    return stored


def decode_record(stored: object, kind: type[Record], path: Path) -> Record:
    try:
        return msgspec.convert(stored, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"The description in {path} is damaged, or from a later dcod: {error}.") from error
