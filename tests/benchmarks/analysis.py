"""Preparing, focusing, measuring and drawing figures at three sizes: python -m tests.benchmarks.analysis"""

import timeit
from dataclasses import replace

import numpy as np

from dcod_core import Frame, Optics, Recipe, Reconstruction, prepare
from dcod_core.files.figures import figure_rgb, png_bytes
from dcod_core.focus import find_focus
from dcod_core.measure import measure_objects
from dcod_core.simulate import expose, simulate

OPTICS = Optics(wavelength_um=0.532, pixel_um=1.12, distance_um=450)
GOALS = {("prepare", 2464): " (goal 100 ms)", ("focus", 512): " (goal 1000 ms)"}


def raw_frame(photons):
    counts = (64 + photons).clip(0, 1023).astype(np.uint16)
    return Frame(counts=counts, bayer="BGGR", black_level=64, white_level=1023)


def jobs(shape):
    frame, truth = simulate("slide", OPTICS, shape, photons=2000)
    raw = raw_frame(frame.counts / 16)
    background = raw_frame(expose(np.ones(shape, np.float32), OPTICS, photons=2000).counts / 16)
    hologram = prepare(replace(raw, bayer=None), OPTICS)
    phase_rad = truth.phase_rad + np.random.default_rng(0).normal(0, 0.02, shape).astype(np.float32)
    result = Reconstruction(amplitude=truth.amplitude, phase_rad=phase_rad, optics=OPTICS, recipe=Recipe())
    yield "prepare", "raw Bayer with a background", lambda: prepare(raw, OPTICS, background=background)
    yield "focus", "with no range", lambda: find_focus(hologram)
    yield "measure", f"{len(truth.objects):,} cells", lambda: measure_objects(result)
    yield "figure", "as a PNG", lambda: png_bytes(figure_rgb(phase_rad, "phase", 1.12))


def main():
    for rows, columns in ((256, 256), (512, 512), (2464, 3280)):
        for name, detail, job in jobs((rows, columns)):
            seconds = min(timeit.repeat(job, number=1, repeat=3))
            print(f"{name} {columns}×{rows}, {detail}: {1000 * seconds:.0f} ms{GOALS.get((name, rows), '')}")


if __name__ == "__main__":
    main()
