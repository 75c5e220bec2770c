"""A sensor's raw output: bytes to counts, the Bayer order, and one colour at the full pixel pitch."""

import re
from dataclasses import replace
from typing import Any, Literal, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from dcod_core.arrays import Image, Mask, Shape
from dcod_core.errors import InputError
from dcod_core.frame import BayerOrder, Frame, Region

Colour = Literal["R", "G", "B"]
Counts = NDArray[np.uint16]


class RawFormat(NamedTuple):
    bayer: BayerOrder | None
    bits: int
    packed: bool


def parse_format(name: str) -> RawFormat:
    """Reads one of libcamera's names, such as SBGGR10_CSI2P, SRGGB16 or R10."""
    match = re.fullmatch(r"(?:S(RGGB|GRBG|GBRG|BGGR)|R)(8|10|12|14|16)(_CSI2P)?", name)
    if not match:
        reason = "compressed, so it does not hold" if "COMP" in name else "not one that is known to hold"
        raise InputError(f"The raw format {name} is {reason} the sensor's counts.")
    return RawFormat(cast("BayerOrder | None", match[1]), int(match[2]), bool(match[3]))


def decode(rows: NDArray[np.uint8], raw_format: RawFormat, width: int, sensor_bits: int) -> Counts:
    """Counts from rows of bytes, which may be padded. Wider words than the sensor's fill from the top."""
    if raw_format.packed:
        counts = unpack(rows, width, raw_format.bits)
    elif raw_format.bits == 8:
        counts = _leading_bytes(rows, width, width).astype(np.uint16)
    else:
        counts = _leading_bytes(rows, 2 * width, width).view("<u2")
    return counts >> np.uint16(max(raw_format.bits - sensor_bits, 0))


def unpack(rows: NDArray[np.uint8], width: int, bits: int) -> Counts:
    """Undoes MIPI CSI-2 packing: each group's high bytes, then one byte of low bits, first pixel lowest."""
    if bits not in (10, 12):
        raise InputError(f"Packed raw data can be read at 10 or 12 bits a pixel, not {bits}.")
    low_bits = bits - 8
    group = 8 // low_bits
    groups = -(-width // group)
    packed = _leading_bytes(rows, groups * (group + 1), width).reshape(len(rows), groups, group + 1)
    low_byte = np.ascontiguousarray(packed[..., group])
    counts = np.empty((len(rows), groups, group), np.uint16)
    for index in range(group):
        pixel = packed[..., index].astype(np.uint16)
        pixel <<= low_bits
        pixel |= (low_byte >> index * low_bits) & (2**low_bits - 1)
        counts[..., index] = pixel
    return counts.reshape(len(rows), groups * group)[:, :width]


def _leading_bytes(rows: NDArray[np.uint8], needed: int, width: int) -> NDArray[np.uint8]:
    if rows.shape[1] < needed:
        raise InputError(f"A raw row of {rows.shape[1]} bytes is too short for {width} pixels.")
    return rows[:, :needed]


def order_at(order: BayerOrder, x: int, y: int) -> BayerOrder:
    """The order of a mosaic whose top left pixel is (x, y) of a mosaic in `order`."""
    letters = (order[(row + y) % 2 * 2 + (column + x) % 2] for row in (0, 1) for column in (0, 1))
    return cast(BayerOrder, "".join(letters))


def crop(frame: Frame, region: Region) -> Frame:
    bayer = frame.bayer and order_at(frame.bayer, region.x, region.y)
    return replace(frame, counts=frame.counts[region.slices], bayer=bayer)


def flip(frame: Frame, *, left_right: bool = False, top_bottom: bool = False) -> Frame:
    rows, columns = frame.counts.shape[:2]
    # The last column becomes the first, and colours alternate alike in both directions.
    bayer = frame.bayer and order_at(frame.bayer, (columns - 1) * left_right, (rows - 1) * top_bottom)
    counts = frame.counts[:: -1 if top_bottom else 1, :: -1 if left_right else 1]
    return replace(frame, counts=np.ascontiguousarray(counts), bayer=bayer)


def thin(frame: Frame, step: int) -> Frame:
    """Keeps one pixel in `step` along each axis, or one Bayer cell, so that the order holds."""
    if step == 1:
        return frame
    cell = 2 if frame.bayer else 1
    rows, columns = (np.flatnonzero(np.arange(n) % (cell * step) < cell) for n in frame.counts.shape[:2])
    counts = frame.counts.take(rows, 0).take(columns, 1)
    return replace(frame, counts=counts, pixel_um=frame.pixel_um and frame.pixel_um * step)


def colour_for(wavelength_um: float) -> Colour:
    """The filter that passes most of this light. Typical dyes cross over near 490 and 585 nm."""
    return "B" if wavelength_um < 0.49 else "G" if wavelength_um < 0.585 else "R"


def sites(order: BayerOrder, colour: Colour) -> list[tuple[slice, slice]]:
    """Indices of the colour's lattices, each at twice the pitch: two for green, one for red or blue."""
    return [
        (slice(index // 2, None, 2), slice(index % 2, None, 2))
        for index, letter in enumerate(order)
        if letter == colour
    ]


def measured_mask(shape: Shape, order: BayerOrder, colour: Colour) -> Mask:
    """True where the sensor measures the colour, False where `demosaic` interpolates it."""
    mask = np.zeros(shape, bool)
    for lattice in sites(order, colour):
        mask[lattice] = True
    return mask


def demosaic(mosaic: NDArray[Any], order: BayerOrder, colour: Colour) -> Image:
    """One colour at every pixel. Measured values are kept, and the other colours are never read.

    The interpolation is cubic, because a linear one flattens the fine fringes that carry the detail.
    It can therefore overshoot a little, also below zero.
    """
    lattices = sites(order, colour)
    if colour == "G":
        source = mosaic if mosaic.dtype == np.uint16 else mosaic.astype(np.float32, copy=False)
        full = cv2.filter2D(source, cv2.CV_32F, _CUBIC_QUINCUNX)
        for lattice in lattices:
            full[lattice] = mosaic[lattice]
        return cast(Image, full)
    spaced = np.zeros(mosaic.shape, np.float32)
    spaced[lattices[0]] = mosaic[lattices[0]]
    return cast(Image, cv2.sepFilter2D(spaced, cv2.CV_32F, _CUBIC, _CUBIC))


# OpenCV's default border mirrors about the last pixel, which keeps each colour on its own lattice.
_CUBIC = np.array([-1, 0, 9, 16, 9, 0, -1], np.float32) / 16
_CUBIC_QUINCUNX = (
    np.array(
        [[0, -1, 0, -1, 0], [-1, 0, 10, 0, -1], [0, 10, 0, 10, 0], [-1, 0, 10, 0, -1], [0, -1, 0, -1, 0]],
        np.float32,
    )
    / 32
)
