"""The desktop bundle, made by PyInstaller from the dcod that is installed. See docs/install.md."""

import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import torch
from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE
from PyInstaller.config import CONF
from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

import dcod_resources

here = Path(CONF["specpath"])
resources = Path(dcod_resources.__file__).parent

if torch.version.cuda:
    sys.exit("This torch is a CUDA build of several gigabytes. Install the CPU build: see docs/install.md.")
if not (resources / "manual").is_dir():
    sys.exit(
        "An editable install has no manual to bundle. Use a new environment, and pip install without -e."
    )

# PyInstaller makes the .ico and the .icns from a PNG.
icon = str(Path(CONF["workpath"], "dcod.png"))
drawing = QImageReader(str(resources / "icons/dcod.svg"))
drawing.setScaledSize(QSize(1024, 1024))
if not drawing.read().save(icon):
    sys.exit(f"The icon could not be drawn: {drawing.errorString()}")

# Commands, methods and file readers are imported by name, and so are the codecs of compressed TIFFs.
by_name = ("dcod_app", "dcod_core", "dcod_hardware", "imagecodecs", "serial.urlhandler")
found = Analysis(
    [str(here / "start.py")],
    hiddenimports=[module for package in by_name for module in collect_submodules(package)],
    # The metadata gives the versions for `dcod doctor`, and each library's licence.
    datas=collect_data_files("dcod_resources") + copy_metadata("dcod", recursive=True),
    excludes=["dask", "distributed", "gpiozero", "picamera2", "pymmcore_plus", "tkinter"],
    hooksconfig={"matplotlib": {"backends": "Agg"}},
)

unwanted = (
    # The computer's graphics driver may need a newer C++ library than the one here.
    "libstdc++.so*",
    "libgcc_s.so*",
    # torch's own test programs
    "torch/bin/test_*",
    "torch/bin/*Test",
    "torch/bin/protoc*",
    "torch/test/*",
)
files = [entry for entry in found.binaries + found.datas if not any(map(Path(entry[0]).match, unwanted))]
modules = PYZ(found.pure)


def executable(name, *, console):
    picture = None if sys.platform == "linux" else icon
    return EXE(modules, found.scripts, exclude_binaries=True, name=name, console=console, icon=picture)


executables = [executable("dcod", console=True)]
if sys.platform != "linux":
    # On these systems a program has either a terminal or none. A macOS app starts its first one.
    executables.insert(0, executable("dcod-window", console=False))
folder = COLLECT(*executables, files, name="dcod")

if sys.platform == "linux":
    shutil.copy(here / "add-to-menu", folder.name)
elif sys.platform == "darwin":
    BUNDLE(
        folder,
        name="dcod.app",
        icon=icon,
        version=version("dcod"),
        info_plist={
            "LSBackgroundOnly": False,
            "NSCameraUsageDescription": "dcod records holograms with the microscope's camera.",
            "NSLocalNetworkUsageDescription": "dcod connects to a microscope on your network.",
        },
    )
