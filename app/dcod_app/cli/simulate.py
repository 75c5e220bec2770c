"""Make the hologram of a phantom, or of your own amplitude and phase images. The file holds its optics,
which are the DCOD paper's unless given: 532 nm, 1.12 µm pixels, 300 µm.
"""

import argparse
import re
from pathlib import Path

import numpy as np

from dcod_app.cli import inputs
from dcod_core.arrays import Shape
from dcod_core.errors import InputError
from dcod_core.files.atomic import writing
from dcod_core.files.frames import write_frames
from dcod_core.files.images import read_frame
from dcod_core.files.results import check_destination
from dcod_core.files.stated import StatedOptics
from dcod_core.methods import MAX_HEIGHTS
from dcod_core.optics import Optics
from dcod_core.phantoms import PHANTOMS
from dcod_core.phantoms.pictures import sample_from_pictures
from dcod_core.prepare import MIN_SIDE_PX
from dcod_core.simulate import PHOTONS, Simulation, expose, sensor_intensity, simulate

_PAPER = StatedOptics(wavelength_um=0.532, pixel_um=1.12, distance_um=300.0)
_MAX_PIXELS = 100_000_000
_COARSEST_PIXEL_UM = 2.0  # at a scale of 1; any coarser, and a phantom's details fall between pixels


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="HOLOGRAM.ome.tif", help="where to write")
    add("--truth", type=Path, metavar="TRUTH.npz", help="also write the true amplitude, phase and pixel_um")
    add("--overwrite", action="store_true", help="replace these files if they exist")
    add("--photons", type=inputs.number, default=PHOTONS, metavar="N", help="a pixel; 0 means no noise")
    add("--seed", type=int, default=0, metavar="N", help="of the phantom and the noise")
    add = parser.add_argument_group("a phantom").add_argument
    add(
        "phantom",
        nargs="?",
        choices=PHANTOMS,
        metavar="PHANTOM",
        help=f"{', '.join(PHANTOMS)} (default: cells)",
    )
    add("--size", type=_shape, metavar="WxH", help="in pixels (default: 512x512)")
    add("--scale", type=inputs.number, metavar="N", help="enlarge it (default: 1, or more for coarse pixels)")
    add = parser.add_argument_group("or your own images, pixel for pixel").add_argument
    add("--amplitude", type=Path, metavar="FILE", help="whole numbers are scaled so that the brightest is 1")
    add("--phase", type=Path, metavar="FILE", help="in radians, unless --peak-phase is given")
    add("--peak-phase", type=inputs.number, metavar="RAD", help="the phase of the image's brightest pixel")
    inputs.add_optics_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    optics = inputs.stated_optics(arguments).filled_from(_PAPER).complete()
    heights = [optics.refocused(distance_um) for distance_um in arguments.distance] or [optics]
    pictures = [path for path in (arguments.amplitude, arguments.phase) if path]
    _check(arguments, heights, pictures)
    made = (_from_pictures if pictures else _from_phantom)(arguments, heights)
    # Each height has noise of its own.
    frames = [
        expose(clean.frame.counts, optics, photons=arguments.photons or None, seed=arguments.seed + index)
        for index, clean in enumerate(made)
    ]
    distances_um = arguments.distance if len(heights) > 1 else ()
    write_frames(frames, arguments.out, heights[0], distances_um=distances_um, overwrite=arguments.overwrite)
    if arguments.truth:
        truth = made[0].truth
        with writing(arguments.truth, overwrite=arguments.overwrite) as file:
            np.savez_compressed(
                file, amplitude=truth.amplitude, phase=truth.phase_rad, pixel_um=truth.pixel_um
            )


def _check(arguments: argparse.Namespace, heights: list[Optics], pictures: list[Path]) -> None:
    if len(heights) > MAX_HEIGHTS:
        raise InputError(f"{len(heights):,} distances are too many: the limit is {MAX_HEIGHTS}.")
    if not 0 <= arguments.photons <= 1e9:
        raise InputError(f"Photons must be from 0 (no noise) to a billion, not {arguments.photons:g}.")
    if arguments.seed < 0:
        raise InputError(f"The seed must not be negative, as {arguments.seed} is.")
    if pictures and (arguments.phantom or arguments.size or arguments.scale):
        raise InputError("Give either a phantom, with its size and scale, or --amplitude and --phase images.")
    if arguments.peak_phase is not None and not arguments.phase:
        raise InputError("--peak-phase scales the image given with --phase, and there is none.")
    if pictures and len({height.sample_pixel_um for height in heights}) > 1:
        raise InputError("Under a point source each distance has its own scale: give your images only one.")
    if arguments.truth and arguments.truth.resolve() == arguments.out.resolve():
        raise InputError("The hologram and its truth need different names.")
    for path in filter(None, (arguments.out, arguments.truth)):
        check_destination(path, pictures, overwrite=arguments.overwrite)


def _from_phantom(arguments: argparse.Namespace, heights: list[Optics]) -> list[Simulation]:
    suitable = heights[0].sample_pixel_um / _COARSEST_PIXEL_UM
    scale = max(suitable, 1) if arguments.scale is None else arguments.scale
    if not suitable / 2 <= scale <= 1e4:
        raise InputError(
            f"With these pixels the scale must be from {suitable / 2:.3g} to 10,000, not {scale:g}."
        )
    name, shape = arguments.phantom or "cells", arguments.size or (512, 512)
    return [
        simulate(name, height, shape, photons=None, seed=arguments.seed, scale=scale) for height in heights
    ]


def _from_pictures(arguments: argparse.Namespace, heights: list[Optics]) -> list[Simulation]:
    amplitude, phase = (path and read_frame(path).counts for path in (arguments.amplitude, arguments.phase))
    sample = sample_from_pictures(amplitude, phase, heights[0].sample_pixel_um, arguments.peak_phase)
    return [Simulation(expose(sensor_intensity(sample, h), h, photons=None), sample) for h in heights]


def _shape(text: str) -> Shape:
    match = re.fullmatch(r"([0-9]{1,6})(?:\s*[xX×,]\s*([0-9]{1,6}))?", text.strip())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size in pixels, such as 640x480")
    rows, columns = int(match[2] or match[1]), int(match[1])
    if min(rows, columns) < MIN_SIDE_PX or rows * columns > _MAX_PIXELS:
        limits = f"{MIN_SIDE_PX} pixels a side to {_MAX_PIXELS // 10**6} megapixels"
        raise argparse.ArgumentTypeError(f"The size must be from {limits}, not {text}")
    return rows, columns
