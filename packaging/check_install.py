"""Uses an installed or bundled dcod as an operator would, from an empty home folder.

On Linux it presses the window's keys with xdotool, so run it under xvfb-run.
Elsewhere it only opens the window.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageGrab
from scipy.io import savemat

from dcod_app.cli.main import VERBS
from dcod_core.files.results import read_result
from dcod_core.methods import METHODS

CHECKOUT = Path(__file__).resolve().parents[1]
PATIENCE_S = 300
OPTICS = ("--wavelength", "532nm", "--pixel", "1.12um", "--distance", "300um")


def check_resources(folder: Path) -> None:
    installed = next(folder.rglob("dcod_resources/icons/dcod.svg"))
    resources, docs = CHECKOUT / "resources/dcod_resources", CHECKOUT / "docs"
    wanted = [path.relative_to(resources) for path in resources.glob("[!_]*/*")]
    wanted += ["manual" / path.relative_to(docs) for path in (*docs.glob("*.md"), *docs.glob("images/*"))]
    missing = [path for path in wanted if not (installed.parents[1] / path).is_file()]
    assert not missing, f"not installed: {missing}"


def check_commands(program: Path, home: Path) -> None:
    def dcod(*words: str) -> str:
        done = subprocess.run([program, *words], cwd=home, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, f"dcod {' '.join(words)}\n{done.stderr}"
        return done.stdout

    for verb in VERBS:
        dcod(verb, "--help")
    report = dcod("doctor")
    assert "could not be checked" not in report, report

    dcod("simulate", "--size", "256x256", "--out", "cells.ome.tif", "--truth", "truth.npz")
    dcod("reconstruct", "cells.ome.tif", "--out", "result.ome.tif")
    with np.load(home / "truth.npz") as truth:
        likeness = np.corrcoef(read_result(home / "result.ome.tif").phase_rad.ravel(), truth["phase"].ravel())
    assert likeness[0, 1] > 0.8, f"the phase correlates with the truth by only {likeness[0, 1]:.2f}"
    dcod("measure", "result.ome.tif", "--out", "objects.csv")

    # Each method, reader and codec loads its own modules and libraries.
    counts = tifffile.imread(home / "cells.ome.tif")[:64, :64].astype(np.uint16)
    tifffile.imwrite(home / "lzw.tif", counts, compression="lzw")
    Image.fromarray(counts).save(home / "picture.png")
    savemat(home / "matlab.mat", {"hologram": counts})
    for name in ("picture.png", "matlab.mat"):
        dcod("reconstruct", name, *OPTICS, "--method", "backprop", "--out", f"{name}.ome.tif")
    for name, method in METHODS.items():
        steps = ("--iterations", "2") if "iterations" in method.settings else ()
        second_height = ("lzw.tif",) if name == "multiheight" else ()
        optics = (*OPTICS, "--distance", "350um") if second_height else OPTICS
        dcod(
            "reconstruct",
            "lzw.tif",
            *second_height,
            *optics,
            "--method",
            name,
            *steps,
            "--out",
            f"{name}.ome.tif",
        )


def check_window(program: Path, home: Path, screenshots: Path | None) -> None:
    with subprocess.Popen([program, "--rig", "simulated"], cwd=home) as window:

        def wait(condition: Callable[[], object], what: str) -> None:
            deadline = time.monotonic() + PATIENCE_S
            while not condition():
                assert window.poll() is None, f"the window closed before {what}"
                assert time.monotonic() < deadline, f"there was no {what}"
                time.sleep(1)

        try:
            if sys.platform == "linux":
                press_keys(wait, home, screenshots)
                assert window.wait(PATIENCE_S) == 0, "the window did not close cleanly"
            else:
                settled = time.monotonic() + 30
                wait(lambda: time.monotonic() > settled, "half a minute had passed")
        finally:
            window.kill()
            faults = "".join(log.read_text("utf-8") for log in home.rglob("dcod.log"))
            assert not faults, faults


def press_keys(
    wait: Callable[[Callable[[], object], str], None], home: Path, screenshots: Path | None
) -> None:
    def press(title: str, keys: str) -> bool:
        command = [
            "xdotool",
            "search",
            "--onlyvisible",
            "--name",
            title,
            "windowfocus",
            "--sync",
            "key",
            keys,
        ]
        return subprocess.run(command, capture_output=True).returncode == 0

    def photograph(name: str) -> None:
        if screenshots:
            time.sleep(2)
            ImageGrab.grab().save(screenshots / f"{name}.png")

    def made(pattern: str) -> Callable[[], object]:
        return lambda: any(home.glob(f"Documents/dcod/*/{pattern}"))

    def capture() -> object:
        press("dcod$", "space")  # it does nothing until the camera is open
        time.sleep(5)
        return made("captures/*.ome.tif")()

    wait(capture, "capture")
    photograph("capture")
    press("dcod$", "Return")
    wait(made("results/*.ome.tif"), "result")
    photograph("reconstruct")
    press("dcod$", "ctrl+e")
    for ending in (".ome.tif", " phase.png", " objects.csv"):
        wait(made(f"exports/*{ending}"), f"exported{ending}")
    photograph("export")
    press("dcod$", "F1")
    wait(lambda: press("dcod manual", "Home"), "manual")
    photograph("manual")
    press("dcod manual", "Escape")
    press("dcod$", "ctrl+q")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the environment or the bundle")
    parser.add_argument("program", type=Path, help="its dcod command")
    parser.add_argument("--screenshots", type=Path, metavar="FOLDER", help="keep a picture of each step")
    arguments = parser.parse_args()
    program = arguments.program.absolute()
    if arguments.screenshots:
        arguments.screenshots.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        for name in [name for name in os.environ if name.startswith(("XDG_", "QT_", "WAYLAND_", "PYTHON"))]:
            del os.environ[name]
        os.environ.update(HOME=home, WIN_PD_OVERRIDE_LOCAL_APPDATA=home, WIN_PD_OVERRIDE_PERSONAL=home)
        check_resources(arguments.folder)
        print("The icons, the rig profiles and the manual are there.", flush=True)
        check_commands(program, Path(home))
        print("The commands simulate, reconstruct by every method, and measure.", flush=True)
        check_window(program, Path(home), arguments.screenshots)
        print(
            "The window captures, reconstructs and exports."
            if sys.platform == "linux"
            else "The window opens."
        )


if __name__ == "__main__":
    main()
