"""The default method: a generator fitted through the physics to the hologram."""

from collections.abc import Iterator

import torch

from dcod_core.methods.base import Estimate, Request, Step
from dcod_core.propagation import padded_shape, transfer_function


def solve(request: Request) -> Iterator[Step]:
    hologram = request.holograms[0]
    rows, columns = hologram.intensity.shape
    shape = padded_shape((rows, columns), hologram.optics.plane_wave)
    transfer = torch.from_numpy(transfer_function(shape, hologram.optics.plane_wave))
    measured = torch.from_numpy(hologram.intensity).sqrt()
    detail = torch.ones(shape, dtype=torch.complex64, requires_grad=True)
    adam = torch.optim.Adam([detail], lr=0.05)
    count = request.recipe.iterations or 100
    for done in range(1, count + 1):
        predicted = torch.fft.ifft2(torch.fft.fft2(detail) * transfer)[:rows, :columns].abs()
        misfit = (predicted - measured).square().sum()
        edges = detail.diff(dim=0).abs().sum() + detail.diff(dim=1).abs().sum()
        adam.zero_grad()
        (misfit + 0.02 * edges).backward()
        adam.step()
        field = detail.detach()[:rows, :columns]
        yield Step(done / count, misfit.item() / measured.numel(), lambda: Estimate(field.numpy().copy()))
