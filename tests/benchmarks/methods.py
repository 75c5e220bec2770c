"""The speed of the paper's methods, and how well it is foretold: python -m tests.benchmarks.methods"""

import time

import torch

from dcod_core import Optics, Recipe, Run, prepare
from dcod_core.devices import choose_device
from dcod_core.heights import align_heights
from dcod_core.methods.duration import estimate_seconds
from dcod_core.reproduce.bench import REDUCED
from dcod_core.reproduce.experiments import EXPERIMENTS
from dcod_core.simulate import simulate


def record(distance_um, side_px=512):
    optics = Optics(wavelength_um=0.5323, pixel_um=1.12, distance_um=distance_um)
    return prepare(simulate("red-cells", optics, (side_px, side_px)).frame, optics)


def timed(work):
    begun_s = time.perf_counter()
    work()
    return time.perf_counter() - begun_s


def step_and_pause_s(hologram, recipe):
    """The time of a step, and the longest wait for a chance to stop. The first step finds its memory."""
    run = Run(hologram, recipe)
    next(run)
    times_s = [time.perf_counter()]
    times_s += [time.perf_counter() for _ in run]
    return (times_s[-1] - times_s[0]) / (recipe.iterations - 1), max(map(float.__sub__, times_s[1:], times_s))


def main():
    heights = [record(distance_um) for distance_um in (300, 350, 450)]
    on_cpu = choose_device(None).type == "cpu"
    print(f"{choose_device(None)}, {torch.get_num_threads()} threads")

    recipe = Recipe(method="dcod", iterations=6 if on_cpu else 500)
    step_s, pause_s = step_and_pause_s(heights[0], recipe)
    foretold_s = estimate_seconds(recipe, (512, 512)) / recipe.iterations
    print(f"dcod, a step at 512²: {step_s:.3f} s (goal: 1 s on two cores; foretold {foretold_s:.3f} s)")
    print(f"dcod, 35,000 steps at that pace: {35_000 * step_s:.0f} s (goal: 90 s on an H100)")
    print(f"dcod, longest wait for Stop: {pause_s:.2f} s (goal: 0.3 s)")

    recipe = Recipe(method="dcod", iterations=200, channels=REDUCED.channels)
    steps = REDUCED.steps * sum(experiment.decoders for experiment in EXPERIMENTS.values())
    minutes = step_and_pause_s(record(60, REDUCED.side_px), recipe)[0] * steps / 60
    print(f"reproduce, the reduced size's decoders: {minutes:.1f} min (goal: 15 min in all)")

    print(f"registering 3 heights: {timed(lambda: align_heights(heights)):.2f} s")
    for method, count in (("backprop", 1), ("twist", 1), ("multiheight", 3), ("fast", 1)):
        recipe = Recipe(method=method)
        seconds, foretold_s = (
            timed(Run(heights[:count], recipe).finish),
            estimate_seconds(recipe, (512, 512), count),
        )
        print(f"{method}, {count} × 512²: {seconds:.2f} s (foretold {foretold_s:.2f} s)")


if __name__ == "__main__":
    main()
