"""Working on several tiles at once. Torch's threads gain far more that way than by sharing each small sum."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Barrier
from typing import Any

import torch

_MOST_AT_ONCE = 3  # each tile takes about 0.3 GB
_GAIN_EXPONENT = 0.6  # two threads on one tile are 1.5 times as fast as one


def tiles_at_once(tiles: int, device: torch.device) -> int:
    threads = torch.get_num_threads()
    choices = range(1, min(tiles, threads, _MOST_AT_ONCE) + 1) if device.type == "cpu" else [1]
    return min(choices, key=lambda count: math.ceil(tiles / count) / (threads // count) ** _GAIN_EXPONENT)


@contextmanager
def crew(size: int) -> Iterator[Callable[..., Iterator[Any]]]:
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
