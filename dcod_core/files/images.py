"""Opening a hologram file of any kind. The file's first bytes tell its format; its name does not."""

import operator
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dcod_core.errors import InputError
from dcod_core.files.ome import digest
from dcod_core.files.readers.base import Pages, check_size, explaining_damage
from dcod_core.frame import Frame, Origin

# For file dialogs, and for picking the holograms out of a folder.
SUFFIXES = (
    *(".tif", ".tiff", ".btf", ".tf8", ".png", ".bmp", ".jpg", ".jpeg", ".dng"),
    *(".npy", ".npz", ".mat"),
    *(".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".h264"),
)

# The first bytes of each format, under the name of its module in `readers`.
_SIGNATURES = {
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "pictures": rb"\x89PNG|\xff\xd8\xff|BM....\0\0\0\0",
    "arrays": rb"\x93NUMPY|PK\x03\x04.{26}[^\0]{1,200}\.npy|MATLAB",
    "video": rb"RIFF....AVI |....(ftyp(?!heic|mif1|avif)|moov|mdat|wide)|\x1aE\xdf\xa3|\0\0\0\x01[\x09'Gg]",
}


class Images:
    """The pages of one file. Each is decoded when it is asked for, from any thread.

    `optics` holds what the file states. The pages are time points unless `are_heights`;
    `distances_um` then has one distance a page, if the file knows them.
    """

    def __init__(self, path: Path, pages: Pages, resources: ExitStack) -> None:
        self.path = path
        self.shape = pages.shape
        self.optics = pages.optics
        self.are_heights = pages.are_heights
        self.distances_um = pages.distances_um
        self._absolute = str(path.resolve())
        self._pages = pages
        self._resources = resources
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return self._pages.count

    def __getitem__(self, page: int) -> Frame:
        page = range(len(self))[operator.index(page)]
        with self._lock, explaining_damage(self.path):
            frame = self._pages.frame(page)
        counts = _grey_or_rgb(frame.counts, self.path)
        return replace(
            frame, counts=counts, origin=Origin(path=self._absolute, page=page, sha256=digest(counts))
        )

    def check_page(self, number: int) -> None:
        """For a number that came from outside the program."""
        if not 0 <= number < len(self):
            raise InputError(f"{self.path} has no page {number + 1:,}: its last is page {len(self):,}.")

    def __iter__(self) -> Iterator[Frame]:
        return (self[page] for page in range(len(self)))

    def close(self) -> None:
        with self._lock:
            self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_images(path: str | PathLike[str]) -> Images:
    path = Path(path)
    with explaining_damage(path), ExitStack() as resources:
        pages = import_module(f"dcod_core.files.readers.{_reader_name(path)}").read(path, resources)
        check_size(path, pages.shape, pages.count)
        return Images(path, pages, resources.pop_all())


def read_frame(path: str | PathLike[str], page: int = 0) -> Frame:
    with open_images(path) as images:
        images.check_page(page)
        return images[page]


def _reader_name(path: Path) -> str:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device, not an image file.")
    with path.open("rb") as file:
        head = file.read(256)
    if not head:
        raise InputError(f"{path} is empty. Copy or save it again.")
    for name, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return name
    raise InputError(
        f"{path} is not an image that dcod reads: use TIFF, PNG, BMP, JPEG, DNG, NumPy, MATLAB or a video."
    )


def _grey_or_rgb(counts: NDArray[Any], path: Path) -> NDArray[Any]:
    """One form for one picture, whichever way the container kept it."""
    if counts.dtype.kind not in "buif":
        what = "complex numbers" if counts.dtype.kind == "c" else "values that are not numbers"
        raise InputError(f"{path} holds {what}, but a hologram is an image of intensities.")
    if counts.ndim != 2 and (counts.ndim != 3 or counts.shape[2] > 4):
        raise InputError(f"A page of {path} has the shape {counts.shape}: save it as a grey or RGB image.")
    if counts.ndim == 3:
        colours = counts[..., :3] if counts.shape[2] >= 3 else counts[..., :1]  # without alpha
        # The first row settles it for nearly every colour picture, at no cost.
        is_grey = all(
            _alike(part[..., 0], part[..., n])
            for part in (colours[0], colours)
            for n in range(1, colours.shape[2])
        )
        counts = colours[..., 0] if is_grey else colours
    dtype = np.uint8 if counts.dtype.kind == "b" else counts.dtype.newbyteorder("=")
    return np.require(counts, dtype, ["C_CONTIGUOUS", "WRITEABLE", "ENSUREARRAY"])


def _alike(one: NDArray[Any], other: NDArray[Any]) -> bool:
    return np.array_equal(one, other, equal_nan=one.dtype.kind == "f")
