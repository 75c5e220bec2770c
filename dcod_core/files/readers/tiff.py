"""TIFF in all its dialects: plain, BigTIFF, OME and ImageJ."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import tifffile
from msgspec import structs
from numpy.typing import NDArray

from dcod_core.errors import InputError
from dcod_core.files.frames import FramesRecord
from dcod_core.files.ome import decode_record, parse_ome, stored_records
from dcod_core.files.readers import dng
from dcod_core.files.readers.base import Pages, cut_off
from dcod_core.files.stated import StatedOptics
from dcod_core.frame import Frame
from dcod_core.lengths import parse_length_um
from dcod_core.optics import PIXEL_RANGE_UM, WAVELENGTH_RANGE_UM

# Damage is reported by the checks here, in one message.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

# Programs write these where they know no scale, and converters carry them over in other units.
_PRINT_DOTS_UM = [25_400 / dpi for dpi in (150, 180, 200, 240, 300, 350, 400, 600, 1200)]


def read(path: Path, resources: ExitStack) -> Pages:
    tiff = resources.enter_context(tifffile.TiffFile(path, is_mmstack=False, _multifile=False))
    if tiff.is_dng:
        for series in tiff.series:
            check_whole(series.keyframe, path)
        return dng.read(path, resources)
    ome = parse_ome(tiff, path)
    records = stored_records(ome, path)
    if "result" in records:
        raise InputError(
            f"{path} is a finished result, not a hologram: choose the capture that it came from."
        )
    key, count, counts = _find_pages(tiff, path)
    shape = (key.imagelength, key.imagewidth)

    if "frames" in records:
        record = decode_record(records["frames"], FramesRecord, path)
        return Pages(
            shape=shape,
            count=count,
            frame=lambda page: Frame(counts=counts(page), **structs.asdict(record.pages[page])),
            optics=StatedOptics.of(record.optics),
            are_heights=bool(record.distances_um),
            distances_um=record.distances_um if len(record.distances_um) == count else (),
        )
    optics = _ome_optics(ome) if ome is not None else StatedOptics(pixel_um=_tagged_pixel_um(tiff, key))
    return Pages(
        shape=shape,
        count=count,
        frame=lambda page: Frame(counts=counts(page), pixel_um=optics.pixel_um),
        optics=optics,
        # ImageJ calls the pages of any plain stack slices, so only OME's Z means heights.
        are_heights=count > 1
        and ome is not None
        and ome.find(f".//{{*}}Pixels[@SizeZ='{count}']") is not None,
    )


def _find_pages(
    tiff: tifffile.TiffFile, path: Path
) -> tuple[tifffile.TiffPage, int, Callable[[int], NDArray[Any]]]:
    """The first full-sized page, how many there are, and what reads one.

    The pages are counted in the file itself: a page split from a stack often keeps the stack's description.
    """

    def stored(number: int) -> tifffile.TiffPage:
        return tiff.pages[number].aspage()

    numbers: Sequence[int] = range(len(tiff.pages))
    if len({stored(number).shape for number in (*numbers[:2], numbers[-1])}) > 1:  # there are thumbnails
        shapes = [stored(number).shape for number in numbers]
        largest = max(shapes, key=math.prod)
        numbers = [number for number in numbers if shapes[number] == largest]
    key, is_cut = stored(numbers[0]), _breaks_off(tiff)

    # In a stack over 4 GB, ImageJ describes only the first page, and the others follow it.
    if len(tiff.pages) == 1 and key.is_final and key.dataoffsets[0] + 2 * key.nbytes <= tiff.filehandle.size:
        claimed = tiff.series[0].size // key.size if tiff.series[0].is_truncated else 1
        claimed = int((tiff.imagej_metadata or {}).get("images", claimed))
        if claimed > 1:
            return key, claimed, lambda page: _as_counts(_read_in_a_row(key, page, path), key)
    if is_cut and len(numbers) == 1:
        raise cut_off(path)

    def counts(page: int) -> NDArray[Any]:
        if page == len(numbers):
            raise cut_off(path)
        chosen = stored(numbers[page])
        if chosen.shape != key.shape:
            raise InputError(f"Page {page + 1:,} of {path} is not of the same size as the others.")
        check_whole(chosen, path)
        return _as_counts(chosen.asarray(maxworkers=1), chosen)

    # The whole pages of a cut-off stack can be rescued, and the one after them reports the loss.
    return key, len(numbers) + is_cut, counts


def _breaks_off(tiff: tifffile.TiffFile) -> bool:
    """Whether the last page that could be found points to another."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    return tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize)


