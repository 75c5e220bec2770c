"""The JPEG of `raspistill --raw` and picamera, with the sensor's raw data appended to it."""

import re
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dcod_core.errors import InputError
from dcod_core.files.readers.base import Pages, cut_off
from dcod_core.files.stated import StatedOptics
from dcod_core.frame import BayerOrder, Frame
from dcod_core.raw import unpack

_LARGEST_FILE_BYTES = 64 * 2**20
_HEADER_BYTES = 32768
_HEADER = struct.Struct("<208xHH32xB")  # width, height, Bayer order
_ORDERS: tuple[BayerOrder, ...] = ("RGGB", "GBRG", "BGGR", "GRBG")


class _Sensor(NamedTuple):
    name: bytes
    pixel_um: float
    bits: int
    black_level: int
    full_block_bytes: int
    smaller_blocks_bytes: tuple[int, ...]  # of its cropped and binned modes


_SENSORS = (
    _Sensor(b"imx219", 1.12, 10, 64, 10_270_208, (2_678_784, 2_628_608, 1_963_008, 1_233_920, 445_440)),
    _Sensor(b"ov5647", 1.4, 10, 16, 6_404_096, (2_717_696, 1_625_600, 1_233_920, 445_440)),
    _Sensor(b"imx477", 1.55, 12, 256, 18_711_040, (4_751_360, 3_375_104)),
)


def read(path: Path) -> Pages | None:
    """None for a JPEG with no raw data."""
    if path.stat().st_size > _LARGEST_FILE_BYTES:
        return None
    content = path.read_bytes()
    # Two sensors share some sizes of block, and the EXIF block at the start names the right one.
    for sensor in sorted(_SENSORS, key=lambda sensor: sensor.name not in content[:1024]):
        for size in (sensor.full_block_bytes, *sensor.smaller_blocks_bytes):
            if size < len(content) and content.startswith(b"BRCM", -size):
                return _pages(path, memoryview(content)[-size:], sensor)
    if re.search(rb"\xff\xd9.?BRCM", content, re.DOTALL):
        raise cut_off(path)  # the picture before it is no stand-in: it has been through gamma and sharpening
    return None


def _pages(path: Path, block: memoryview, sensor: _Sensor) -> Pages:
    width, height, order = _HEADER.unpack_from(block)
    stride = (width * sensor.bits // 8 // 32 + 1) * 32  # every row has some padding
    data = np.frombuffer(block, np.uint8, offset=_HEADER_BYTES)
    if order >= len(_ORDERS) or data.size % stride or not 0 <= data.size // stride - height <= 32:
        raise InputError(f"{path} is damaged: the header of its raw data does not fit the data.")
    pixel_um = sensor.pixel_um if len(block) == sensor.full_block_bytes else None

    def frame(_: int) -> Frame:
        return Frame(
            counts=unpack(data.reshape(-1, stride)[:height], width, sensor.bits),
            black_level=sensor.black_level,
            white_level=2**sensor.bits - 1,
            bayer=_ORDERS[order],
            pixel_um=pixel_um,
        )

    return Pages(shape=(height, width), frame=frame, optics=StatedOptics(pixel_um=pixel_um))
