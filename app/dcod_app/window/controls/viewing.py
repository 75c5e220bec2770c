"""Draws the scene: the hologram, and amplitude and phase at the slider's distance."""

from functools import partial

from PySide6.QtCore import QPointF

from dcod_app.window.controls.desk import Desk
from dcod_app.window.state.scene import Live, Subject, region_of
from dcod_app.window.views.layer import Picture
from dcod_app.window.views.linked import HOLOGRAM, RESIDUAL
from dcod_app.window.workers.refocus import Focuser, Pictures, prediction, result_pictures
from dcod_core.display import Quantity
from dcod_core.frame import Region
from dcod_core.hologram import Hologram
from dcod_core.lengths import format_length
from dcod_core.methods import METHODS
from dcod_core.reconstruction import Reconstruction

_REST_MS = 250  # after the slider's last move, until the whole of a large frame is refocused
_PATIENCE_MS = 150  # the old pictures stay this long, so that a quick change of source does not flash
_MOST_PIXELS_TO_REFOCUS = 20e6
_BACKGROUNDS = {"used": "background removed", "none": "no background", "unsuited": "no background"}


class Viewing:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._scene, self._views = desk, desk.scene, desk.ui.views
        self._focuser: Focuser | None = None
        self._whole: Pictures | None = None
        self._whole_at: tuple[object, float | None] | None = None  # its source and distance
        self._rest = desk.timer(_REST_MS, self._refocus_whole)
        self._patience = desk.timer(_PATIENCE_MS, self._clear)
        self.search_hint = ""
        scene = desk.scene
        scene.source_changed.connect(self._leave_source)
        for signal in (
            scene.subject_changed,
            scene.result_changed,
            self._views.hologram_kind.currentIndexChanged,
        ):
            signal.connect(self._draw_hologram)
        for signal in (scene.subject_changed, scene.result_changed, scene.focus_changed):
            signal.connect(self.draw_field)
        self._views.moved.connect(self._follow_view)
        self._views.marks.changed.connect(self._read_out)
        self._clear()

    def _leave_source(self) -> None:
        for lane in (self._desk.lanes.preview, self._desk.lanes.chores):
            lane.forget("refocus")
            lane.forget("prediction")
        self._focuser = self._whole = self._whole_at = None
        self.search_hint = ""
        self._patience.start()

    def _clear(self) -> None:
        waiting = "Waiting for the camera…" if self._scene.is_live else "Reading…"
        start = "Press Live to see the camera's picture, choose a capture, or drop a hologram here."
        hints = [start, "The amplitude will be shown here.", "The phase will be shown here."]
        for view, hint in zip(self._views.all, hints, strict=True):
            view.canvas.hint = waiting if self._scene.source else hint
            view.show_pictures(None, None, 1)
        self._views.set_captions("", "")

    def _draw_hologram(self) -> None:
        subject, result, kind = self._scene.subject, self._scene.result, self._views.hologram_kind
        if subject is None:
            return
        self._patience.stop()
        self._views.set_shape(subject.shape, subject.part)
        view, hologram = self._views.hologram, subject.hologram
        if kind.currentText() != HOLOGRAM and result and hologram:
            residual = kind.currentText() == RESIDUAL
            self._desk.lanes.chores.submit(
                lambda _: prediction(result, hologram, residual=residual),
                partial(self._show_prediction, "residual" if residual else "hologram"),
                topic="prediction",
            )
            return
        self._desk.lanes.chores.forget("prediction")
        overview = None if subject.overview is None else Picture(subject.overview, pitch=subject.step)
        if overview and view.picture and view.picture.values is overview.values:
            overview = view.picture
        detail = _detail(subject)
        view.canvas.hint = "This result has no hologram in the experiment."
        if kind.currentText() != HOLOGRAM and hologram:
            overview = detail = None
            view.canvas.hint = "This needs a result: press Reconstruct, or choose Hologram above."
        view.show_pictures(overview, detail, self._scene.pixel_um, "hologram")

    def _show_prediction(self, quantity: Quantity, picture: Picture) -> None:
        self._views.hologram.show_pictures(picture, None, self._scene.pixel_um, quantity)

    def draw_field(self) -> None:
        scene = self._scene
        subject, result, distance_um = scene.subject, scene.result, scene.focus.distance_um
        if subject is None:
            return
        source = result or subject.hologram
        self._views.hologram.canvas.pixel_um = scene.pixel_um
        self._views.set_captions(
            _BACKGROUNDS[subject.background] if subject.hologram else "", self._caption()
        )
        if source is None or distance_um is None or (result and not scene.is_refocused):
            for lane in (self._desk.lanes.preview, self._desk.lanes.chores):
                lane.forget("refocus")
            for view in (self._views.amplitude, self._views.phase):
                view.canvas.hint = subject.problem or self.search_hint or "Finding the focus…"
            self._focuser, self._whole_at = None, (source, distance_um)
            self._show_whole(result_pictures(result) if result else None)
        elif self._whole_at != (source, distance_um):
            self._refocus(source, subject, distance_um)

    def _refocus(self, source: Hologram | Reconstruction, subject: Subject, distance_um: float) -> None:
        if self._focuser is None or self._focuser.source is not source:
            self._focuser = Focuser(
                source, region_of(source) if isinstance(source, Reconstruction) else subject.part
            )
        focuser, centre = self._focuser, self._views.visible_rect.center()
        part = focuser.quick_part(centre.x(), centre.y())
        is_whole = part == focuser.place
        self._whole_at = None
        self._desk.lanes.chores.forget("refocus")
        self._desk.lanes.preview.submit(
            lambda _: focuser.pictures(distance_um, part),
            self._show_whole if is_whole else self._show_patch,
            topic="refocus",
        )
        if is_whole:
            self._whole_at = source, distance_um
        elif (
            self._scene.source != Live()
            and focuser.place.width * focuser.place.height <= _MOST_PIXELS_TO_REFOCUS
        ):
            self._rest.start()

    def _refocus_whole(self) -> None:
        focuser, distance_um = self._focuser, self._scene.focus.distance_um
        if focuser is None or distance_um is None:
            return

        def show(pictures: Pictures) -> None:
            self._whole_at = focuser.source, distance_um
            self._show_whole(pictures)

        own = Focuser(focuser.source, focuser.place)
        self._desk.lanes.chores.submit(lambda _: own.pictures(distance_um, own.place), show, topic="refocus")

    def _follow_view(self) -> None:
        if self._focuser and self._whole_at is None:
            self.draw_field()

    def _show_whole(self, pictures: Pictures | None) -> None:
        self._whole = pictures
        self._show_patch(None)

    def _show_patch(self, patch: Pictures | None) -> None:
        for index, view in enumerate((self._views.amplitude, self._views.phase)):
            view.show_pictures(
                self._whole and self._whole[index], patch and patch[index], self._scene.pixel_um
            )
        self._read_out()

    def _caption(self) -> str:
        scene = self._scene
        if scene.result is None:
            return "preview" if scene.focus.distance_um and scene.subject and scene.subject.hologram else ""
        if scene.is_refocused and scene.focus.distance_um:
            shift_um = scene.focus.distance_um - scene.result.optics.known_distance_um
            return f"refocused by {'+' if shift_um > 0 else '−'}{format_length(abs(shift_um), 3)}"
        if not scene.result_is_final:
            return "reconstructing…"
        method = METHODS.get(scene.result.recipe.method)
        return (method.title if method else "") + (", stopped early" if scene.result.stopped_early else "")

    def _read_out(self) -> None:
        point, words = self._views.marks.cursor, []
        if point is not None and self._scene.subject:
            words = _place(point, self._scene.pixel_um)
            for view, form in zip(self._views.all, ("I {:z.2f}", "A {:z.2f}", "φ {:z.2f} rad"), strict=True):
                if (value := view.value_at(point)) is not None:
                    words.append(form.format(value))
        self._desk.ui.readout.setText("   ".join(words))


def _detail(subject: Subject) -> Picture | None:
    """The sharp part of a live frame, as bright as the overview around it."""
    if subject.hologram is None or subject.part is None or subject.overview is None:
        return None
    under = Region(*(value // subject.step for value in subject.part))
    return Picture(subject.hologram.intensity * subject.overview[under.slices].mean(), *subject.part[:2])


def _place(point: QPointF, pixel_um: float) -> list[str]:
    column, row = int(point.x()), int(point.y())
    return [f"x {column * pixel_um:.1f} µm", f"y {row * pixel_um:.1f} µm", f"(pixel {column}, {row})"]
