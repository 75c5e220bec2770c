"""Back-propagation: the hologram's amplitude, sent back to the sample. The twin image stays."""

from collections.abc import Iterator

from dcod_core.methods.base import Estimate, Request, Step
from dcod_core.propagation import back_propagate


def solve(request: Request) -> Iterator[Step]:
    estimate = Estimate(back_propagate(request.holograms[0]))
    yield Step(1.0, 0.0, lambda: estimate)
