"""Optics as far as one source states them: a file, a rig profile or the operator."""

from typing import Self

from msgspec import Struct, structs

from dcod_core.errors import InputError
from dcod_core.optics import Optics

_REQUIRED = {"wavelength_um": "wavelength", "pixel_um": "pixel size"}


class MissingOpticsError(InputError):
    """No source gave a value that a reconstruction needs."""

    def __init__(self, source: object, missing: list[str]) -> None:
        super().__init__(f"{source} does not state its {' or '.join(missing)}.")
        self.missing = missing


class StatedOptics(Struct, frozen=True, kw_only=True):
    """The fields of `Optics`, each None where the source is silent."""

    wavelength_um: float | None = None
    pixel_um: float | None = None
    distance_um: float | None = None
    medium_index: float | None = None
    source_distance_um: float | None = None

    @classmethod
    def of(cls, optics: Optics) -> Self:
        return cls(**structs.asdict(optics))

    def filled_from(self, other: "StatedOptics") -> Self:
        """These values, and the other's where these are silent."""
        return type(self)(**other._values | self._values)

    @property
    def missing(self) -> list[str]:
        """What must be asked for, in the operator's words."""
        return [name for field, name in _REQUIRED.items() if field not in self._values]

    def complete(self) -> Optics:
        if self.missing:
            raise MissingOpticsError("The file", self.missing)
        return Optics(**self._values)

    @property
    def _values(self) -> dict[str, float]:
        return {field: value for field, value in structs.asdict(self).items() if value is not None}
