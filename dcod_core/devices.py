"""The choice between CPU and GPU."""

import torch

from dcod_core.errors import InputError


def choose_device(name: str | None) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name is None:
        name = next(kind for kind, found in present.items() if found)
    if not present.get(name):
        raise InputError(f"This computer has no {name} device that torch can use: choose cpu instead.")
    return torch.device(name)
