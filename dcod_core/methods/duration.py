"""How long a method will take on this machine."""

from dcod_core.arrays import Shape
from dcod_core.recipe import Recipe

LONG_RUN_S = 60.0  # a run is announced if it takes longer


def estimate_seconds(recipe: Recipe, shape: Shape, heights: int = 1) -> float:
    each = {"fast": 4, "backprop": 0.03, "twist": 5, "multiheight": 2, "dcod": 35e3, "physennet": 20e3}
    return each[recipe.method] * heights * shape[0] * shape[1] / 512**2


def duration_in_words(seconds: float) -> str:
    """As in "about 3 minutes"."""
    if seconds < 1:
        return "under a second"
    units = (("day", 86400), ("hour", 3600), ("minute", 60))
    name, length = next((unit for unit in units if seconds >= 1.5 * unit[1]), ("second", 1))
    count = round(seconds / length)
    return f"about {count} {name}{'s' if count > 1 else ''}"
