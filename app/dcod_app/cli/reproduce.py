"""Redraw the experiments of the DCOD paper (Niknam et al., 2021) as PNG figures and CSV tables."""

import argparse
from pathlib import Path

from dcod_app.cli.progress import progress_bar, say
from dcod_core.files import atomic
from dcod_core.methods.duration import duration_in_words, estimate_seconds
from dcod_core.recipe import Recipe
from dcod_core.reproduce.bench import Bench
from dcod_core.reproduce.experiments import EXPERIMENTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="FOLDER", help="where to write")
    add("--overwrite", action="store_true", help="replace figures and tables that exist")
    add("--figure", type=int, choices=EXPERIMENTS, action="append", help="only this one; may be repeated")
    add("--data", type=Path, metavar="FOLDER", help="a copy of github.com/farhadnkm/DCOD (default: phantoms)")
    add("--full", action="store_true", help="the paper's size, which needs a GPU (default: a reduced size)")
    add("--iterations", type=int, metavar="N", help="steps of each DCOD run (default: those of the size)")
    add("--seed", type=int, default=0, metavar="N", help="of the decoders and the cells (default: 0)")
    add("--device", choices=("cpu", "cuda", "mps"), help="(default: the fastest that is present)")


def run(arguments: argparse.Namespace) -> None:
    experiments = [EXPERIMENTS[number] for number in sorted(set(arguments.figure or EXPERIMENTS))]
    decoders = sum(experiment.decoders for experiment in experiments)
    recipe = Recipe(
        method="dcod", iterations=arguments.iterations, seed=arguments.seed, device=arguments.device
    )
    with progress_bar("reproduce") as show:
        bench = Bench(
            recipe, full=arguments.full, data=arguments.data, on_progress=lambda done: show(done / decoders)
        )
        seconds = 0.0
        for experiment in experiments:
            # Reading the data now spares a refusal after hours of work.
            sizes = [bench.specimen(name).size for name in experiment.specimens]
            size = sizes[0] if sizes else bench.size
            seconds += experiment.decoders * estimate_seconds(
                bench.recipe(size), (size.side_px, size.side_px)
            )
        atomic.make_folder(arguments.out)
        for experiment in experiments:
            for name in experiment.files:
                atomic.check_writable(arguments.out / name, overwrite=arguments.overwrite)
        scale = "full" if arguments.full else "reduced"
        say(f"At the {scale} size this will take {duration_in_words(seconds)}.")
        for experiment in experiments:
            for name, content in zip(experiment.files, experiment.run(bench), strict=True):
                atomic.write_bytes(arguments.out / name, content, overwrite=arguments.overwrite)
                say(f"Wrote {arguments.out / name}")
