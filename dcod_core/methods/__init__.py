"""The table of methods.

A method is a module here, named as in the table, with `solve(request: Request) -> Iterator[Step]`.
It yields several times a second, since stopping happens between steps.
"""

from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple

from dcod_core.errors import InputError
from dcod_core.methods.base import Request, Step

MAX_HEIGHTS = 64


class Method(NamedTuple):
    name: str
    title: str
    summary: str
    heights: range  # how many holograms it takes
    settings: tuple[str, ...] = ()  # the fields of Recipe that it reads
    checkpoints: bool = False  # whether it keeps its state in `Request.checkpoint`

    def solve(self, request: Request) -> Iterator[Step]:
        steps: Iterator[Step] = import_module(f"{__name__}.{self.name}").solve(request)
        return steps


_ONE = range(1, 2)
_NETWORK = ("iterations", "seed", "device", "channels")

METHODS = {
    method.name: method
    for method in (
        Method(
            "fast",
            "Fast",
            "Twin-free amplitude and phase in seconds",
            range(1, MAX_HEIGHTS + 1),
            ("iterations", "device", "detail"),
        ),
        Method(
            "dcod",
            "DCOD",
            "The paper's regularised deep decoder; very slow",
            _ONE,
            (*_NETWORK, "weight_decay", "randomise", "refine", "bound", "from_fast"),
            checkpoints=True,
        ),
        Method("backprop", "Back-propagation", "Instant, with the twin image left in", _ONE),
        Method("twist", "TwIST", "Total variation, for small sparse objects", _ONE, ("iterations", "detail")),
        Method(
            "physennet",
            "PhysenNet",
            "A deep decoder for samples that absorb no light; very slow",
            _ONE,
            _NETWORK,
            checkpoints=True,
        ),
        Method(
            "multiheight",
            "Multi-height",
            "The classic reference, from holograms at several distances",
            range(2, MAX_HEIGHTS + 1),
            ("iterations",),
        ),
    )
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method called {name!r}: choose from {', '.join(METHODS)}.")
    return METHODS[name]
