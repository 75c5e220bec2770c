"""Reconstruct every hologram of a folder, an experiment, a stack or a video. Run it again to resume."""

import argparse
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from dcod_app.cli import inputs, settings
from dcod_app.cli.progress import progress_bar, say
from dcod_core.batch import Batch
from dcod_core.batch.cluster import connect, run_on_cluster
from dcod_core.errors import DcodError, InputError
from dcod_core.files.stated import MissingOpticsError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="FOLDER", help="or an experiment, a stack or a video")
    add("--out", type=Path, metavar="FOLDER", help="where to write; if left out, into the experiment")
    add("--overwrite", action="store_true", help="make every result again")
    add(
        "--time-lapse",
        action=argparse.BooleanOptionalAction,
        help="start each result from the last (default: for pages and sequences, not for separate files)",
    )
    add("--scheduler", metavar="ADDRESS", help="compute on this Dask cluster, such as tcp://HOST:8786")
    inputs.add_reading_arguments(parser)
    settings.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    try:
        batch = Batch(
            arguments.source,
            arguments.out,
            inputs.reading(arguments),
            settings.recipe(arguments),
            distances_um=arguments.distance if len(arguments.distance) > 1 else (),
            time_lapse=arguments.time_lapse,
            overwrite=arguments.overwrite,
        )
    except MissingOpticsError as error:
        raise InputError(inputs.with_flags(error)) from error

    counts: Counter[str] = Counter()
    with ExitStack() as stack:
        if arguments.scheduler:
            client = stack.enter_context(connect(arguments.scheduler))
            if not client.nthreads():
                say("The cluster has no workers yet: waiting for one.")
            events = run_on_cluster(batch, client)
        else:
            events = batch.run()
        show = stack.enter_context(progress_bar(f"{len(batch.jobs):,} holograms"))
        for done, outcome in stack.enter_context(closing(events)):
            if outcome:
                counts[outcome.state] += 1
                label = "Failed" if outcome.state == "failed" else "Warning"
                for message in outcome.messages:
                    say(f"{outcome.job.name}: {label}: {message}")
            if counts["made"] or not outcome:  # what an earlier run did must not count towards the speed
                show(done)
    summary = f"{counts['made']:,} made, {counts['kept']:,} already there, {counts['failed']:,} failed."
    if counts["failed"]:
        raise DcodError(summary)
    say(summary)
