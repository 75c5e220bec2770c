"""Micro-Manager's real demo adapters, from the mm-test-adapters package."""

import os
from pathlib import Path

import pytest

from dcod_hardware.profiles import load_profile

CONFIGURATION = """\
Property,Core,Initialize,0
Device,DHub,DemoCamera,DHub
Device,Camera,DemoCamera,DCam
Device,XY,DemoCamera,DXYStage
Device,Z,DemoCamera,DStage
Parent,Camera,DHub
Parent,XY,DHub
Parent,Z,DHub
Property,Core,Initialize,1
Property,Core,Camera,Camera
Property,Core,XYStage,XY
Property,Core,Focus,Z
Property,Camera,PixelType,16bit
Property,Camera,BitDepth,12
Property,Camera,OnCameraCCDXSize,96
Property,Camera,OnCameraCCDYSize,64
Property,Camera,Mode,Noise
Property,XY,Velocity,2
"""

RIG = """
micromanager_configuration = "demo.cfg"
optics = { wavelength = "532 nm", pixel = "6.5 um" }
camera = { driver = "micromanager", black_level = 100 }

[stage]
driver = "micromanager"
settle_s = 0
limits = { x = ["-10 mm", "10 mm"], y = ["-10 mm", "10 mm"], z = ["0 um", "250 um"] }
"""


def demo_profile(folder: Path, configuration=CONFIGURATION):
    """A camera, and a stage whose x and y travel at 2 mm/s."""
    os.environ["PYTEST_RUNNING"] = "1"  # or pymmcore-plus keeps a log in the home folder
    pytest.importorskip("pymmcore_plus")
    pytest.importorskip("mm_test_adapters")
    (folder / "demo.cfg").write_text(configuration)
    (folder / "demo.toml").write_text(RIG)
    return load_profile(folder / "demo.toml")
