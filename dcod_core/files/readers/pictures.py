"""PNG, BMP and JPEG. An EXIF rotation is not applied: the pixels stay as they lay on the sensor."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import numpy as np
import PIL.Image
from PIL.BmpImagePlugin import BmpImageFile
from PIL.Image import DecompressionBombError, Image
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from dcod_core.files.readers import pi_jpeg
from dcod_core.files.readers.base import MAX_PIXELS, Pages, too_large
from dcod_core.frame import Frame

PIL.Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit is below the largest sensors

_BY_FIRST_BYTE: dict[bytes, Callable[[BinaryIO], Image]] = {
    b"\x89": PngImageFile,
    b"B": BmpImageFile,
    b"\xff": JpegImageFile,
}


def read(path: Path, resources: ExitStack) -> Pages:
    file = resources.enter_context(path.open("rb"))
    try:
        picture = _BY_FIRST_BYTE[file.peek(1)[:1]](file)
    except DecompressionBombError as error:
        raise too_large(path, "too many") from error
    if isinstance(picture, JpegImageFile) and (raw_pages := pi_jpeg.read(path)):
        return raw_pages

    def frame(_: int) -> Frame:
        if isinstance(picture, PngImageFile):
            import imagecodecs  # Pillow cuts 16-bit colour to 8 bits

            return Frame(counts=imagecodecs.png_decode(path.read_bytes()))
        return Frame(counts=np.array(picture if picture.mode in ("L", "RGB") else picture.convert("RGB")))

    return Pages(shape=(picture.height, picture.width), frame=frame)
