"""The [light] table of a rig profile."""

from typing import Literal

from msgspec import Struct

from dcod_core.errors import InputError


class LightSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    driver: Literal["simulated", "gpio", "sangaboard", "uc2", "remote"]
    pin: int | None = None  # the BCM number
    active_high: bool = True
    port: str | None = None  # of the board, which may also be the stage's
    channel: int = 1  # openUC2's LASERid
    level: float = 0.3  # a board's brightness when on, as a share of its most
    settle_s: float = 0.05  # the wait after switching on, for the light to steady

    def __post_init__(self) -> None:
        if self.driver == "gpio" and self.pin not in range(28):
            raise InputError("A gpio light needs its pin, as a BCM number from 0 to 27.")
        if self.driver in ("sangaboard", "uc2") and not self.port:
            raise InputError(f"A {self.driver} light needs its port, such as /dev/ttyUSB0 or COM3.")
        if not 0 <= self.channel <= 4:
            raise InputError(f"The light's channel must be from 0 to 4, not {self.channel}.")
        if not 0 < self.level <= 1:
            raise InputError(f"The light's level must be above 0 and at most 1, not {self.level:g}.")
        if not 0 <= self.settle_s <= 60:
            raise InputError(f"The light's settle_s must be from 0 to 60, not {self.settle_s:g}.")
