"""Turn a hologram, or several heights of one sample, into amplitude and phase."""

import argparse
import gc
from pathlib import Path

from dcod_app.cli import inputs, settings
from dcod_app.cli.progress import progress_bar, say
from dcod_core.engine import Run
from dcod_core.files.results import check_result_destination, checkpoint_path, read_result, write_result
from dcod_core.lengths import format_length
from dcod_core.methods import method_named
from dcod_core.methods.base import Step


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_arguments(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="RESULT.ome.tif", help="where to write")
    parser.add_argument("--overwrite", action="store_true", help="replace the result if it exists")
    parser.add_argument("--start", type=Path, metavar="RESULT", help="an earlier result to carry on from")
    settings.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    recipe, out = settings.recipe(arguments), arguments.out
    sources = filter(None, [*arguments.files, arguments.background, arguments.start])
    check_result_destination(out, sources, overwrite=arguments.overwrite)
    holograms = inputs.load_holograms(arguments)
    start = read_result(arguments.start) if arguments.start else None
    if start and len(holograms) == 1 and holograms[0].optics.distance_um is None:
        holograms = (holograms[0].refocused(start.optics.distance_um),)

    checkpoint = checkpoint_path(out) if method_named(recipe.method).checkpoints else None
    reconstruction = Run(holograms, recipe, start=start, checkpoint=checkpoint)
    if checkpoint:
        _announce_long_run(reconstruction, checkpoint)
    with progress_bar(recipe.method) as show:
        show(_first_step(reconstruction).done)
        for step in reconstruction:
            show(step.done)
    result = write_result(reconstruction.result(), out, overwrite=arguments.overwrite)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)

    if any(hologram.optics.distance_um is None for hologram in holograms):
        say(f"Found the focus at {', '.join(map(format_length, result.distances_um))}.")
    for warning in result.warnings:
        say(f"Warning: {warning}")


def _first_step(reconstruction: Run) -> Step:
    """It imports torch, whose many objects all live to the end: searching them for garbage is wasted time."""
    gc.disable()
    try:
        return next(reconstruction)
    finally:
        gc.freeze()
        gc.enable()


def _announce_long_run(reconstruction: Run, checkpoint: Path) -> None:
    from dcod_core.methods.duration import LONG_RUN_S, duration_in_words, estimate_seconds

    if checkpoint.exists():
        say(f"Resuming from {checkpoint}.")
        return
    request = reconstruction.request
    rows, columns = request.holograms[0].intensity.shape
    seconds = estimate_seconds(request.recipe, (rows, columns), len(request.holograms))
    if seconds > LONG_RUN_S:
        say(f"This will take {duration_in_words(seconds)}. If it is stopped, the same command resumes it.")
