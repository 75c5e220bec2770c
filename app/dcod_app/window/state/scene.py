"""What the three images show. Capture, Reconstruct and Export all act on this."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QObject, Signal

from dcod_app.window.state.library import Focus
from dcod_core.arrays import Image, Shape
from dcod_core.files.sources import Reading
from dcod_core.frame import Region
from dcod_core.hologram import Hologram
from dcod_core.optics import Optics
from dcod_core.reconstruction import Reconstruction


@dataclass(frozen=True)
class Live:
    pass


@dataclass(frozen=True)
class Stored:
    number: int


@dataclass(frozen=True)
class Stack:
    """A file of many pages. It stays where it is; Capture copies the page on screen into the experiment."""

    path: Path
    page_count: int
    reading: Reading


@dataclass(frozen=True)
class LoneResult:
    """A result with no capture in this experiment: an opened file, or a stitched scan."""

    path: Path


Source = Live | Stored | Stack | LoneResult | None
BackgroundUse = Literal["used", "none", "unsuited"]  # unsuited: each was taken with other camera settings


@dataclass(frozen=True, kw_only=True, eq=False)
class Subject:
    """A source's frame, ready to show."""

    shape: Shape
    optics: Optics
    overview: Image | None = None  # the whole frame, at one pixel in `step`
    step: int = 1
    hologram: Hologram | None = None  # None if there is a `problem`
    part: Region | None = None  # where the hologram lies, if it is not the whole frame
    background: BackgroundUse = "none"
    problem: str = ""


def region_of(result: Reconstruction) -> Region | None:
    return result.inputs[0].region if result.inputs else None


class Scene(QObject):
    source_changed = Signal()
    subject_changed = Signal()
    focus_changed = Signal()
    result_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.source: Source = None
        self.subject: Subject | None = None
        self.focus = Focus()
        self.result: Reconstruction | None = None
        self.result_is_final = False  # False for the preview of a running job

    @property
    def number(self) -> int | None:
        return self.source.number if isinstance(self.source, Stored) else None

    @property
    def is_live(self) -> bool:
        return self.source == Live()

    @property
    def final_result(self) -> Reconstruction | None:
        return self.result if self.result_is_final else None

    @property
    def is_refocused(self) -> bool:
        """Whether the slider has left the plane of the result."""
        return self.result is not None and self.focus.distance_um not in (
            None,
            self.result.optics.distance_um,
        )

    @property
    def pixel_um(self) -> float:
        """The size of a frame's pixel in the sample's plane."""
        if self.subject is None:
            return 1.0
        optics = self.subject.optics.refocused(self.focus.distance_um)
        return optics.pixel_um if optics.distance_um is None else optics.sample_pixel_um

    def set_source(self, source: Source, focus: Focus) -> None:
        self.source, self.focus = source, focus
        self.subject, self.result, self.result_is_final = None, None, False
        self.source_changed.emit()
        self.focus_changed.emit()
        self.result_changed.emit()

    def show_lone(self, result: Reconstruction) -> None:
        assert result.origin
        x, y = (region_of(result) or (0, 0))[:2]
        rows, columns = result.amplitude.shape
        self.set_source(LoneResult(Path(result.origin.path)), Focus.given(result.optics.distance_um))
        self.set_result(result)
        self.set_subject(Subject(shape=(y + rows, x + columns), optics=result.optics))

    def set_subject(self, subject: Subject) -> None:
        self.subject = subject
        self.subject_changed.emit()

    def set_focus(self, focus: Focus) -> None:
        self.focus = focus
        self.focus_changed.emit()

    def set_result(self, result: Reconstruction | None, *, final: bool = True) -> None:
        """The slider goes to the result's plane, though not with each later preview of a running job."""
        follows = final or self.result is None or self.result_is_final
        self.result, self.result_is_final = result, final
        if result and follows:
            self.set_focus(Focus(result.optics.distance_um, self.focus.automatic, settled=True))
        self.result_changed.emit()
