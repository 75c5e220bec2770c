"""Progress and remarks. Both go to standard error, which leaves standard output to scripts."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_FORMAT = "{desc} {percentage:3.0f}% |{bar}| {elapsed}, {remaining} left"
_LOG_INTERVAL_S = 30


def say(text: str) -> None:
    from tqdm import tqdm

    tqdm.write(text, file=sys.stderr)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share that is done. The bar appears at its first call."""
    from tqdm import tqdm

    bar = None

    def show(done: float) -> None:
        nonlocal bar
        if bar is None:
            # Starting here keeps a resumed run's time left true, and a refusal free of an empty bar.
            interval_s = 0.1 if sys.stderr.isatty() else _LOG_INTERVAL_S
            bar = tqdm(
                desc=label,
                total=1.0,
                initial=done,
                bar_format=_FORMAT,
                mininterval=interval_s,
                maxinterval=float("inf"),
                miniters=0,
                dynamic_ncols=True,
            )
        bar.update(min(done, 1.0) - bar.n)

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()
