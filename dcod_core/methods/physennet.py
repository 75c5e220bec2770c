"""PhysenNet as the paper runs it: the same decoder, with phase alone and no regularisation."""

from collections.abc import Iterator

from dcod_core.decoder.solve import fit_decoders
from dcod_core.methods.base import Request, Step


def solve(request: Request) -> Iterator[Step]:
    return fit_decoders(
        request, (request.start.amplitude, request.start.phase_rad) if request.start else None
    )
