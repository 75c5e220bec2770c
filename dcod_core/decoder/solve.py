"""Fitting a decoder to each tile of a hologram in turn, with checkpoints."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from dcod_core.arrays import Image, Shape
from dcod_core.decoder.checkpoint import Checkpoint
from dcod_core.decoder.fit import Fit
from dcod_core.decoder.schedule import BLEND_PX, schedule_for, tiles_for
from dcod_core.errors import DcodError
from dcod_core.methods.base import Estimate, Request, Step
from dcod_core.tiling import Tile

_PAUSE_EVERY_S = 0.1


def fit_decoders(request: Request, start: tuple[Image, Image] | None) -> Iterator[Step]:
    hologram, schedule = request.holograms[0], schedule_for(request.recipe, has_start=start is not None)
    rows, columns = hologram.intensity.shape
    tiles, checkpoint = tiles_for((rows, columns), hologram.optics.plane_wave), Checkpoint(request)
    saved = checkpoint.load()
    pictures: list[Image] = [picture.numpy() for picture in saved["pictures"]] if saved else []
    misfits: list[float] = saved["misfits"].tolist() if saved else []

    def step_of(misfit: float, fit: Fit) -> Step:
        estimate = partial(_joined, (rows, columns), tiles, [*pictures, fit.picture])
        return Step(len(misfits) / (len(tiles) * schedule.steps), misfit, estimate)

    step = None
    for tile in tiles[len(pictures) :]:
        part = tile.extent.slices
        measured = None if hologram.measured is None else hologram.measured[part]
        piece = replace(hologram, intensity=hologram.intensity[part], measured=measured)
        fit = Fit(piece, request.recipe, schedule, start and np.stack([image[part] for image in start]))
        if saved:
            fit.restore(saved["fit"])
            saved = None
            # The earlier steps come again, so that the loss curve is whole.
            for misfit in misfits:
                yield (step := step_of(misfit, fit))
        while fit.steps_taken < schedule.steps:
            paused_s = time.monotonic()
            for _ in fit.advance():
                if step and time.monotonic() - paused_s > _PAUSE_EVERY_S:
                    yield step._replace(interim=True)
                    paused_s = time.monotonic()
            if not np.isfinite(fit.misfit):
                raise DcodError("The decoder's fit has diverged: switch its bound on, or try another seed.")
            misfits.append(fit.misfit)
            if checkpoint.is_due or len(misfits) == len(tiles) * schedule.steps:
                stored = [torch.from_numpy(picture) for picture in pictures]
                checkpoint.save({"pictures": stored, "misfits": torch.tensor(misfits), "fit": fit.state()})
            yield (step := step_of(fit.misfit, fit))
        pictures.append(fit.picture)
        del fit  # its memory must go before the next tile's comes


def _joined(shape: Shape, tiles: Sequence[Tile], pictures: Sequence[Image]) -> Estimate:
    """Each tile takes its gain and constant phase from the tiles before it. Those yet to come are clear."""
    total, cover = np.zeros((2, *shape), np.float32), np.zeros(shape, np.float32)
    for tile, (amplitude, phase) in zip(tiles, pictures, strict=False):
        rows, columns = tile.extent.slices
        weight, earlier = tile.weight(BLEND_PX), total[:, rows, columns]
        shared = weight * cover[rows, columns]
        if shared.any():
            amplitude = amplitude * ((weight * earlier[0]).sum() / (shared * amplitude).sum())
            phase = phase + ((weight * earlier[1]).sum() - (shared * phase).sum()) / shared.sum()
        earlier += weight * np.stack([amplitude, phase])
        cover[rows, columns] += weight
    if len(pictures) < len(tiles):
        total += (1 - cover) * np.median(pictures[0], axis=(1, 2), keepdims=True)
    return Estimate((total[0] * np.exp(1j * total[1])).astype(np.complex64, copy=False))
