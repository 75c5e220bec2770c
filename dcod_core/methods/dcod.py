"""The paper's method: an untrained deep decoder, regularised by weight decay and by randomisation."""

from collections.abc import Iterator
from dataclasses import replace

from dcod_core.calibrate import calibrate
from dcod_core.decoder.solve import fit_decoders
from dcod_core.methods import method_named
from dcod_core.methods.base import Request, Step
from dcod_core.recipe import Recipe


def solve(request: Request) -> Iterator[Step]:
    start = (request.start.amplitude, request.start.phase_rad) if request.start else None
    if start is None and request.recipe.from_fast:
        quick = replace(request, recipe=Recipe(device=request.recipe.device), checkpoint=None)
        for step in method_named("fast").solve(quick):
            yield step._replace(done=0.0)
        start = calibrate(step.estimate().field)
    yield from fit_decoders(request, start)
