"""Make a result again from the inputs and settings that it names, and say whether it is identical."""

import argparse
from pathlib import Path

import numpy as np

from dcod_app.cli.progress import progress_bar, say
from dcod_core.errors import DcodError
from dcod_core.files.results import (
    check_result_destination,
    origins,
    read_record,
    read_result,
    release,
    write_result,
)
from dcod_core.remake import are_identical, remake


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT")
    parser.add_argument("--out", type=Path, metavar="NEW.ome.tif", help="keep the new result")
    parser.add_argument("--overwrite", action="store_true", help="replace the new result if it exists")
    parser.add_argument(
        "--inputs",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="where to look for inputs that have moved; may be repeated",
    )


def run(arguments: argparse.Namespace) -> None:
    old = read_result(arguments.result)
    if arguments.out:
        sources = [arguments.result, *(origin.path for origin in origins(old))]
        check_result_destination(arguments.out, sources, overwrite=arguments.overwrite)
    with progress_bar(old.recipe.method) as show:
        new = remake(old, folders=arguments.inputs, on_progress=show)
    if arguments.out:
        write_result(new, arguments.out, overwrite=arguments.overwrite)
    if are_identical(old, new):
        print(f"{arguments.result} was made again, bit for bit.")
        return
    made_by = read_record(arguments.result).version
    cause = (
        "another CPU or a GPU rounds differently"
        if made_by == release()
        else f"dcod {made_by} made the old one"
    )
    difference = (
        f"The new result differs by up to {np.abs(new.amplitude - old.amplitude).max():.2g} in amplitude "
        f"and {np.abs(new.phase_rad - old.phase_rad).max():.2g} rad in phase: {cause}, or it was edited."
    )
    if not arguments.out:
        raise DcodError(difference)
    say(difference)
