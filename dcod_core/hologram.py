"""A frame made ready for a method."""

from dataclasses import dataclass, replace
from typing import Self

from msgspec import Struct

from dcod_core.arrays import Image, Mask
from dcod_core.frame import Origin, Region
from dcod_core.optics import Optics


class Provenance(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a hologram was prepared from."""

    capture: Origin | None = None
    background: Origin | None = None
    region: Region | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Hologram:
    intensity: Image  # linear, not negative, with a mean of 1
    optics: Optics
    measured: Mask | None = None  # False where a value was clipped, defective or interpolated
    provenance: Provenance = Provenance()  # noqa: RUF009 (it is frozen)
    warnings: tuple[str, ...] = ()

    def cropped(self, region: Region) -> Self:
        """A part to work on, brought back to a mean of 1. The provenance stays that of the whole."""
        intensity = self.intensity[region.slices]
        measured = None if self.measured is None else self.measured[region.slices]
        return replace(self, intensity=intensity / max(intensity.mean(), 1e-12), measured=measured)

    def refocused(self, distance_um: float | None) -> Self:
        return replace(self, optics=self.optics.refocused(distance_um))
