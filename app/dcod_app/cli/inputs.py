"""The flags that say what a hologram is and how it was taken, shared by the verbs that read holograms."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import get_args

from dcod_core.errors import InputError
from dcod_core.files.sources import Loader, Page, Reading
from dcod_core.files.stated import MissingOpticsError, StatedOptics
from dcod_core.frame import BayerOrder, Region
from dcod_core.hologram import Hologram
from dcod_core.lengths import parse_length_um
from dcod_core.methods import MAX_HEIGHTS

_EXAMPLES = {"wavelength": "--wavelength 532nm", "pixel size": "--pixel 1.12um"}


def length(name: str) -> Callable[[str], float]:
    """An argparse type: a length with its unit, as micrometres."""

    def parse(text: str) -> float:
        try:
            return parse_length_um(text, name)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from error

    return parse


def number(text: str) -> float:
    """An argparse type: a finite number, with a decimal point or a decimal comma."""
    value = float(text.replace(",", "."))
    if not math.isfinite(value):
        raise ValueError(text)
    return value


def region(text: str) -> Region:
    try:
        return Region(*map(int, text.split(",")))
    except (TypeError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not four whole numbers of pixels, X,Y,W,H") from error


def add_optics_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "optics", "Lengths need a unit. A flag comes before the file, and the file before the rig."
    )
    add = group.add_argument
    add("--wavelength", type=length("wavelength"), metavar="L", help="in vacuum, such as 532nm")
    add("--pixel", type=length("pixel size"), metavar="L", help="the sensor's pitch, such as 1.12um")
    add(
        "--distance",
        type=length("distance"),
        action="append",
        default=[],
        metavar="L",
        help="sample to sensor, once for each height",
    )
    add("--medium-index", type=number, metavar="N", help="of what lies between them (default: 1)")
    add(
        "--source-distance",
        type=length("source distance"),
        metavar="L",
        help="point source to sample (default: a plane wave)",
    )
    add("--rig", metavar="NAME|FILE", help="a rig profile that supplies the optics")


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    add_optics_arguments(parser)
    add = parser.add_argument_group("image").add_argument
    add("--background", type=Path, metavar="FILE", help="a frame with no sample; pages are averaged")
    add("--roi", type=region, metavar="X,Y,W,H", help="a region in pixels, from the top left")
    add("--bayer", type=str.upper, choices=get_args(BayerOrder), help="the order of a raw mosaic")
    add("--black-level", type=number, metavar="N", help="the count that no light gives")
    add("--white-level", type=number, metavar="N", help="the count at which the sensor clips")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a hologram, or heights of one sample"
    )
    parser.add_argument(
        "--page", type=int, metavar="N", help="the one page of a stack or video to use, from 1"
    )
    add_reading_arguments(parser)


def reading(arguments: argparse.Namespace) -> Reading:
    return Reading(
        optics=_typed_optics(arguments),
        rig_optics=_rig_optics(arguments),
        background=arguments.background,
        region=arguments.roi,
        bayer=arguments.bayer,
        black_level=arguments.black_level,
        white_level=arguments.white_level,
    )


def stated_optics(arguments: argparse.Namespace) -> StatedOptics:
    """What the flags and the rig say. Several distances are left to the caller."""
    return _typed_optics(arguments).filled_from(_rig_optics(arguments))


def load_holograms(arguments: argparse.Namespace) -> tuple[Hologram, ...]:
    """One hologram, or the heights of one sample."""
    with Loader(reading(arguments)) as loader:
        pages = [page for path in arguments.files for page in _pages(loader, path, arguments)]
        if len(pages) > MAX_HEIGHTS:
            raise InputError(
                f"{len(pages):,} holograms are too many heights (the limit is {MAX_HEIGHTS}): use dcod batch."
            )
        try:
            return loader.heights(pages, arguments.distance)
        except MissingOpticsError as error:
            raise InputError(with_flags(error)) from error


def with_flags(error: MissingOpticsError) -> str:
    flags = " and ".join(_EXAMPLES[name] for name in error.missing)
    return f"{str(error).rstrip('.')}: give {flags} (with your own values), or --rig."


def _pages(loader: Loader, path: Path, arguments: argparse.Namespace) -> list[Page]:
    if path.is_dir():
        raise InputError(f"{path} is a folder: name one hologram in it, or use dcod batch.")
    images = loader.images(path)
    if arguments.page is not None:
        return [Page(path, arguments.page - 1)]
    if len(images) not in (1, len(arguments.distance)) and not images.are_heights:
        raise InputError(
            f"{path} has {len(images):,} pages. For time points use dcod batch, or choose one with --page; "
            "for heights give --distance once for each page."
        )
    return [Page(path, page) for page in range(len(images))]


def _typed_optics(arguments: argparse.Namespace) -> StatedOptics:
    return StatedOptics(
        wavelength_um=arguments.wavelength,
        pixel_um=arguments.pixel,
        distance_um=arguments.distance[0] if len(arguments.distance) == 1 else None,
        medium_index=arguments.medium_index,
        source_distance_um=arguments.source_distance,
    )


def _rig_optics(arguments: argparse.Namespace) -> StatedOptics:
    if arguments.rig is None:
        return StatedOptics()
    from dcod_hardware.profiles import load_profile

    return load_profile(arguments.rig).optics.stated
