"""Loads torch while the operator is still looking at the live view, without stalling the window."""

import ctypes
import gc
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from dcod_core.methods.duration import estimate_seconds
from dcod_core.recipe import Recipe


def warm_up() -> None:
    # A search for garbage among all that torch makes stops every thread, so those objects are set aside.
    gc.disable()
    try:
        _load_torch_libraries()
        import_module(f"dcod_core.methods.{Recipe().method}")
        gc.freeze()
    finally:
        gc.enable()
    estimate_seconds(Recipe(), (512, 512))


def _load_torch_libraries() -> None:
    """An import holds Python's lock while the system loads them, and a call through ctypes does not.

    On Windows torch itself loads them through ctypes.
    """
    torch = find_spec("torch")
    if sys.platform != "win32" and torch and torch.origin:
        for library in (Path(torch.origin).parent / "lib").glob("libtorch_python.*"):
            ctypes.CDLL(None).dlopen(os.fsencode(library), os.RTLD_NOW)
