"""Opening large experiments and stacks, saving captures, and 200 kills: python -m tests.benchmarks.files"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile

from dcod_core import Frame
from dcod_core.files.experiment import Experiment
from dcod_core.files.results import read_result, write_result
from tests.core.files import killing
from tests.core.files.samples import OPTICS, noise, result_of

FULL_FRAME = (2464, 3280)
OPEN_STACK = """
import json, sys, time
from pathlib import Path
from dcod_core.files.images import open_images
began = time.perf_counter()
with open_images(sys.argv[1]) as images:
    shape = images[len(images) - 1].counts.shape
status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
print(json.dumps([time.perf_counter() - began, len(images), int(status["VmHWM"].split()[0]) / 1024]))
"""


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def large_experiment(folder):
    experiment, frame = Experiment(folder, create=True), Frame(counts=noise((64, 64)))
    for number in range(2000):
        experiment.add_capture(frame, OPTICS, name=f"Slide {number}")

    def open_it():
        opened = Experiment(folder)
        assert len(opened.captures()) == 2000
        opened.results()

    print(f"open an experiment of 2,000 captures: {seconds(open_it):.2f} s (goal 1 s)")
    shutil.rmtree(folder / "index")
    print(f"the same, rebuilding a lost index: {seconds(open_it):.2f} s")


def large_stacks(folder):
    """The files are sparse, so they take no room on the disk."""
    shape = (10**10 // (FULL_FRAME[0] * FULL_FRAME[1] * 2) + 1, *FULL_FRAME)
    tifffile.imwrite(
        folder / "stack.ome.tif", shape=shape, dtype=np.uint16, bigtiff=True, metadata={"axes": "TYX"}
    )
    tifffile.imwrite(folder / "imagej.tif", shape=shape, dtype=np.uint16, imagej=True, truncate=True)
    np.lib.format.open_memmap(folder / "stack.npy", "w+", np.uint16, shape)
    for name in ("stack.ome.tif", "imagej.tif", "stack.npy"):
        printed = subprocess.run(
            [sys.executable, "-c", OPEN_STACK, folder / name], check=True, capture_output=True
        )
        elapsed_s, count, peak_mb = json.loads(printed.stdout)
        print(
            f"open {name} ({(folder / name).stat().st_size / 1e9:.0f} GB), read page {count}: "
            f"{elapsed_s:.2f} s, {peak_mb:.0f} MB (goal: not read whole)"
        )


def single_frames(folder):
    experiment = Experiment(folder, create=True)
    for shape in ((256, 256), FULL_FRAME):
        frame = Frame(counts=noise(shape) % 900 + 100)
        result = result_of(frame)
        works = {
            "save a capture": lambda frame=frame: experiment.add_capture(frame, OPTICS),
            "open it": lambda: experiment.frame(experiment.captures()[-1].number),
            "export its result": lambda result=result: write_result(result, folder / "a.tif", overwrite=True),
            "open the result": lambda: read_result(folder / "a.tif"),
        }
        for name, work in works.items():
            print(
                f"{shape[1]}×{shape[0]}, {name}: {np.median([seconds(work) for _ in range(5)]) * 1000:.0f} ms"
            )


def kills(folder):
    acknowledged = killing.kill_repeatedly(folder, kills=200)
    killing.check(folder, acknowledged)
    print(f"200 kills at random moments: all {len(acknowledged):,} acknowledged writes are whole (goal: all)")


def main():
    for benchmark in (large_experiment, large_stacks, single_frames, kills):
        with tempfile.TemporaryDirectory() as folder:
            benchmark(Path(folder))


if __name__ == "__main__":
    main()
