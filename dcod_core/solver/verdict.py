"""Telling the operator when a picture should not be trusted."""

import math
from contextlib import suppress

from dcod_core.focus import NoFocusError, find_focus, is_plainly_in_focus
from dcod_core.hologram import Hologram
from dcod_core.illumination import SHARE_CLEAR
from dcod_core.lengths import format_length

_MOST_ERROR_PER_NOISE = 2.0
_TOLERATED_ERROR = 0.035  # in amplitude; blur and stray light leave up to this much on a sound rig
_FOCUS_TOLERANCE = 0.05

REGULAR_PATTERN = (
    "The sample is a regular pattern, which one hologram cannot tell from its twin, so amplitude and phase "
    "may be mixed. Capture several heights to be sure."
)


def fit_warnings(misfit: float, noise: float, clear_share: float, detail: float) -> list[str]:
    warnings = []
    allowance = 3 ** max(-detail, 0)  # a smoother picture is meant to fit less closely
    if math.sqrt(misfit) > allowance * math.hypot(_MOST_ERROR_PER_NOISE * noise, _TOLERATED_ERROR):
        warnings.append(
            "The result explains the hologram poorly. Check the distance, the wavelength and the pixel "
            "size, and that the sample is thin and the light coherent."
        )
    if clear_share < SHARE_CLEAR[0]:
        warnings.append(
            "The sample is too dense to show clear background, so the zero of phase is a guess and broad "
            "features are uncertain. Dilute the sample, or capture several heights."
        )
    return warnings


def focus_warnings(hologram: Hologram) -> list[str]:
    """A wrong distance still fits well, as a blurred sample, so the fringes themselves are asked."""
    if is_plainly_in_focus(hologram):
        return []
    stated_um = hologram.optics.known_distance_um
    with suppress(NoFocusError):
        found_um = find_focus(hologram)
        if abs(found_um - stated_um) > max(_FOCUS_TOLERANCE * found_um, hologram.optics.depth_of_focus_um):
            found, stated = (format_length(float(f"{length_um:.3g}")) for length_um in (found_um, stated_um))
            return [
                f"The picture may be out of focus: the hologram is sharpest at {found}, not {stated}. "
                "Try that distance, or let it be found."
            ]
    return []
