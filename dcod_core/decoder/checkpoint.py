"""A fit's state on disk, from which it carries on to the same result."""

import hashlib
import pickle
import time
from typing import Any

import msgspec
import numpy as np
import torch

from dcod_core.errors import InputError
from dcod_core.files import atomic
from dcod_core.methods.base import Request

_LONGEST_GAP_S = 60.0


class Checkpoint:
    """With no path in the request, it loads nothing and is never due."""

    def __init__(self, request: Request) -> None:
        self._path, hologram = request.checkpoint, request.holograms[0]
        # A run may move between the CPU and a GPU.
        settings = msgspec.structs.replace(request.recipe, device=None)
        digest = hashlib.sha256(msgspec.json.encode((settings, hologram.optics, hologram.intensity.shape)))
        for image in (hologram.intensity, hologram.measured, request.start and request.start.phase_rad):
            if image is not None:
                digest.update(np.ascontiguousarray(image).data)
        self._identity = digest.hexdigest()
        self._begun_s = self._next_s = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        if self._path is None or not self._path.exists():
            return None
        try:
            state: dict[str, Any] = torch.load(self._path, map_location="cpu", weights_only=True)
            identity = state["identity"]
        except (
            OSError,
            RuntimeError,
            EOFError,
            LookupError,
            TypeError,
            ValueError,
            pickle.UnpicklingError,
        ) as error:
            raise InputError(
                f"{self._path} is not a readable checkpoint: delete it to start afresh."
            ) from error
        if identity != self._identity:
            raise InputError(
                f"{self._path} holds an unfinished run of another hologram, or with other settings: "
                "repeat that run to finish it, or delete the file."
            )
        return state

    @property
    def is_due(self) -> bool:
        return self._path is not None and time.monotonic() >= self._next_s

    def save(self, state: dict[str, Any]) -> None:
        """The next one is due after a tenth of the time spent so far, so little is lost or written."""
        if self._path is not None:
            with atomic.writing(self._path, overwrite=True) as file:
                torch.save({"identity": self._identity, **state}, file)
            now_s = time.monotonic()
            self._next_s = now_s + min(1 + (now_s - self._begun_s) / 10, _LONGEST_GAP_S)
