"""TIFF in all its dialects: plain, BigTIFF, OME and ImageJ."""

import logging
import math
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
from dcod_core.files.readers.base import Pages, check_size, cut_off
from dcod_core.files.stated import StatedOptics
from dcod_core.frame import Frame
from dcod_core.lengths import parse_length_um
from dcod_core.optics import PIXEL_RANGE_UM, WAVELENGTH_RANGE_UM

# Damage is reported by the checks here, in one message.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_FINEST_PRINT_UM = 25_400 / 1200  # coarser than 1200 dpi, a resolution tag is about paper and not the sensor


def read(path: Path, resources: ExitStack) -> Pages:
    tiff = resources.enter_context(tifffile.TiffFile(path, is_mmstack=False, _multifile=False))
    if tiff.is_dng:
        return dng.read(path, resources)
    ome = parse_ome(tiff)
    records = stored_records(ome, path)
    if "result" in records:
        raise InputError(
            f"{path} is a finished result, not a hologram: choose the capture that it came from."
        )

    series = max(tiff.series, key=lambda series: series.keyframe.imagelength * series.keyframe.imagewidth)
    key = series.keyframe
    shape = (key.imagelength, key.imagewidth)
    alike = [other for other in tiff.series if other.keyframe.shape == key.shape]
    count = sum(other.size // max(key.size, 1) for other in alike)
    check_size(path, shape, count)
    starts = np.cumsum([0] + [other.size // key.size for other in alike])

    def counts(page: int) -> NDArray[Any]:
        which = int(np.searchsorted(starts, page, side="right")) - 1
        return _plane(tiff, alike[which], page - int(starts[which]), path)

    if "frames" in records:
        record = decode_record(records["frames"], FramesRecord, path)
        return Pages(
            shape=shape,
            count=count,
            frame=lambda page: Frame(counts=counts(page), **structs.asdict(record.pages[page])),
            optics=StatedOptics.of(record.optics),
            are_heights=bool(record.distances_um),
            distances_um=record.distances_um,
        )
    optics = _ome_optics(ome) if ome is not None else StatedOptics(pixel_um=_tagged_pixel_um(tiff, key))
    return Pages(
        shape=shape,
        count=count,
        frame=lambda page: Frame(counts=counts(page), pixel_um=optics.pixel_um),
        optics=optics,
        # ImageJ calls the pages of any plain stack slices, so only OME's Z means heights.
        are_heights=ome is not None and series.axes.rstrip("S") == "ZYX" and len(alike) == 1,
    )


def _plane(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries, index: int, path: Path) -> NDArray[Any]:
    key, file = series.keyframe, tiff.filehandle
    if series.is_truncated:
        # ImageJ describes only the first page of a stack over 4 GB; the others follow it.
        offset = key.dataoffsets[0] + index * key.nbytes
        if offset + key.nbytes > file.size:
            raise cut_off(path)
        plane = file.read_array(tiff.byteorder + series.dtype.char, key.size, offset).reshape(key.shape)
    else:
        page = series[index]
        if page is None:
            raise cut_off(path)
        check_whole(page, path)
        plane = page.asarray(maxworkers=1)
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
        pixel_um=_square(*(length_um(pixels, f"PhysicalSize{axis}", "µm", PIXEL_RANGE_UM) for axis in "XY")),
        wavelength_um=length_um(channel, "ExcitationWavelength", "nm", WAVELENGTH_RANGE_UM)
        or length_um(channel, "EmissionWavelength", "nm", WAVELENGTH_RANGE_UM),
    )


def _tagged_pixel_um(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> float | None:
    """The scale that ImageJ set, or a resolution per centimetre. Dots per inch are never a pixel size."""
    if unit := (tiff.imagej_metadata or {}).get("unit"):
        unit, largest_um = str(unit).replace("\\u00B5", "µ"), PIXEL_RANGE_UM[1]
    elif page.resolutionunit == tifffile.RESUNIT.CENTIMETER:
        unit, largest_um = "cm", _FINEST_PRINT_UM
    else:
        return None
    bounds = (PIXEL_RANGE_UM[0], largest_um)
    return _square(*(_length_um(f"{1 / n:.6g}", unit, bounds) if n else None for n in page.resolution))


def _length_um(number: str | None, unit: str, bounds: tuple[float, float]) -> float | None:
    """A value that cannot be meant counts as not stated, so the operator is asked for it."""
    with suppress(InputError):
        length_um = parse_length_um(f"{number} {unit}", "length")
        return length_um if bounds[0] <= length_um <= bounds[1] else None
    return None


def _square(width_um: float | None, height_um: float | None) -> float | None:
    return width_um if width_um and math.isclose(width_um, height_um or width_um, rel_tol=1e-3) else None
