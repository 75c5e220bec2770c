"""From pages of files to holograms, with what the operator has said about them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from msgspec import structs

from dcod_core.errors import InputError
from dcod_core.files.experiment import find_capture
from dcod_core.files.images import Images, open_images
from dcod_core.files.ome import digest
from dcod_core.files.stated import MissingOpticsError, StatedOptics
from dcod_core.frame import BayerOrder, Frame, Origin, Region
from dcod_core.hologram import Hologram
from dcod_core.prepare import prepare

MEAN_OF_PAGES = -1  # as a page number


class Page(NamedTuple):
    path: Path
    number: int = 0


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The operator's word comes first, then the file's, then the rig's."""

    optics: StatedOptics = field(default_factory=StatedOptics)
    rig_optics: StatedOptics = field(default_factory=StatedOptics)
    background: Path | None = None  # if None, a capture in an experiment gets the one that suits it
    region: Region | None = None
    bayer: BayerOrder | None = None
    black_level: float | None = None
    white_level: float | None = None


class Loader:
    """Keeps the last file open and the last background in memory, since the next page tends to share them."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self._images: Images | None = None
        self._background: tuple[Path, Frame] | None = None

    def images(self, path: Path) -> Images:
        if self._images is None or self._images.path != path:
            self.close()
            self._images = open_images(path)
        return self._images

    def hologram(self, page: Page, distance_um: float | None = None) -> Hologram:
        """`distance_um` comes before every other word on the distance."""
        return self._hologram(page, distance_um, self.reading.rig_optics)

    def heights(self, pages: Sequence[Page], distances_um: Sequence[float] = ()) -> tuple[Hologram, ...]:
        """The holograms of one sample, with a distance for each or for none."""
        given = len(distances_um) or int(self.reading.optics.distance_um is not None)
        if given not in (0, len(pages)):
            raise InputError(
                f"Give the distance once for each height or not at all, not {given} for {len(pages)}."
            )
        rig_optics = self.reading.rig_optics
        if len(pages) > 1:  # they cannot all be at the rig's distance
            rig_optics = structs.replace(rig_optics, distance_um=None)
        return tuple(self._hologram(page, um, rig_optics) for page, um in zip_longest(pages, distances_um))

    def _hologram(self, page: Page, distance_um: float | None, rig_optics: StatedOptics) -> Hologram:
        images = self.images(page.path)
        images.check_page(page.number)
        stated, background_path = images.optics, self.reading.background
        if found := find_capture(page.path):
            experiment, capture = found
            stated = StatedOptics.of(capture.optics)
            background_path = background_path or experiment.background_path(capture)
        if images.are_heights:
            own_um = images.distances_um[page.number] if images.distances_um else None
            stated = structs.replace(stated, distance_um=own_um)
        stated = self.reading.optics.filled_from(stated).filled_from(rig_optics)
        if stated.missing:
            raise MissingOpticsError(page.path, stated.missing)
        optics = StatedOptics(distance_um=distance_um).filled_from(stated).complete()
        frame = as_told(page_of(images, page.number), self.reading)
        background = self._background_from(background_path) if background_path else None
        return prepare(frame, optics, background=background, region=self.reading.region)

    def _background_from(self, path: Path) -> Frame:
        if self._background is None or self._background[0] != path:
            self._background = path, as_told(read_background(path), self.reading)
        return self._background[1]

    def close(self) -> None:
        if self._images is not None:
            self._images.close()
            self._images = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def read_background(path: Path) -> Frame:
    """The file's one frame, or the mean of its pages."""
    with open_images(path) as images:
        return page_of(images, MEAN_OF_PAGES if len(images) > 1 else 0)


def page_of(images: Images, number: int) -> Frame:
    if number != MEAN_OF_PAGES:
        images.check_page(number)
        return images[number]
    first = images[0]
    total = first.counts.astype(np.float64)
    for other in range(1, len(images)):
        counts = images[other].counts
        if counts.shape != total.shape:
            raise InputError(f"The pages of {images.path} mix grey and colour, so they cannot be averaged.")
        total += counts
    mean = (total / len(images)).astype(np.float32)
    origin = first.origin and structs.replace(first.origin, page=MEAN_OF_PAGES, sha256=digest(mean))
    return replace(first, counts=mean, origin=origin)


def as_told(frame: Frame, told: Reading | Origin) -> Frame:
    """Apply what the operator said about the sensor, and note it in the origin for a later remake."""
    facts = {name: getattr(told, name) for name in ("bayer", "black_level", "white_level")}
    facts = {name: value for name, value in facts.items() if value is not None}
    if not facts or frame.origin is None:
        return frame
    if "bayer" in facts and frame.counts.ndim == 3:
        raise InputError(f"{frame.origin.path} is already in colour, so it has no Bayer order.")
    return replace(frame, origin=structs.replace(frame.origin, **facts), **facts)
