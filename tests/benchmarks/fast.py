"""The default method's speed and quality on our own phantoms: python -m tests.benchmarks.fast [--huge]"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile

from dcod_core import Optics, Recipe, Run, prepare
from dcod_core.calibrate import calibrate
from dcod_core.phantoms import draw
from dcod_core.reproduce.indices import field_error
from dcod_core.simulate import expose, sensor_intensity, simulate

OPTICS = Optics(wavelength_um=0.532, pixel_um=1.12, distance_um=300)
FLAGS = ["--wavelength", "532nm", "--pixel", "1.12um", "--distance", "300um"]
# Other optics and seeds than those on which the prior was tuned.
OTHER_OPTICS = Optics(wavelength_um=0.48, pixel_um=1.55, distance_um=650)


def timed(work):
    begun_s = time.perf_counter()
    return work(), time.perf_counter() - begun_s


def command(counts):
    """Wall time and peak memory of the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        tifffile.imwrite(path := Path(folder, "hologram.tif"), counts.astype(np.uint16))
        arguments = [
            sys.executable,
            "-m",
            "dcod_app",
            "reconstruct",
            path,
            "--out",
            f"{folder}/r.ome.tif",
            *FLAGS,
        ]
        # A child's peak includes its parent's, so a small process stands in between.
        report = (
            "import subprocess as s, resource as r, sys; s.run(sys.argv[1:], check=True, stderr=s.DEVNULL);"
        )
        report += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
        peak_kb, seconds = timed(lambda: subprocess.check_output([sys.executable, "-c", report, *arguments]))
    return f"{seconds:.1f} s, {int(peak_kb) / 1e6:.2f} GB"


def speed():
    for shape in ((256, 256), (512, 512), (1200, 1600), (2464, 3280)):
        frame, truth = simulate("slide", OPTICS, shape)
        print(f"command {shape[1]}×{shape[0]}: {command(frame.counts)}", flush=True)
        print(f"  calibrate and unwrap: {timed(lambda truth=truth: calibrate(truth.field**3))[1]:.2f} s")

    def hologram(x_um):
        sample = draw("slide", (512, 512), OPTICS.pixel_um, centre_um=(x_um, 0), margin_px=96)
        return prepare(expose(sensor_intensity(sample, OPTICS), OPTICS, seed=x_um), OPTICS)

    Run(hologram(0), Recipe(iterations=2)).finish()
    first, first_s = timed(Run(hologram(0)).finish)
    _, next_s = timed(Run(hologram(2), start=first).finish)
    print(f"Python 512×512: {first_s:.2f} s; the next frame of a time-lapse: {next_s / first_s:.2f} of that")


def quality():
    print("error of backprop, fast, fast at 200 photons a pixel, fast with the distance 2 % off")
    for phantom in ("slide", "red-cells", "beads", "thick-cell", "bars", "phase-bars", "tissue", "scene"):
        bright, dim = (simulate(phantom, OTHER_OPTICS, (256, 256), photons=n, seed=11) for n in (5000, 200))
        hologram = prepare(bright.frame, OTHER_OPTICS)
        runs = [
            Run(hologram, Recipe(method="backprop")),
            Run(hologram),
            Run(prepare(dim.frame, OTHER_OPTICS)),
            Run(hologram.refocused(1.02 * OTHER_OPTICS.distance_um)),
        ]
        print(
            f"{phantom:12}",
            *(f"{field_error(run.finish().field, bright.truth.field):.2f}" for run in runs),
            flush=True,
        )


if __name__ == "__main__":
    print(f"{os.cpu_count()} cores")
    if "--huge" in sys.argv:
        print("command 10328×7760:", command(simulate("slide", OPTICS, (7760, 10328)).frame.counts))
    else:
        speed()
        quality()
