"""What a reader returns, and the checks that all readers share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from dcod_core.errors import DcodError, InputError
from dcod_core.files.stated import StatedOptics
from dcod_core.frame import Frame

MAX_PIXELS = 250_000_000  # in one frame; the largest sensors on sale have about this many
MAX_PAGES = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Pages:
    shape: tuple[int, int]  # rows and columns, as the header claims
    frame: Callable[[int], Frame]
    count: int = 1
    optics: StatedOptics = field(default_factory=StatedOptics)
    are_heights: bool = False
    distances_um: tuple[float, ...] = ()


def check_size(path: Path, shape: tuple[int, int], count: int = 1) -> None:
    rows, columns = shape
    if rows * columns > MAX_PIXELS:
        raise too_large(path, f"{columns:,}×{rows:,}")
    if count > MAX_PAGES:
        raise InputError(f"{path} claims {count:,} pages, and the limit is {MAX_PAGES:,}: split it.")
    if min(rows, columns, count) < 1:
        raise InputError(f"{path} holds no pixels.")


def too_large(path: Path, pixels: str) -> InputError:
    return InputError(
        f"{path} claims {pixels} pixels, and the limit is {MAX_PIXELS // 10**6} megapixels: "
        "crop it, or check that it is not damaged."
    )


def cut_off(path: Path) -> InputError:
    return InputError(f"{path} is cut off: part of the image is missing. Copy or save it again.")


@contextmanager
def explaining_damage(path: Path) -> Iterator[None]:
    """Decoders raise almost any exception on a damaged file, so all are turned into one message."""
    try:
        yield
    except (DcodError, ImportError):
        raise
    except FileNotFoundError as error:
        raise InputError(f"There is no file {path}: check its name and folder.") from error
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"{path} cannot be opened: {error.strerror}.") from error
        detail = " ".join(str(error).split())[:160].rstrip(".") or type(error).__name__
        raise InputError(f"{path} is damaged or cut off ({detail}). Copy or save it again.") from error
