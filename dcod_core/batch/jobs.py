"""Listing what there is to reconstruct. No pixels are read."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dcod_core.errors import DcodError, InputError
from dcod_core.files.captures import Capture
from dcod_core.files.experiment import Experiment
from dcod_core.files.images import SUFFIXES, open_images
from dcod_core.files.sources import Page
from dcod_core.files.stated import StatedOptics


@dataclass(frozen=True, kw_only=True)
class Job:
    """One result to make."""

    name: str  # of the result, without its extension
    pages: tuple[Page, ...]  # heights of one sample
    optics: StatedOptics | None = None  # as the file states them; None if it cannot be opened
    series: Hashable = None  # shared by the time points of one view
    capture: int | None = None  # its number in the experiment


def jobs_of_files(
    paths: Sequence[Path], *, heights: range, distance_count: int, time_lapse: bool
) -> list[Job]:
    """`heights` is how many the method takes. With `time_lapse`, separate files are time points too."""
    jobs = []
    for path in paths:
        stem = re.sub(r"(\.ome)?\.[^.]*$", "", path.name, flags=re.IGNORECASE)
        try:
            with open_images(path) as images:
                pages = tuple(Page(path, number) for number in range(len(images)))
        except DcodError:
            jobs.append(
                Job(name=stem, pages=(Page(path),))
            )  # it fails again in its turn, and is reported then
            continue
        are_heights = images.are_heights or len(pages) == distance_count
        if len(pages) == 1 or (are_heights and len(pages) in heights):
            jobs.append(
                Job(name=stem, pages=pages, optics=images.optics, series="files" if time_lapse else None)
            )
        else:
            series = None if are_heights else path
            jobs += [
                Job(name=f"{stem}-{page.number + 1:04}", pages=(page,), optics=images.optics, series=series)
                for page in pages
            ]
    return _with_distinct_names(jobs)


def jobs_of_experiment(experiment: Experiment, *, heights: range) -> list[Job]:
    samples: dict[Hashable, list[Capture]] = defaultdict(list)
    for capture in experiment.captures():
        place = capture.sequence
        samples[(place.id, place.time, place.position) if place else capture.number].append(capture)
    jobs = []
    for captures in samples.values():
        for group in [captures] if len(captures) in heights else [[capture] for capture in captures]:
            first, place = group[0], group[0].sequence
            jobs.append(
                Job(
                    name=f"{first.number:04}",
                    pages=tuple(Page(experiment.path(capture.number)) for capture in group),
                    optics=StatedOptics.of(first.optics),
                    series=place and (place.id, place.position, place.height),
                    capture=first.number,
                )
            )
    return jobs + [Job(name=path.name, pages=(Page(path),)) for path in experiment.problems]


def holograms_in(folder: Path, background: Path | None) -> list[Path]:
    """The folder's image files in the order of their numbers, without hidden files or the background."""
    try:
        paths = [path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and path.is_file()]
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from error
    paths = [path for path in paths if not path.name.startswith(".")]
    return sorted(
        (path for path in paths if not (background and path.samefile(background))), key=_natural_order
    )


def _natural_order(path: Path) -> tuple[str, str]:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(32), path.name.casefold()), path.name


def _with_distinct_names(jobs: list[Job]) -> list[Job]:
    """`a.png` and `a.tif` must not share a result, even on a disk that ignores capitals."""
    uses = Counter(job.name.casefold() for job in jobs)
    seen: Counter[str] = Counter()
    distinct = []
    for job in jobs:
        name = (
            job.name + job.pages[0].path.suffix.replace(".", "-")
            if uses[job.name.casefold()] > 1
            else job.name
        )
        seen[name.casefold()] += 1
        while (nth := seen[name.casefold()]) > 1:
            name = f"{name} ({nth})"
            seen[name.casefold()] += 1
        distinct.append(replace(job, name=name))
    return distinct
