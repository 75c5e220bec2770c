"""NumPy and MATLAB arrays. NumPy's stacks have their pages first, and MATLAB's have them last."""

import math
import struct
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dcod_core.errors import InputError
from dcod_core.files.readers.base import Pages
from dcod_core.files.stated import StatedOptics
from dcod_core.frame import Frame

MAX_UNPACKED_BYTES = 4 * 2**30  # for .npz and MATLAB before 7.3, whose arrays can only be read whole
_SMALLEST_SIDE = 5  # a smaller array beside the image is a table of settings
_MATLAB_NUMBERS = (
    "double",
    "single",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)
_MATLAB_NUMBER_CODES = (1, 2, 3, 4, 5, 6, 7, 9, 12, 13)
_MATLAB_COMPRESSED, _MATLAB_COMPLEX = 15, 0x800


class _Variable(NamedTuple):
    shape: tuple[int, ...]
    load: Callable[[], Any]  # anything that can be indexed like an array
    unpacked_bytes: int = 0


def read(path: Path, resources: ExitStack) -> Pages:
    with path.open("rb") as file:
        head = file.read(10)
    is_hdf5, is_matlab = head == b"MATLAB 7.3", head.startswith(b"MATLAB")
    list_variables = _hdf5 if is_hdf5 else _matlab if is_matlab else _npz if head[:2] == b"PK" else _npy
    variables = list_variables(path, resources)
    image = _choose_image(variables, path)
    if image.unpacked_bytes > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path} unpacks to more than {MAX_UNPACKED_BYTES // 2**30} GB and can only be read whole: "
            "save it as .npy, as MATLAB -v7.3 or as TIFF."
        )
    rows, columns, page_axes = _lay_out(image.shape, is_matlab, path)
    load = cache(image.load)

    def frame(page: int) -> Frame:
        index = [
            page if axis in page_axes else 0 if n == 1 else slice(None) for axis, n in enumerate(image.shape)
        ]
        # HDF5 holds MATLAB's axes in reverse.
        return Frame(counts=np.array(load()[tuple(index[::-1])].T if is_hdf5 else load()[tuple(index)]))

    stated = {
        name: float(np.asarray(variables[name].load()).item())
        for name in StatedOptics.__struct_fields__
        if name in variables and math.prod(variables[name].shape) == 1
    }
    count = math.prod(image.shape[axis] for axis in page_axes)
    return Pages(shape=(rows, columns), count=count, frame=frame, optics=StatedOptics(**stated))


def _lay_out(shape: tuple[int, ...], is_matlab: bool, path: Path) -> tuple[int, int, list[int]]:
    """Rows, columns, and the axis along which the pages lie if there is one."""
    axes = [axis for axis, length in enumerate(shape) if length != 1]
    if len(axes) > 2:
        last_of_page = axes[2] if is_matlab else axes[-1]
        if shape[last_of_page] in ((3,) if is_matlab else (3, 4)):
            axes.remove(last_of_page)  # colours
    if len(axes) not in (2, 3):
        raise InputError(
            f"{path} holds an array of the shape {shape}, which is neither an image nor a stack."
        )
    page_axes = [axes.pop(2 if is_matlab else 0)] if len(axes) == 3 else []
    return shape[axes[0]], shape[axes[1]], page_axes


def _choose_image(variables: dict[str, _Variable], path: Path) -> _Variable:
    names = [name for name, v in variables.items() if sum(n >= _SMALLEST_SIDE for n in v.shape) >= 2]
    names = [name for name in names if name.casefold() == "hologram"] or names or list(variables)
    if len(names) != 1:
        found = f"several arrays ({', '.join(names[:8])})" if names else "no array of numbers"
        raise InputError(f"{path} holds {found}: save the image alone, or name it 'hologram'.")
    return variables[names[0]]


def _npy(path: Path, _: ExitStack) -> dict[str, _Variable]:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    return {"hologram": _Variable(array.shape, lambda: array)}


def _npz(path: Path, resources: ExitStack) -> dict[str, _Variable]:
    archive = resources.enter_context(zipfile.ZipFile(path))
    npy = np.lib.format

    def load(member: str) -> Any:
        with archive.open(member) as file:
            return npy.read_array(file, allow_pickle=False)

    variables = {}
    for member in archive.namelist():
        with archive.open(member) as file:
            is_first_version = npy.read_magic(file) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(
                file
            )
        if dtype.kind in "buifc":
            size = math.prod(shape) * dtype.itemsize
            variables[member.removesuffix(".npy")] = _Variable(shape, partial(load, member), size)
    return variables


def _matlab(path: Path, resources: ExitStack) -> dict[str, _Variable]:
    from scipy.io.matlab import loadmat, varmats_from_mat, whosmat

    file = resources.enter_context(path.open("rb"))

    def load(name: str) -> Any:
        alone = dict(varmats_from_mat(file))[name]
        _check_number_type(alone.getvalue(), path)
        return loadmat(alone)[name]

    return {
        name: _Variable(shape, partial(load, name), math.prod(shape) * np.dtype(kind).itemsize)
        for name, shape, kind in whosmat(file)
        if kind in _MATLAB_NUMBERS
    }


def _check_number_type(content: bytes, path: Path) -> None:
    """For a MATLAB file of one variable. On a damaged type code scipy does not raise, but crashes."""
    tag = struct.Struct("<II" if content[126:128] == b"IM" else ">II")
    head = content[128:1152]
    if tag.unpack_from(head)[0] == _MATLAB_COMPRESSED:
        head = zlib.decompressobj().decompress(content[136:4096], 1024)
    if tag.unpack_from(head, 16)[0] & _MATLAB_COMPLEX:
        raise InputError(f"{path} holds complex numbers, but a hologram is an image of intensities.")
    offset = 24
    for _ in ("dimensions", "name"):
        code, length = tag.unpack_from(head, offset)
        offset += 8 if code >> 16 else 8 + -(-length // 8) * 8  # four bytes or fewer lie inside their tag
    if tag.unpack_from(head, offset)[0] & 0xFFFF not in _MATLAB_NUMBER_CODES:
        raise ValueError("an unknown type of number")


def _hdf5(path: Path, resources: ExitStack) -> dict[str, _Variable]:
    import h5py

    file = resources.enter_context(h5py.File(path, "r"))
    return {
        name: _Variable(item.shape[::-1], partial(file.get, name))
        for name, item in file.items()
        if isinstance(item, h5py.Dataset)
        and bytes(item.attrs.get("MATLAB_class", b"")).decode() in _MATLAB_NUMBERS
    }
