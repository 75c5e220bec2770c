"""Making a result again from its own description and the inputs that it names."""

import glob
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import TypeVar

from dcod_core.engine import Run
from dcod_core.errors import InputError
from dcod_core.files.experiment import is_experiment
from dcod_core.files.images import open_images
from dcod_core.files.ome import digest
from dcod_core.files.results import read_result
from dcod_core.files.sources import as_told, page_of
from dcod_core.frame import Frame, Origin
from dcod_core.prepare import prepare
from dcod_core.reconstruction import Reconstruction

Stored = TypeVar("Stored", Frame, Reconstruction)


def remake(
    result: Reconstruction | str | PathLike[str],
    *,
    folders: Sequence[Path] = (),
    on_progress: Callable[[float], None] = lambda done: None,
) -> Reconstruction:
    """The same release on the same CPU gives the same bits. Moved inputs are sought in `folders`."""
    old = result if isinstance(result, Reconstruction) else read_result(result)
    if old.stitched_from:
        from dcod_core.stitching import restitch

        return restitch([_find(tile, _result, folders) for tile in old.stitched_from])
    if not old.inputs:
        raise InputError("This result names no holograms, so it cannot be made again.")
    holograms = []
    for source, distance_um in zip(old.inputs, old.distances_um, strict=True):
        if source.capture is None:
            raise InputError("This result was made from an array and not a file, so it cannot be made again.")
        frame = _find(source.capture, _frame, folders)
        background = _find(source.background, _frame, folders) if source.background else None
        optics = old.optics.refocused(distance_um)
        holograms.append(prepare(frame, optics, background=background, region=source.region))
    start = _find(old.started_from, _result, folders) if old.started_from else None

    run = Run(holograms, old.recipe, start=start, first=old.first)
    with _torch_threads(old.threads):
        for _ in run:
            on_progress(len(run.misfits) / max(len(old.misfits), 1))
            if old.stopped_early and len(run.misfits) >= len(old.misfits):
                break
        return run.result()


def are_identical(one: Reconstruction, other: Reconstruction) -> bool:
    return digest(one.amplitude, one.phase_rad) == digest(other.amplitude, other.phase_rad)


@contextmanager
def _torch_threads(count: int | None) -> Iterator[None]:
    """The number of threads sets the order of torch's sums, and so the last bits."""
    if count is None:
        yield
        return
    import torch

    usual = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


def _frame(path: Path, origin: Origin) -> Frame:
    with open_images(path) as images:
        return as_told(page_of(images, origin.page), origin)


def _result(path: Path, _: Origin) -> Reconstruction:
    return read_result(path)


def _find(origin: Origin, read: Callable[[Path, Origin], Stored], folders: Sequence[Path]) -> Stored:
    named = Path(origin.path)
    for path in _places(named, folders):
        with suppress(InputError):
            found = read(path, origin)
            if found.origin and found.origin.sha256 == origin.sha256:
                return found
    if named.exists():
        raise InputError(
            f"{named} has changed since the result was made from it: name a folder with the original."
        )
    raise InputError(
        f"The result was made from {named}, which is not there: name the folder that holds it now."
    )


def _places(named: Path, folders: Sequence[Path]) -> Iterator[Path]:
    yield named
    experiment = next(filter(is_experiment, named.parents[:3]), None)  # it keeps what has been deleted
    for folder in filter(None, [experiment, *folders]):
        yield from folder.rglob(glob.escape(named.name))
