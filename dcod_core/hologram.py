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

    def refocused(self, distance_um: float | None) -> Self:
        return replace(self, optics=self.optics.refocused(distance_um))
