"""Autofocus: the distance from sample to sensor, from one hologram."""

import math
from collections.abc import Callable

from dcod_core.errors import DcodError, InputError
from dcod_core.focus.patches import patches
from dcod_core.focus.search import LEAST_EVIDENCE, Peak, Search
from dcod_core.hologram import Hologram

_AGREEMENT = 0.08  # between patches of one sample, which may be tilted
_RANGE_SLACK = 0.02  # a focus this little outside the range is taken to be at its end


class NoFocusError(DcodError):
    """The hologram shows no plane in which a sample is sharp."""


class FocusCancelled(DcodError):
    """The caller gave up the search."""


def find_focus(
    hologram: Hologram,
    range_um: tuple[float, float] | None = None,
    *,
    cancelled: Callable[[], bool] = lambda: False,
) -> float:
    """The distance from sample to sensor in µm. Any distance that the hologram already has is ignored.

    `cancelled` is asked every few milliseconds.
    """
    nearest_um, furthest_um = _checked(range_um)

    def check_cancelled() -> None:
        if cancelled():
            raise FocusCancelled("The search for the focus was stopped.")

    # Even a range needs the whole search: only that tells a focus from the echo of one outside it.
    found: list[tuple[Peak, Search]] = []
    for patch in patches(hologram.intensity):
        check_cancelled()
        if patch.intensity.min() < patch.intensity.max():
            search = Search(patch, hologram, check_cancelled)
            found += [(peak, search) for peak in search.peaks()]
    if not found:
        raise NoFocusError(
            "No focus was found: the hologram shows no clear fringes of a sample. "
            "Check the sample, the light and the exposure, or give the distance."
        )

    def support(candidate: tuple[Peak, Search]) -> tuple[float, float]:
        """The evidence of all patches that agree, then the candidate's own."""
        agreeing = {candidate[1]: candidate[0].evidence}
        for peak, search in found:
            if search is not candidate[1] and _apart(peak, candidate[0]) < _AGREEMENT:
                agreeing[search] = max(agreeing.get(search, 0), peak.evidence)
        return round(math.fsum(agreeing.values()), 6), candidate[0].evidence

    found.sort(key=support, reverse=True)
    strongest = found[0][0]
    for peak, search in found:
        if 0.75 * nearest_um <= peak.distance_um <= 1.1 * furthest_um and _stands_beside(peak, strongest):
            distance_um = search.refined_um(peak.distance_um)
            if (1 - _RANGE_SLACK) * nearest_um <= distance_um <= (1 + _RANGE_SLACK) * furthest_um:
                return min(max(distance_um, nearest_um), furthest_um)
    raise NoFocusError(
        f"No focus was found between {nearest_um:g} and {furthest_um:g} µm, though there is one "
        f"near {float(f'{strongest.distance_um:.2g}'):g} µm. Widen the range, or leave it out."
    )


def is_plainly_in_focus(hologram: Hologram) -> bool:
    """Whether the hologram's own distance stands out from its neighbours. A tenth of the cost of a search."""
    patch = next(patches(hologram.intensity))
    has_fringes = patch.intensity.min() < patch.intensity.max()
    return bool(
        has_fringes and Search(patch, hologram, lambda: None).stands_out(hologram.optics.known_distance_um)
    )


def _checked(range_um: tuple[float, float] | None) -> tuple[float, float]:
    nearest_um, furthest_um = range_um or (0.0, math.inf)
    if not 0 <= nearest_um < furthest_um:
        raise InputError(
            f"A range to search from {nearest_um:g} to {furthest_um:g} µm is impossible: "
            "give the nearest distance first, then a larger one."
        )
    return nearest_um, furthest_um


def _apart(one: Peak, other: Peak) -> float:
    return abs(math.log(one.distance_um / other.distance_um))


def _stands_beside(peak: Peak, strongest: Peak) -> bool:
    """Whether a peak is a plane of its own, and not a side lobe or an echo of the strongest."""
    if peak.evidence >= 0.7 * strongest.evidence:
        return True
    return _apart(peak, strongest) > 0.35 and peak.from_coherence >= LEAST_EVIDENCE
