"""Reconstruction of in-line holograms. Torch is imported only when a method that needs it runs."""

from dcod_core.engine import Run, reconstruct
from dcod_core.errors import DcodError, InputError
from dcod_core.frame import Frame, Region
from dcod_core.hologram import Hologram
from dcod_core.optics import Optics
from dcod_core.prepare import prepare
from dcod_core.recipe import Recipe
from dcod_core.reconstruction import Reconstruction

__all__ = [
    "DcodError",
    "Frame",
    "Hologram",
    "InputError",
    "Optics",
    "Recipe",
    "Reconstruction",
    "Region",
    "Run",
    "prepare",
    "reconstruct",
]
