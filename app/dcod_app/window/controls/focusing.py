"""The distance: by slider, by typing and by autofocus."""

from functools import partial

from dcod_app.window.controls.desk import Desk
from dcod_app.window.controls.viewing import Viewing
from dcod_app.window.dialogs.focus_range import FocusRangeDialog, Range
from dcod_app.window.state.library import Focus
from dcod_app.window.workers.lane import Task
from dcod_core.errors import DcodError, InputError
from dcod_core.focus import find_focus
from dcod_core.lengths import format_length

_LIVE_RETRY_MS = 4000  # a live picture may show nothing to focus on until the slide goes in
_CATCH = 0.003


class Focusing:
    def __init__(self, desk: Desk, viewing: Viewing) -> None:
        self._desk, self._scene, self._bar, self._viewing = desk, desk.scene, desk.ui.focus, viewing
        self._search: Task | None = None
        self._has_tried = False
        self._retry = desk.timer(_LIVE_RETRY_MS, self._try_again)
        self._bar.slid.connect(self._slide)
        self._bar.typed.connect(self._read_typed)
        desk.do.autofocus.triggered.connect(self._find_now)
        desk.do.focus_range.triggered.connect(self._ask_range)
        desk.do.stop.triggered.connect(self._cancel)
        desk.scene.source_changed.connect(self._leave_source)
        desk.scene.subject_changed.connect(self._find_if_needed)
        desk.scene.focus_changed.connect(self._follow)
        self._follow()

    def _leave_source(self) -> None:
        self._cancel()
        self._has_tried = False
        self._desk.ui.notices.clear("focus")

    def _cancel(self) -> None:
        self._retry.stop()
        if self._search:
            self._search.drop()
            self._end_search("Press Find focus, or drag the distance slider.")

    def _end_search(self, hint: str) -> None:
        self._search, self._viewing.search_hint = None, hint
        self._bar.show_focus(self._scene.focus, searching=False)
        self._viewing.draw_field()

    def _follow(self) -> None:
        scene = self._scene
        if scene.focus.settled:
            self._cancel()
            self._desk.ui.notices.clear("focus")
        if scene.number is not None:
            self._desk.library.focuses[scene.number] = scene.focus
        self._bar.show_focus(scene.focus, searching=self._search is not None)

    def _slide(self, distance_um: float) -> None:
        """The slider catches on the plane of the result, which lies between its steps."""
        own_um = self._scene.result.optics.known_distance_um if self._scene.result else 0
        self._give(own_um if abs(distance_um - own_um) < _CATCH * own_um else distance_um)

    def _give(self, distance_um: float) -> None:
        self._scene.set_focus(Focus.given(distance_um))

    def _read_typed(self) -> None:
        try:
            distance_um = self._bar.edit.length_um()
            if self._scene.subject:
                self._scene.subject.optics.refocused(distance_um)  # refuses an impossible one
        except InputError as error:
            self._follow()
            self._desk.complaint("focus")(error)
            return
        if distance_um is None:
            self._find_now()
        else:
            self._give(distance_um)

    def _ask_range(self) -> None:
        def chosen(range_um: Range) -> None:
            self._desk.preferences.focus_range_um = range_um
            self._find_now()

        FocusRangeDialog(self._desk.window, self._desk.preferences.focus_range_um, chosen).open()

    def _try_again(self) -> None:
        self._has_tried = False

    def _find_if_needed(self) -> None:
        scene = self._scene
        is_taken_care_of = self._has_tried or self._desk.jobs.of_capture(scene.number)
        if not (scene.focus.settled or is_taken_care_of):
            self._find(quietly=scene.is_live)

    def _find_now(self) -> None:
        self._cancel()
        self._find(quietly=False)

    def _find(self, *, quietly: bool) -> None:
        subject, range_um = self._scene.subject, self._desk.preferences.focus_range_um
        if subject is None or subject.hologram is None:
            return
        region = None if subject.part else self._desk.ui.views.marks.region
        hologram = subject.hologram.cropped(region) if region else subject.hologram
        self._has_tried = True
        self._search = self._desk.lanes.chores.submit(
            lambda task: find_focus(hologram, range_um, cancelled=task.stopped.is_set),
            self._found,
            partial(self._failed, quietly),
        )
        self._bar.show_focus(self._scene.focus, searching=True)

    def _found(self, distance_um: float) -> None:
        self._search = None
        self._scene.set_focus(Focus(distance_um, automatic=True, settled=True))

    def _failed(self, quietly: bool, error: Exception) -> None:
        self._end_search("No focus was found. Drag the distance slider, or type the distance below.")
        if quietly and isinstance(error, DcodError):
            self._retry.start()
            return
        range_um = self._desk.preferences.focus_range_um
        limited = (
            f"Searched only from {format_length(range_um[0])} to {format_length(range_um[1])}"
            if range_um
            else ""
        )
        self._desk.complaint("focus", {"Focus range…": self._ask_range}, limited)(error)
