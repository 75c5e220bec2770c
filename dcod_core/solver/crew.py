"""Working on several tiles at once. Torch's threads gain far more that way than by sharing each small sum."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import fmean
from threading import Barrier
from typing import Any

import torch

from dcod_core.solver.fit import Plan
from dcod_core.solver.part import Part
from dcod_core.solver.tilt import Tilt

_MOST_AT_ONCE = 3  # each tile takes about 0.3 GB
_GAIN_EXPONENT = 0.6  # two threads on one tile are 1.5 times as fast as one


def fitted_together(parts: Sequence[Part], plan: Plan, tilt: Tilt) -> Iterator[float]:
    """Fits the parts in order, a few at a time. Yields the mean misfit of those that took each step."""
    at_once = tiles_at_once(len(parts), plan.device)
    with _crew(at_once) as each:
        for first in range(0, len(parts), at_once):
            runs = {part: part.run(plan, tilt) for part in parts[first : first + at_once]}
            while unfinished := [part for part in runs if part.done < 1]:
                # In step with each other, they take their slower steps at the same time.
                fewest = min(part.steps_taken for part in unfinished)
                behind = [part for part in unfinished if part.steps_taken == fewest]
                list(each(next, [runs[part] for part in behind]))
                yield fmean(part.misfit for part in behind)


def tiles_at_once(tiles: int, device: torch.device) -> int:
    threads = torch.get_num_threads()
    choices = range(1, min(tiles, threads, _MOST_AT_ONCE) + 1) if device.type == "cpu" else [1]
    return min(choices, key=lambda count: math.ceil(tiles / count) / (threads // count) ** _GAIN_EXPONENT)


@contextmanager
def _crew(size: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` on `size` threads, which divide torch's own between them."""
    if size == 1:
        yield map
        return
    threads, all_started = torch.get_num_threads(), Barrier(size)

    def take_share(_: int) -> None:
        torch.get_num_threads()  # torch's first call in a thread would undo the setting
        torch.set_num_threads(threads // size)
        all_started.wait()

    with ThreadPoolExecutor(size) as pool:
        list(pool.map(take_share, range(size)))
        torch.set_num_threads(threads)  # the last setting is also the default of threads yet to start
        yield pool.map