def _read_in_a_row(key: tifffile.TiffPage, page: int, path: Path) -> NDArray[Any]:
    file, offset = key.parent.filehandle, key.dataoffsets[0] + page * key.nbytes
    if offset + key.nbytes > file.size:
        raise cut_off(path)
    file.seek(offset)
    return file.read_array(np.dtype(key.dtype).newbyteorder(key.parent.byteorder), key.size).reshape(
        key.shape
    )


def _as_counts(plane: NDArray[Any], key: tifffile.TiffPage) -> NDArray[Any]:
    tiff = key.parent
    if key.imagedepth > 1:
        raise InputError(f"{tiff.filehandle.path} keeps a volume in one page: save it as a stack of pages.")
    if key.axes == "SYX":
        plane = np.moveaxis(plane, 0, -1)
    if key.photometric == tifffile.PHOTOMETRIC.MINISWHITE and not tiff.is_imagej and plane.dtype.kind == "u":
        return np.asarray(plane.dtype.type(2**key.bitspersample - 1) - plane)
    # In ImageJ's files a palette is only the way that the counts are shown.
    if key.photometric == tifffile.PHOTOMETRIC.PALETTE and not tiff.is_imagej and key.colormap is not None:
        colours = key.colormap.T
        return np.asarray((colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)[plane])
    return plane


def check_whole(page: tifffile.TiffPage | tifffile.TiffFrame, path: Path) -> None:
    """tifffile fills a missing strip with zeros, which would pass for a dark band."""
    spans = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    whole = all(
        offset and length and offset + length <= page.parent.filehandle.size for offset, length in spans
    )
    if not whole or len(spans) < math.prod(page.chunked):
        raise cut_off(path)


def _ome_optics(ome: Element) -> StatedOptics:
    pixels, channel = ome.find(".//{*}Pixels"), ome.find(".//{*}Channel")

    def length_um(element: Element | None, name: str, unit: str, bounds: tuple[float, float]) -> float | None:
        if element is None:
            return None
        return _length_um(element.get(name), element.get(f"{name}Unit", unit), bounds)

    return StatedOptics(
        pixel_um=_pixel_um(
            *(length_um(pixels, f"PhysicalSize{axis}", "µm", PIXEL_RANGE_UM) for axis in "XY")
        ),
        wavelength_um=length_um(channel, "ExcitationWavelength", "nm", WAVELENGTH_RANGE_UM)
        or length_um(channel, "EmissionWavelength", "nm", WAVELENGTH_RANGE_UM),
    )


def _tagged_pixel_um(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> float | None:
    """The scale that ImageJ set, or a resolution per centimetre. Dots per inch are never a pixel size."""
    unit = (tiff.imagej_metadata or {}).get("unit")
    if not unit and page.resolutionunit != tifffile.RESUNIT.CENTIMETER:
        return None
    unit = str(unit or "cm").replace("\\u00B5", "µ")
    return _pixel_um(
        *(_length_um(f"{1 / n:.6g}", unit, PIXEL_RANGE_UM) if n else None for n in page.resolution)
    )


def _length_um(number: str | None, unit: str, bounds: tuple[float, float]) -> float | None:
    """A value that cannot be meant counts as not stated, so the operator is asked for it."""
    with suppress(InputError):
        length_um = parse_length_um(f"{number} {unit}", "length")
        return length_um if bounds[0] <= length_um <= bounds[1] else None
    return None


def _pixel_um(width_um: float | None, height_um: float | None) -> float | None:
    if not width_um or not math.isclose(width_um, height_um or width_um, rel_tol=1e-3):
        return None
    return (
        None if any(math.isclose(width_um, dot_um, rel_tol=1e-3) for dot_um in _PRINT_DOTS_UM) else width_um
    )
