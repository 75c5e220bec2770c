"""Writing a file so that it is either whole and on the disk, or not there at all."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dcod_core.errors import DcodError

PART_SUFFIX = ".part"
MAX_NAME_BYTES = 180  # leaves room for a number and an extension within the usual 255

_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


class StorageError(DcodError):
    """A file was not written. What was to be written is untouched, and can be saved elsewhere."""


class DiskError(StorageError):
    """The fault lies with the disk or the folder, so the next file would fare no better."""


class ExistsError(StorageError):
    """The file is there already, and nobody asked to replace it."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} already exists: choose another name, or ask to overwrite it.")
        self.path = path


@contextmanager
def writing(path: Path, *, overwrite: bool = False, is_cache: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the name `path` once the block has ended without an error.

    A cache need not outlast a power cut, so it does not wait for the disk.
    """
    with _part_for(path, overwrite) as part:
        with part.open("xb") as file:
            yield file
            file.flush()
            if not is_cache:
                os.fsync(file.fileno())
        if overwrite:
            part.replace(path)
        else:
            _name_without_replacing(part, path)
        if not is_cache:
            _flush_folder(path.parent)


def write_bytes(path: Path, content: bytes, *, overwrite: bool = False) -> None:
    with writing(path, overwrite=overwrite) as file:
        file.write(content)


def check_writable(path: Path, *, overwrite: bool = False) -> None:
    """Raise now what `writing` would raise after the long work."""
    with _part_for(path, overwrite) as part:
        part.touch(exist_ok=False)


def make_folder(folder: Path) -> None:
    with explaining_failure(folder):
        folder.mkdir(parents=True, exist_ok=True)
        _flush_folder(folder.parent)


def safe_name(typed: str) -> str:
    """A file name made from what the operator typed. It stays in its folder, on every system."""
    name = "".join("_" if c in '<>:"/\\|?*' or not c.isprintable() else c for c in typed)
    name = name.encode()[:MAX_NAME_BYTES].decode(errors="ignore").strip(". ")
    return f"_{name}" if not name or _RESERVED_ON_WINDOWS.fullmatch(name) else name


@contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write `path` into a message for the operator."""
    try:
        yield
    except OSError as error:
        kind = StorageError if error.errno == errno.ENAMETOOLONG else DiskError
        raise kind(f"{path} could not be saved: {_cause(error)}.") from error


def _cause(error: OSError) -> str:
    match error.errno:
        # numpy reports a write that was cut short with no error number.
        case errno.ENOSPC | errno.EDQUOT | None:
            return "the disk is full. Free some space, or save to another disk"
        case errno.EACCES | errno.EPERM | errno.EROFS:
            return "the folder is read-only, or another program holds the file. Save to another folder"
        case errno.ENOENT | errno.ENOTDIR | errno.ENODEV | errno.ESTALE:
            return "its folder is not there. Create or reconnect it, or save to another folder"
        case errno.EEXIST:
            return "a file has the name of its folder. Choose another folder"
    return f"{error.strerror}. Save under another name, or to another disk"


@contextmanager
def _part_for(path: Path, overwrite: bool) -> Iterator[Path]:
    part = path.parent / f".{os.urandom(8).hex()}{PART_SUFFIX}"
    with explaining_failure(path):
        if path.exists() and not path.is_file():
            raise StorageError(f"{path} is a folder or a device: give the name of a file.")
        if not overwrite and os.path.lexists(path):
            raise ExistsError(path)
        try:
            yield part
        finally:
            with suppress(OSError):
                part.unlink()


def _name_without_replacing(part: Path, path: Path) -> None:
    try:
        os.link(part, path)
    except OSError:
        # Either the name is taken, or this is a disk with no hard links, such as a FAT memory stick.
        if os.path.lexists(path):
            raise ExistsError(path) from None
        part.rename(path)


def _flush_folder(folder: Path) -> None:
    """Make a new name outlast a power cut. Windows and some network disks cannot be asked to."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
