"""Lengths as people type and read them. Inside the program a length is a number of micrometres."""

import re
import unicodedata
from decimal import Decimal

from dcod_core.errors import InputError

MAX_CHARACTERS = 64

_PREFIXES = {"nano": ("n", -3), "micro": ("uμ", 0), "milli": ("m", 3), "centi": ("c", 4), "": ([""], 6)}
# Each spelling of a unit, with the power of ten that turns it into micrometres.
_POWERS = {"micron": 0, "microns": 0} | {
    unit: power
    for prefix, (letters, power) in _PREFIXES.items()
    for unit in (
        *(f"{letter}m" for letter in letters),
        *(prefix + word for word in ("metre", "metres", "meter", "meters")),
    )
}
_LENGTH = re.compile(
    r"(?P<number>[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[+-]?[0-9]{1,2})?)\s*(?P<unit>[^\W\d]*)"
)
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


def parse_length_um(text: str, name: str) -> float:
    """Read `532nm`, `0.532 µm` or `0,532 um`. `name` says, in a refusal, which length was meant."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The {name} is too long to be a length: write a number and a unit, as in 238 µm.")
    # NFKC turns the micro sign into mu, and narrow or unbreakable spaces into plain ones.
    plain = unicodedata.normalize("NFKC", text).strip().casefold().replace("−", "-")
    match = _LENGTH.fullmatch(plain)
    if not match or any(character.isdigit() and not character.isdecimal() for character in text):
        raise InputError(f"The {name} {text!r} is not a length: write a number and a unit, as in 238 µm.")
    number, unit = match["number"], match["unit"]
    if not unit:
        raise InputError(f"The {name} {text!r} has no unit: add nm, µm (or um), mm, cm or m.")
    if unit not in _POWERS:
        raise InputError(f"The {name} {text!r} has an unknown unit: use nm, µm (or um), mm, cm or m.")
    if _THOUSANDS_OR_DECIMALS.fullmatch(number):
        raise InputError(
            f"The {name} {text!r} can be read in two ways: "
            f"write {number.replace(',', '')} {unit} or {number.replace(',', '.')} {unit}."
        )
    # Decimal arithmetic makes 532 nm and 0.532 µm the very same number.
    return float(Decimal(number.replace(",", ".")).scaleb(_POWERS[unit]))


def is_unit(word: str) -> bool:
    return word.casefold() in _POWERS


def format_length(length_um: float, digits: int = 4) -> str:
    """The length in the unit that suits its size, as `parse_length_um` reads it."""
    size = abs(length_um)
    unit = "nm" if 0 < size < 1 else "µm" if size < 10_000 else "mm"
    rounded = Decimal(f"{length_um:.{digits}g}").scaleb(-_POWERS[unit.casefold()])
    return f"{rounded.normalize():f} {unit}"
