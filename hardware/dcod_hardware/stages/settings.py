"""The [stage] table of a rig profile."""

import math
from typing import Literal

from msgspec import Struct, field

from dcod_core.errors import InputError
from dcod_hardware.lengths import Length

Axis = Literal["x", "y", "z", "-x", "-y", "-z"]
Span = tuple[float, float]

MAX_TRAVEL_UM = 1e6  # no stage goes a metre, so a position beyond it is a slip of the unit


class Limits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """The lowest and highest position of each axis. Without one, x and y are free and z does not move."""

    x_um: tuple[Length, Length] | None = field(default=None, name="x")
    y_um: tuple[Length, Length] | None = field(default=None, name="y")
    z_um: tuple[Length, Length] | None = field(default=None, name="z")

    def __post_init__(self) -> None:
        for name, span in zip("xyz", self.spans, strict=True):
            if span and not -MAX_TRAVEL_UM <= span[0] <= span[1] <= MAX_TRAVEL_UM:
                raise InputError(
                    f"The stage's {name} limits of {span[0]:g} and {span[1]:g} µm are impossible: "
                    "give the lower one first, and check their unit."
                )

    @property
    def spans(self) -> tuple[Span | None, Span | None, Span | None]:
        return self.x_um, self.y_um, self.z_um


class StageSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    driver: Literal["simulated", "manual", "grbl", "sangaboard", "uc2", "micromanager", "remote"]
    port: str | None = None
    steps_per_um: tuple[float, float, float] | None = None  # of the board's x, y and z; GRBL knows its own
    speed_um_s: float = 1000.0
    settle_s: float = 0.1  # the wait after a move, for vibration to die down
    axes: tuple[Axis, Axis, Axis] = ("x", "y", "z")  # the motor that makes the picture's x, y and z rise
    home: bool = False  # run GRBL's homing cycle on connecting
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        if self.driver in ("grbl", "sangaboard", "uc2") and not self.port:
            raise InputError(f"A {self.driver} stage needs its port, such as /dev/ttyUSB0 or COM3.")
        if self.driver in ("sangaboard", "uc2") and not self.steps_per_um:
            raise InputError(f"A {self.driver} stage needs steps_per_um, one number for each of x, y and z.")
        if not all(0 < steps < math.inf for steps in self.steps_per_um or ()):
            raise InputError('Each of steps_per_um must be above 0. To reverse an axis, put "-x" in axes.')
        if not 1 <= self.speed_um_s <= 1e6:
            raise InputError(f"The stage's speed_um_s must be from 1 to 1000000, not {self.speed_um_s:g}.")
        if not 0 <= self.settle_s <= 60:
            raise InputError(f"The stage's settle_s must be from 0 to 60, not {self.settle_s:g}.")
        if [axis[-1] for axis in self.axes] not in (["x", "y", "z"], ["y", "x", "z"]):
            raise InputError('The stage\'s axes must name x and y once each, then z: ["y", "-x", "z"].')
        if self.home and self.driver != "grbl":
            raise InputError("Only a grbl stage can be homed: take home out of the profile.")
        if self.home and not self.limits.z_um:
            raise InputError("Homing moves z, so it needs the stage's z limits to be set.")
        # Each connection would otherwise allow the same descent again, from wherever the last one ended.
        if self.driver == "grbl" and not self.home and self.limits.z_um and self.limits.z_um[0] < 0:
            raise InputError(
                "GRBL counts z from wherever it is when it connects, so a z limit below 0 would not "
                "protect the sensor: raise the lower limit to 0 µm, or set home = true."
            )

    @property
    def keeps_position(self) -> bool:
        """Whether a position still means the same place after connecting again."""
        return self.driver != "manual" and (self.driver != "grbl" or self.home)
