"""Raw decoding, the preview and the network. Run as: python -m tests.benchmarks.cameras"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from dcod_core import Frame, prepare, raw
from dcod_hardware.profiles import load_profile, simulated_profile
from dcod_hardware.rig import open_rig
from tests.hardware.remote.server_process import SMALL_RIG, Server, eventually

WIDTH, HEIGHT = 3280, 2464


def median_ms(action, repeats=7):
    times = []
    for _ in range(repeats):
        began_at = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - began_at))
    return statistics.median(times)


def decoding(rig):
    counts, optics = rig.capture().counts, load_profile("paper").optics.stated.complete()
    groups = counts.reshape(HEIGHT, -1, 4)
    low_bits = sum((groups[..., i : i + 1] & 3) << 2 * i for i in range(4))
    streams = {
        "SBGGR16": (counts << 6).view(np.uint8),
        "SBGGR10_CSI2P": np.dstack([groups >> 2, low_bits]).reshape(HEIGHT, -1).astype(np.uint8),
    }
    for name, rows in streams.items():

        def to_hologram(name=name, rows=rows):
            counts = raw.decode(rows, raw.parse_format(name), WIDTH, 10)
            prepare(Frame(counts=counts, black_level=64, white_level=1023, bayer="BGGR"), optics)

        print(f"raw IMX219 frame ({name}) to hologram: {median_ms(to_hologram):.0f} ms (goal: 100 ms)")


def preview(label, rig, seconds=4):
    camera = rig.camera
    eventually(camera.preview, timeout_s=120)
    shown, ends_at = set(), time.perf_counter() + seconds
    while time.perf_counter() < ends_at:
        shown.add(camera.preview().number)
        time.sleep(0.005)
    print(f"preview, {label}: {(len(shown) - 1) / seconds:.1f} frames/s (goal: 20)")
    # After seconds of streaming, any backlog would delay the sight of the light going off.
    began_at = time.perf_counter()
    rig.light.switch(False)
    eventually(lambda: camera.preview().levels.median < 0.02)
    print(f"preview's delay, {label}: {1000 * (time.perf_counter() - began_at):.0f} ms (goal: a few frames)")


def main():
    with open_rig(simulated_profile()) as rig:
        preview("640×512", rig)
    with open_rig(simulated_profile(width=WIDTH, height=HEIGHT)) as rig:
        decoding(rig)
        preview("3280×2464", rig)
    full_size = SMALL_RIG.replace("width = 96, height = 64", f"width = {WIDTH}, height = {HEIGHT}")
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder), full_size) as server,
        open_rig(server.profile) as rig,
    ):
        rig.light.switch(True)
        rig.capture()
        print(f"full frame captured across loopback: {median_ms(rig.capture):.0f} ms (goal: 500 ms)")
        preview("3280×2464 across loopback", rig)


if __name__ == "__main__":
    main()
