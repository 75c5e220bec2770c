"""Makes frames ready to show: stored captures, pages of files and the live view."""

from dataclasses import replace

import numpy as np

from dcod_app.window.state.library import Store
from dcod_app.window.state.scene import BackgroundUse, Subject
from dcod_core import raw
from dcod_core.arrays import Image, Shape
from dcod_core.errors import InputError
from dcod_core.files.captures import Capture
from dcod_core.files.experiment import Experiment
from dcod_core.files.sources import Loader, Page, Reading, page_of
from dcod_core.frame import Frame
from dcod_core.optics import Optics
from dcod_core.prepare import prepare
from dcod_hardware.protocols import Preview


def stored_subject(experiment: Experiment, capture: Capture) -> Subject:
    subject = page_subject(Page(experiment.path(capture.number)), Reading(), capture.optics)
    is_own = (
        capture.facts.exposure_ms is not None
    )  # an opened file is not expected to suit the rig's backgrounds
    if subject.hologram and subject.background == "none" and is_own and _has_backgrounds(experiment):
        return replace(subject, background="unsuited")
    return subject


def page_subject(page: Page, reading: Reading, optics: Optics) -> Subject:
    """A frame that makes no hologram is still shown, with the reason."""
    with Loader(reading) as loader:
        try:
            hologram = loader.hologram(page)
        except InputError as error:
            counts = _brightness(page_of(loader.images(page.path), page.number))
            return Subject(shape=counts.shape, optics=optics, overview=counts, problem=str(error))
    return Subject(
        shape=hologram.intensity.shape,
        optics=hologram.optics,
        overview=hologram.intensity,
        hologram=hologram,
        background="used" if hologram.provenance.background else "none",
    )


class LiveSubjects:
    """Remembers the background of the present camera settings. Make a new one when the backgrounds change."""

    def __init__(self, store: Store, optics: Optics, shape: Shape | None) -> None:
        self._store, self._optics, self._shape = store, optics, shape
        self._settings: tuple[object, ...] = ()
        self._background: Frame | None = None
        self._thinned: Frame | None = None
        self._use: BackgroundUse = "none"

    def of(self, preview: Preview) -> Subject:
        rows, columns = preview.overview.counts.shape[:2]
        shape = self._shape or (rows * preview.step, columns * preview.step)
        self._find_background(preview, shape)
        subject = Subject(shape=shape, optics=self._optics, step=preview.step, background=self._use)
        try:
            overview = prepare(preview.overview, self._optics, background=self._thinned)
            if preview.step == 1:
                return replace(subject, overview=overview.intensity, hologram=overview)
            background = self._background and raw.crop(self._background, preview.region)
            detail = prepare(preview.detail, self._optics, background=background)
        except InputError as error:
            return replace(subject, overview=_brightness(preview.overview), problem=str(error))
        return replace(subject, overview=overview.intensity, hologram=detail, part=preview.region)

    def _find_background(self, preview: Preview, shape: Shape) -> None:
        frame, experiment = preview.overview, self._store.existing
        settings = shape, frame.bayer, frame.exposure_ms, frame.gain, experiment
        if experiment and settings != self._settings:
            self._settings = settings
            whole = replace(frame, counts=np.broadcast_to(np.uint8(0), shape))
            self._background = experiment.background_for(whole, self._optics)
            self._thinned = self._background and raw.thin(self._background, preview.step)
            self._use = "used" if self._background else "unsuited" if _has_backgrounds(experiment) else "none"


def _has_backgrounds(experiment: Experiment) -> bool:
    return any(not background.only_for for background in experiment.backgrounds())


def _brightness(frame: Frame) -> Image:
    """From 0 (black) to 1 (clipped), or the plain counts if the frame does not know where it clips."""
    counts = frame.counts.astype(np.float32)
    counts = (counts.max(axis=2) if counts.ndim == 3 else counts) - np.float32(frame.black_level)
    return counts / np.float32(frame.white_level - frame.black_level) if frame.white_level else counts
