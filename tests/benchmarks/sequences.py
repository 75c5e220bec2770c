"""A 1,000-frame time-lapse, stitching and backgrounds. Run as: python -m tests.benchmarks.sequences"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from dcod_core import Recipe, Reconstruction, phantoms
from dcod_core.files.experiment import Experiment
from dcod_core.stitching import Tile, stitch
from dcod_hardware.backgrounds import take_background
from dcod_hardware.rig import open_rig
from dcod_hardware.sequences import Plan, record
from tests.hardware.motion.benches import small_profile, stage_settings

FRAMES = 1000


def resident_mb():
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmRSS"].split()[0]) / 1024


def time_lapse(label, size_px, recipe):
    with tempfile.TemporaryDirectory() as folder, open_rig(small_profile(size_px, size_px)) as rig:
        began_at = time.perf_counter()
        reports = record(Plan(time_points=FRAMES), rig, Experiment(folder, create=True), recipe)
        used_mb = [resident_mb() for report in reports if (report.result if recipe else report.capture)]
        rate = FRAMES / (time.perf_counter() - began_at)
    assert len(used_mb) == FRAMES
    early_mb, late_mb = np.median(used_mb[50:150]), np.median(used_mb[-100:])
    print(
        f"time-lapse of {FRAMES:,} frames of {size_px}², {label}: {early_mb:.0f} MB at frame 100, "
        f"{late_mb:.0f} MB at the end (goal: flat; the frames are {FRAMES * size_px**2 * 2 / 1e6:.0f} MB), "
        f"{rate:.0f} frames/s"
    )


def full_frames():
    rows, columns = 2464, 3280
    with open_rig(small_profile(stage=stage_settings("simulated", speed_um_s=1e6))) as rig:
        random = np.random.default_rng(0)
        frame = replace(rig.capture(), counts=random.integers(300, 340, (rows, columns), np.uint16))
        rig.capture = lambda: replace(frame, counts=np.roll(frame.counts, 2 * random.integers(999)))
        for name, moving in (("mean", False), ("median", True)):
            began_at = time.perf_counter()
            take_background(rig, moving=moving)
            print(
                f"{name} background of IMX219 frames, less exposure: {time.perf_counter() - began_at:.1f} s"
            )
        optics = rig.optics
    step_y, step_x = round(0.8 * rows), round(0.8 * columns)
    slide = phantoms.draw("slide", (rows + step_y, columns + step_x), optics.pixel_um)

    def tile(top, left):
        area = slice(top, top + rows), slice(left, left + columns)
        planes = {"amplitude": slide.amplitude[area], "phase_rad": slide.phase_rad[area]}
        told_um = (np.array([left, top]) + random.uniform(-20, 20, 2)) * optics.pixel_um
        return Tile(lambda: Reconstruction(**planes, optics=optics, recipe=Recipe()), *told_um)

    began_at = time.perf_counter()
    picture = stitch([tile(top, left) for top in (0, step_y) for left in (0, step_x)])
    seconds, error_rad = time.perf_counter() - began_at, np.std(picture.phase_rad - slide.phase_rad)
    print(f"stitching 2×2 full IMX219 frames, each up to 20 px off: {seconds:.1f} s, {error_rad:.4f} rad RMS")


if __name__ == "__main__":
    time_lapse("captured and kept", 512, None)
    time_lapse("also back-propagated", 192, Recipe(method="backprop"))
    full_frames()
