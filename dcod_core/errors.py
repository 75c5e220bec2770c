"""Errors whose text is written for the operator."""


class DcodError(Exception):
    """An expected failure. Its message names the cause and the cure, and is shown with no traceback."""


class InputError(DcodError, ValueError):
    """A file, a number or an image cannot be used."""
