"""Back-propagation: the hologram's amplitude, sent back to the sample. The twin image stays."""

from collections.abc import Iterator

import numpy as np

from dcod_core.methods.base import Estimate, Request, Step
from dcod_core.propagation import back_propagate


def solve(request: Request) -> Iterator[Step]:
    hologram = request.holograms[0]
    field = back_propagate(hologram)
    # The twin image leaves no phase worth unwrapping.
    estimate = Estimate(field, rough_phase_rad=np.zeros(field.shape, np.float32))
    yield Step(1.0, 0.0, lambda: estimate)
