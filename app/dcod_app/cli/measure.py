"""List the objects of one or more results, with their size, phase and dry mass."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from dcod_app.cli import inputs
from dcod_app.cli.progress import say
from dcod_core.errors import InputError
from dcod_core.files.atomic import write_bytes, writing
from dcod_core.files.results import check_destination, read_result
from dcod_core.files.tables import objects_csv
from dcod_core.measure import REFRACTION_INCREMENT_UM3_PG, Objects, measure_objects


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", nargs="+", type=Path, metavar="RESULT", help="a file written by dcod reconstruct")
    add("--out", type=Path, metavar="OBJECTS.csv", help="where to write (default: standard output)")
    add("--labels", type=Path, metavar="LABELS.tif", help="also write each pixel's object number")
    add("--overwrite", action="store_true", help="replace these files if they exist")
    add(
        "--refraction-increment",
        type=inputs.number,
        default=REFRACTION_INCREMENT_UM3_PG,
        metavar="N",
        help="in µm³/pg, which is mL/g (default: %(default)s)",
    )
    add("--threshold", type=inputs.number, metavar="RAD", help="the phase at an outline (default: automatic)")
    add("--min-diameter", type=inputs.length("diameter"), metavar="L", help="leave out smaller objects")
    add("--no-split", action="store_true", help="count touching objects as one")


def run(arguments: argparse.Namespace) -> None:
    destinations = [path for path in (arguments.out, arguments.labels) if path]
    if arguments.labels and len(arguments.results) > 1:
        raise InputError("A label image belongs to one result: name only one, or leave out --labels.")
    if len({path.resolve() for path in destinations}) < len(destinations):
        raise InputError("The table and the label image need different names.")
    for path in destinations:
        check_destination(path, arguments.results, overwrite=arguments.overwrite)
    table = objects_csv(_measured(arguments))
    if arguments.out:
        write_bytes(arguments.out, table, overwrite=arguments.overwrite)
    else:
        sys.stdout.write(table.decode("utf-8-sig").replace("\r\n", "\n"))


def _measured(arguments: argparse.Namespace) -> Iterator[tuple[str, Objects]]:
    for path in arguments.results:
        result = read_result(path)
        objects = measure_objects(
            result,
            refraction_increment_um3_pg=arguments.refraction_increment,
            threshold_rad=arguments.threshold,
            min_diameter_um=arguments.min_diameter,
            split_touching=not arguments.no_split,
        )
        if arguments.labels:
            _write_labels(objects, result.pixel_um, arguments.labels, overwrite=arguments.overwrite)
        cut = sum(row.at_edge for row in objects.rows)
        things = "1 object" if objects.count == 1 else f"{objects.count:,} objects"
        say(f"{path}: {things} ({cut:,} cut by the edge), {objects.dry_mass_pg:,.1f} pg of dry mass.")
        for warning in result.warnings:
            say(f"Warning: {warning}")
        yield str(path), objects


def _write_labels(objects: Objects, pixel_um: float, path: Path, *, overwrite: bool) -> None:
    import tifffile

    scale = {"axes": "YX", "PhysicalSizeX": pixel_um, "PhysicalSizeY": pixel_um}
    with writing(path, overwrite=overwrite) as file:
        tifffile.imwrite(file, objects.labels, ome=True, metadata=scale, compression="zlib")
