"""Find the distance from sample to sensor, for one hologram or for each height of a sample."""

import argparse
import json

from dcod_app.cli import inputs
from dcod_app.cli.progress import say
from dcod_core.focus import find_focus
from dcod_core.lengths import format_length


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_arguments(parser)
    parser.add_argument(
        "--range",
        nargs=2,
        type=inputs.length("distance"),
        metavar=("NEAREST", "FURTHEST"),
        help="accept only a focus between these, such as 200um 2mm",
    )
    parser.add_argument("--json", action="store_true", help='print {"distance_um": ...}')


def run(arguments: argparse.Namespace) -> None:
    holograms = inputs.load_holograms(arguments)
    distances_um = [find_focus(hologram, arguments.range) for hologram in holograms]
    for warning in dict.fromkeys(warning for hologram in holograms for warning in hologram.warnings):
        say(f"Warning: {warning}")
    if arguments.json:
        rounded = [float(f"{distance_um:.6g}") for distance_um in distances_um]
        heights = {"distances_um": rounded} if len(rounded) > 1 else {}
        print(json.dumps({"distance_um": rounded[0], **heights}))
    else:
        print(*map(format_length, distances_um), sep="\n")
