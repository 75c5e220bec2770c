"""List the versions, GPU, cameras, ports and profiles, and say what to do about what is missing."""

import argparse
import os
import platform
import sys
from collections.abc import Callable, Iterator
from importlib import import_module, metadata
from importlib.util import find_spec
from typing import NamedTuple

from dcod_core.errors import DcodError


class Finding(NamedTuple):
    text: str
    advice: str | None = None  # given when something is missing or wrong


_PACKAGES = ("dcod", "numpy", "opencv-python-headless", "torch", "PySide6-Essentials", "pyqtgraph", "aiohttp")
_SERVER_ONLY = "A server does not need it. For the whole application, install dcod with its dependencies."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are none."""


def run(arguments: argparse.Namespace) -> None:
    checks: dict[str, Callable[[], Iterator[Finding]]] = {
        "Versions": _versions,
        "Window": _window,
        "GPU": _gpu,
        "Raspberry Pi cameras": _pi_cameras,
        "USB cameras": _usb_cameras,
        "Micro-Manager": _micromanager,
        "Serial ports": _serial_ports,
        "Rig profiles": _profiles,
    }
    for title, check in checks.items():
        print(title, flush=True)
        try:
            for finding in check():
                _show(finding)
        except Exception as error:  # a broken package is what this command is here to report
            _show(Finding(f"could not be checked ({error})", "Install the package that it names again."))


def _show(finding: Finding) -> None:
    print(f"  {'-' if finding.advice else '+'} {finding.text}")
    if finding.advice:
        print(f"      {finding.advice}")


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _versions() -> Iterator[Finding]:
    yield Finding(f"Python {platform.python_version()} on {platform.platform()}, {os.cpu_count()} cores")
    yield Finding(", ".join(f"{name} {version}" for name in _PACKAGES if (version := _version(name))))
    if _version("opencv-python"):
        yield Finding(
            "opencv-python brings Qt plugins that clash with the window's",
            "Run: pip uninstall opencv-python, then pip install --force-reinstall opencv-python-headless",
        )


def _window() -> Iterator[Finding]:
    if not find_spec("PySide6"):
        yield Finding("Qt is not installed, so there is no window", _SERVER_ONLY)
        return
    import_module("PySide6.QtWidgets")
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        yield Finding("there is no display", "Open the window from a desktop. The commands work without one.")
    else:
        yield Finding("Qt loads")


def _gpu() -> Iterator[Finding]:
    if not find_spec("torch"):
        yield Finding("torch is not installed, so this computer cannot reconstruct", _SERVER_ONLY)
        return
    import torch

    from dcod_core.devices import choose_device

    device = choose_device(None)
    if device.type == "cuda":
        card = torch.cuda.get_device_properties(device)
        yield Finding(f"{card.name}, {card.total_memory / 2**30:.0f} GiB (--device cuda)")
    elif device.type == "mps":
        yield Finding("Apple's GPU (--device mps)")
    else:
        cure = "update its driver" if torch.version.cuda else "install a CUDA build of torch from pytorch.org"
        yield Finding("none: reconstructions run on the CPU", f"If there is an NVIDIA card, {cure}.")


def _pi_cameras() -> Iterator[Finding]:
    from dcod_hardware.cameras.pi import attached_models

    try:
        models = attached_models()
    except DcodError as error:
        yield Finding("none", str(error))
        return
    for index, model in enumerate(models):
        yield Finding(f'{model}: driver = "picamera2", index = {index}')
    if not models:
        yield Finding("none", "Switch the Pi off and reseat both ends of the ribbon cable.")


def _usb_cameras() -> Iterator[Finding]:
    from dcod_hardware.cameras.usb import attached_cameras

    cameras = attached_cameras()
    for index, name in cameras.items():
        yield Finding(f'{name}: driver = "usb", index = {index}')
    if not cameras:
        yield Finding("none", "Plug one in, and close other programs that use it.")


def _micromanager() -> Iterator[Finding]:
    from dcod_hardware.micromanager import adapter_folder

    try:
        folder = adapter_folder()
    except DcodError as error:
        yield Finding("not installed", str(error))
        return
    if folder:
        yield Finding(f"pymmcore-plus {_version('pymmcore-plus')}, with the adapters in {folder}")
    else:
        yield Finding("no adapters that suit pymmcore-plus", "Run mmcore install, or set MICROMANAGER_PATH.")


def _serial_ports() -> Iterator[Finding]:
    from serial.tools.list_ports import comports

    ports = sorted(comports())
    for port in ports:
        barred = sys.platform == "linux" and not os.access(port.device, os.R_OK | os.W_OK)
        advice = "You may not open it. Run sudo usermod -aG dialout $USER, then log in again."
        yield Finding(f'{port.description}: port = "{port.device}"', advice if barred else None)
    if not ports:
        yield Finding("none", "For a motorised stage, plug in its board with a cable that carries data.")


def _profiles() -> Iterator[Finding]:
    from dcod_hardware.profiles import load_profile, own_folder, profile_names

    for name in profile_names():
        try:
            yield Finding(f"{name}: {load_profile(name).name}")
        except DcodError as error:
            yield Finding(f"{name}: broken", str(error))
    yield Finding(f"your own go in {own_folder()}")
