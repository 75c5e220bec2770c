"""Take a frame or a sequence with a rig, and keep it in an experiment. The sequence flags combine."""

import argparse
import re
import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dcod_app.cli.inputs import length, number
from dcod_app.cli.progress import progress_bar, say
from dcod_core.errors import DcodError, InputError
from dcod_core.files.experiment import Experiment
from dcod_core.methods import METHODS
from dcod_core.recipe import Recipe
from dcod_hardware.backgrounds import take_background
from dcod_hardware.exposure import assess, auto_expose
from dcod_hardware.profiles import load_profile
from dcod_hardware.protocols import Exposure
from dcod_hardware.rig import Rig, open_rig
from dcod_hardware.sequences import Place, Plan, record
from dcod_hardware.stages.manual import ManualStage

_SECONDS = {"us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--rig", required=True, metavar="NAME|FILE", help="the microscope, such as simulated")
    add("--out", required=True, type=Path, metavar="FOLDER", help="the experiment to start or add to")
    add("--exposure", type=_exposure, metavar="T|auto", help="such as 5ms (default: the profile's)")
    add("--gain", type=number, metavar="N", help="(default: the profile's)")
    add(
        "--background",
        choices=("empty", "moving"),
        help="take a background instead: with the slide out, or while it moves",
    )
    add("--reconstruct", action="store_true", help="reconstruct meanwhile, and stitch a tile scan")
    add("--method", choices=METHODS, help="reconstruct with this method (default: fast)")
    add = parser.add_argument_group("sequence").add_argument
    add("--heights", type=int, default=1, metavar="N", help="from the present height, away from the sensor")
    add("--step", type=length("step"), metavar="L", help="between heights (default: 20um)")
    add("--frames", type=int, default=1, metavar="N", help="the time points of a time-lapse")
    add("--interval", type=_seconds, metavar="T", help="between them, such as 30s or 5min (default: none)")
    add("--dark-between", action="store_true", help="put the light off between time points")
    add(
        "--position",
        type=_place,
        action="append",
        default=[],
        metavar="X,Y[,Z]",
        help="a place to visit, once for each: --position=-1mm,250um",
    )
    add("--tiles", type=_grid, metavar="COLUMNSxROWS", help="a scan centred on the stage, such as 3x2")
    add("--overlap", type=number, metavar="PERCENT", help="of neighbouring tiles (default: 20)")


def run(arguments: argparse.Namespace) -> None:
    plan, recipe = _plan(arguments), _recipe(arguments)
    profile = load_profile(arguments.rig)
    with open_rig(profile) as rig:
        experiment = Experiment(arguments.out, create=True)
        if rig.stage and isinstance(rig.stage.driver, ManualStage):
            rig.stage.driver.prompt = _ask_operator
        _expose(rig, arguments)
        if arguments.background:
            _background(rig, experiment, moving=arguments.background == "moving")
        else:
            _sequence(plan, rig, experiment, recipe)


def _plan(arguments: argparse.Namespace) -> Plan:
    for flag, given, needed, present in (
        ("--step", arguments.step is not None, "--heights", arguments.heights != 1),
        ("--interval", arguments.interval is not None, "--frames", arguments.frames != 1),
        ("--dark-between", arguments.dark_between, "--frames", arguments.frames != 1),
        ("--overlap", arguments.overlap is not None, "--tiles", arguments.tiles),
    ):
        if given and not present:
            raise InputError(f"{flag} does nothing without {needed}: add that, or leave it out.")
    default = Plan()
    plan = Plan(
        heights=arguments.heights,
        height_step_um=default.height_step_um if arguments.step is None else arguments.step,
        time_points=arguments.frames,
        interval_s=arguments.interval or 0.0,
        dark_between=arguments.dark_between,
        positions=tuple(arguments.position),
        tiles=arguments.tiles,
        overlap=default.overlap if arguments.overlap is None else arguments.overlap / 100,
    )
    if arguments.background and (plan != default or arguments.reconstruct or arguments.method):
        raise InputError("--background takes only the background: run the sequence as a second command.")
    return plan


def _recipe(arguments: argparse.Namespace) -> Recipe | None:
    if not (arguments.reconstruct or arguments.method):
        return None
    recipe = Recipe(method=arguments.method) if arguments.method else Recipe()
    if arguments.heights < (fewest := METHODS[recipe.method].heights[0]):
        raise InputError(f"The method {recipe.method} needs at least {fewest} heights: add --heights.")
    return recipe


