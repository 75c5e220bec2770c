"""The geometry of a hologram. Field = A·exp(+iφ) and light travels as exp(+ikz)."""

import math
from typing import NamedTuple, Self

from msgspec import Struct, structs

from dcod_core.errors import InputError

# Each range is wider than any real instrument's, and narrow enough to catch a wrong unit.
WAVELENGTH_RANGE_UM = (0.1, 20.0)
PIXEL_RANGE_UM = (0.005, 200.0)
DISTANCE_RANGE_UM = (0.5, 2e6)
SOURCE_DISTANCE_RANGE_UM = (10.0, 1e9)
MEDIUM_INDEX_RANGE = (1.0, 4.0)


class PlaneWave(NamedTuple):
    """A plane wave in vacuum that makes the same hologram as a real geometry, on the sample's scale."""

    wavelength_um: float
    pixel_um: float
    distance_um: float


class Optics(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    wavelength_um: float  # in vacuum
    pixel_um: float  # the pitch on the sensor
    distance_um: float | None = None  # sample to sensor; None until it is known
    medium_index: float = 1.0
    source_distance_um: float | None = None  # point source to sample; None for a plane wave

    def __post_init__(self) -> None:
        _check("wavelength", self.wavelength_um, WAVELENGTH_RANGE_UM)
        _check("pixel size", self.pixel_um, PIXEL_RANGE_UM)
        _check("distance", self.distance_um, DISTANCE_RANGE_UM)
        _check("source distance", self.source_distance_um, SOURCE_DISTANCE_RANGE_UM)
        _check("medium index", self.medium_index, MEDIUM_INDEX_RANGE, unit="")

    def refocused(self, distance_um: float | None) -> Self:
        return structs.replace(self, distance_um=None if distance_um is None else float(distance_um))

    @property
    def known_distance_um(self) -> float:
        if self.distance_um is None:
            raise InputError("The distance from sample to sensor is not known: give it, or find the focus.")
        return self.distance_um

    @property
    def magnification(self) -> float:
        if self.source_distance_um is None:
            return 1.0
        return 1 + self.known_distance_um / self.source_distance_um

    @property
    def sample_pixel_um(self) -> float:
        return self.pixel_um / self.magnification

    @property
    def depth_of_focus_um(self) -> float:
        """The change of distance that turns the finest fringe that the pixels or the light allow by π."""
        wavelength_um = self.wavelength_um / self.medium_index
        finest_um = max(self.pixel_um, self.magnification * wavelength_um / 2)
        return 4 * finest_um**2 / wavelength_um / (2 * self.magnification - 1)

    @property
    def plane_wave(self) -> PlaneWave:
        """Fresnel's scaling theorem, with a stretch that also matches the fourth-order term on the axis."""
        shrink = 1 - 1 / self.magnification
        stretch = math.sqrt(1 + shrink + shrink**2)
        return PlaneWave(
            wavelength_um=self.wavelength_um / self.medium_index * stretch,
            pixel_um=self.sample_pixel_um,
            distance_um=self.known_distance_um / self.magnification / stretch,
        )


def _check(name: str, value: float | None, bounds: tuple[float, float], unit: str = " µm") -> None:
    low, high = bounds
    if value is not None and not low <= value <= high:
        advice = "check its value and unit" if unit else "check its value"
        raise InputError(
            f"A {name} of {value:g}{unit} is impossible (the range is {low:g} to {high:g}{unit}): {advice}."
        )
