"""How absorption and delay go together in the sample, learnt from the estimate as it forms."""

import cmath
import math
from typing import NamedTuple

import torch
from torch import Tensor

MOST_STIFFNESS = 7.0
_LEARNING_RATE = 0.3


class Material(NamedTuple):
    """In a sample of one material, cos(angle)·∇A + sin(angle)·A²∇φ is zero: call that the stray slope.

    The angle is 0 for a pure phase object and π/2 for a pure absorber.
    """

    angle_rad: float = 0.0
    stiffness: float = 1.0  # how much dearer the stray slope is than any other

    @property
    def purity(self) -> float:
        """0 for an even mixture, 1 for a single material."""
        return math.pow((self.stiffness - 1) / (MOST_STIFFNESS - 1), 1.5)

    @property
    def opacity(self) -> float:
        """0 if it only delays the light, 1 if it only absorbs."""
        return math.sin(self.angle_rad) ** 2

    def learnt(self, amplitude_slope: Tensor, phase_slope: Tensor) -> "Material":
        """A step towards the material that these slopes show."""
        slopes = torch.stack([amplitude_slope.flatten(), phase_slope.flatten()])
        (amplitude, both), (_, phase) = (slopes @ slopes.T).tolist()
        mean, spread = (amplitude + phase) / 2 + 1e-9, complex((phase - amplitude) / 2, -both)
        ratio = (mean + abs(spread)) / max(mean - abs(spread), 1e-9)
        # A stiff prior makes any estimate look pure, so the belief must stay short of the evidence.
        stiffness = min(max(0.85 * ratio**0.4, 1), MOST_STIFFNESS)
        # An opaque sample has too little phase to be held as firmly.
        stiffness = 1 + (stiffness - 1) * (0.85 + 0.15 * math.cos(cmath.phase(spread)))
        # Angles half a turn apart are one direction, so they are averaged doubled.
        held, shown = (
            cmath.rect(self.stiffness - 1, 2 * self.angle_rad),
            cmath.rect(stiffness - 1, cmath.phase(spread)),
        )
        blend = held + _LEARNING_RATE * (shown - held)
        return Material(cmath.phase(blend) / 2, 1 + abs(blend))


OPAQUE = Material(math.pi / 2, 5.0)