def _expose(rig: Rig, arguments: argparse.Namespace) -> None:
    camera, automatic = rig.camera, arguments.exposure == "auto"
    if automatic and arguments.gain is not None:
        raise InputError("--exposure auto chooses the gain too: leave --gain out.")
    if automatic:
        if rig.light:
            rig.light.switch(True)
        chosen = auto_expose(camera)
        say(f"Exposure {chosen.time_ms:.4g} ms at gain {chosen.gain:.3g}.")
        return
    time_ms = None if arguments.exposure is None else 1000 * arguments.exposure
    for name, value, span, unit in (
        ("exposure", time_ms, camera.info.exposure_range_ms, " ms"),
        ("gain", arguments.gain, camera.info.gain_range, ""),
    ):
        if value is not None and not (span and span[0] <= value <= span[1]):
            offer = f"must be from {span[0]:g} to {span[1]:g}{unit}" if span else "cannot be set from here"
            raise InputError(f"The {name} of the {camera.info.name} {offer}.")
    if time_ms or arguments.gain:
        camera.set_exposure(
            Exposure(time_ms or camera.exposure.time_ms, arguments.gain or camera.exposure.gain)
        )


def _background(rig: Rig, experiment: Experiment, *, moving: bool) -> None:
    if moving and (rig.stage is None or rig.stage.by_hand):
        say("Keep moving the slide until the bar is full.")
    with progress_bar("Background") as show:
        background = take_background(rig, moving=moving, report=lambda done, text: show(done))
    assert background
    experiment.add_background(background, rig.optics)
    say(f"The background is in {experiment.folder}, for captures with the same exposure and gain.")


def _sequence(plan: Plan, rig: Rig, experiment: Experiment, recipe: Recipe | None) -> None:
    stopped, kept, failures = threading.Event(), 0, 0
    said: set[str] = set()
    try:
        with (
            _stopping_on_interrupt(stopped, rig),
            progress_bar("Capturing") as show,
            closing(record(plan, rig, experiment, recipe, stopped)) as reports,
        ):
            for report in reports:
                show(report.done)
                remarks = [*report.warnings, report.failure]
                if report.capture:
                    kept += 1
                    print(experiment.path(report.capture.number), flush=True)
                    if kept == 1:
                        remarks.append(assess(experiment.frame(report.capture.number)).warning)
                if report.result:
                    print(report.result, flush=True)
                failures += bool(report.failure)
                for remark in remarks:
                    if remark and remark not in said:
                        said.add(remark)
                        say(remark)
    finally:
        if kept:
            say(f"{kept} of {plan.shot_count} captures are in {experiment.folder}.")
    if stopped.is_set():
        raise KeyboardInterrupt
    if failures:
        raise DcodError(f"{failures} of the reconstructions failed, as told above. Their captures are kept.")


@contextmanager
def _stopping_on_interrupt(stopped: threading.Event, rig: Rig) -> Iterator[None]:
    """The first Ctrl+C lets a frame that is on its way reach the disk. A second does not wait."""

    def stop(number: int, frame: object) -> None:
        signal.signal(signal.SIGINT, previous)
        # Setting an event takes a lock, which the interrupted code may be holding.
        threading.Thread(target=stopped.set).start()

    previous = signal.getsignal(signal.SIGINT)
    if not (rig.stage and rig.stage.by_hand):  # its prompt ends only by an exception
        signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def _ask_operator(text: str, stopped: threading.Event) -> bool:
    say(f"{text} Then press Enter.")
    try:
        input()
    except EOFError:
        return False
    return True


def _seconds(text: str) -> float:
    match = re.fullmatch(r"\s*([0-9]{1,9}(?:[.,][0-9]{1,9})?|[.,][0-9]{1,9})\s*(\w+)\s*", text.lower())
    if not match or match[2] not in _SECONDS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number with one of us, ms, s, min or h")
    return number(match[1]) * _SECONDS[match[2]]


def _exposure(text: str) -> float | str:
    return "auto" if text.lower() == "auto" else _seconds(text)


def _place(text: str) -> Place:
    # Only a comma that follows a unit parts two lengths, so that 0,5mm is still one.
    parts = re.split(r"(?<=[^\W\d])\s*,", text)
    if len(parts) not in (2, 3):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not two or three lengths with units, such as 1mm,250um"
        )
    x_um, y_um, *z_um = map(length("position"), parts)
    return Place(x_um=x_um, y_um=y_um, z_um=z_um[0] if z_um else None)


def _grid(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*[xX×]\s*([0-9]{1,9})\s*", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not columns and rows, such as 3x2")
    return int(match[1]), int(match[2])
