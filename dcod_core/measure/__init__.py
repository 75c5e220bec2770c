"""Numbers from a result: a table of its objects, and the values along a line."""

from dcod_core.measure.objects import REFRACTION_INCREMENT_UM3_PG, MeasuredObject, Objects, measure_objects
from dcod_core.measure.profile import Profile, line_profile

__all__ = [
    "REFRACTION_INCREMENT_UM3_PG",
    "MeasuredObject",
    "Objects",
    "Profile",
    "line_profile",
    "measure_objects",
]
