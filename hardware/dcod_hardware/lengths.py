"""Lengths in rig profiles, which people write with a unit."""


class Length(float):
    """Micrometres. A profile gives it as text, such as "532 nm" or "-2.5 mm"."""
