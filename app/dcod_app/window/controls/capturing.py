"""Captures and backgrounds. A frame is on the disk before it is shown as taken."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from msgspec import structs

from dcod_app.window.controls.browsing import Browsing
from dcod_app.window.controls.desk import Desk
from dcod_app.window.controls.live import LiveView, light_up
from dcod_app.window.controls.microscope import Microscope
from dcod_app.window.controls.rescue import Rescue
from dcod_app.window.dialogs.background import BackgroundDialog
from dcod_app.window.state.jobs import Job, Report
from dcod_app.window.state.library import Focus, Store
from dcod_app.window.state.scene import Stack
from dcod_app.window.workers.importing import Opened, import_pages
from dcod_app.window.workers.keeping import Taken, Unsaved, keep
from dcod_app.window.workers.lane import Task
from dcod_core.files.captures import Capture
from dcod_core.frame import Frame
from dcod_core.optics import Optics
from dcod_hardware.backgrounds import take_background
from dcod_hardware.rig import Rig
from dcod_hardware.stages.manual import ManualStage


class Capturing:
    def __init__(
        self, desk: Desk, microscope: Microscope, live: LiveView, browsing: Browsing, rescue: Rescue
    ) -> None:
        self._desk, self._microscope, self._live = desk, microscope, live
        self._browsing, self._rescue = browsing, rescue
        self._last: Job | None = None
        desk.do.capture.triggered.connect(self.capture)
        desk.do.background.triggered.connect(self._ask_background)
        desk.scene.subject_changed.connect(self._check_background)
        desk.scene.source_changed.connect(lambda: desk.ui.notices.clear("background"))

    def capture(self) -> Job | None:
        """From the camera, or from the stack on screen. The job's `number` is set once it has succeeded."""
        desk, rig, store = self._desk, self._microscope.rig, self._desk.library.store
        job = Job("Capture")
        if isinstance(source := desk.scene.source, Stack):
            work = partial(_copy_page, store, source, desk.ui.pages.slider.value(), desk.scene.focus)
            kept = partial(self._kept, job, store, desk.scene.focus)
            self._last = desk.jobs.start(job, desk.lanes.files, work, kept, desk.complaint("open"))
        elif rig:
            optics_of = self.optics_rule(rig)

            def take(task: Task, _: Report) -> Capture | Unsaved:
                light_up(rig)
                frame = rig.capture()
                return keep(store, Taken(frame, optics_of(frame)))

            kept = partial(self._kept, job, store, self._live.focus)
            self._last = desk.jobs.start(job, desk.lanes.camera, take, kept, self._microscope.complain)
        return self.under_way

    @property
    def live_distance_um(self) -> float | None:
        return self._live.focus.distance_um

    @property
    def under_way(self) -> Job | None:
        return self._last if self._last in self._desk.jobs.all else None

    def optics_rule(self, rig: Rig) -> Callable[[Frame], Optics]:
        """A distance that was given goes with each frame, at its own height. Others are found anew."""
        focus, z_um = self._live.focus, self._live.z_um

        def optics_of(frame: Frame) -> Optics:
            if focus.automatic or focus.distance_um is None:
                return rig.optics.refocused(None)
            return rig.optics.refocused(
                focus.distance_um + (frame.position_um[2] - z_um if frame.position_um else 0)
            )

        return optics_of

    def _kept(self, job: Job, store: Store, focus: Focus, capture: Capture | Unsaved) -> None:
        library = self._desk.library
        if isinstance(capture, Unsaved):
            self._rescue.hold(capture)
        elif store is library.store:
            self._desk.ui.notices.clear("rig")
            library.add([capture], likely_distance_um=focus.distance_um)
            self._browsing.show([capture.number])
            self._desk.say(f"Capture {capture.number:04} is saved.")
            job.number = capture.number

    def _check_background(self) -> None:
        subject, notices = self._desk.scene.subject, self._desk.ui.notices
        if subject and subject.background == "unsuited":
            text = "No background is used: yours was taken with another exposure, gain or camera."
            notices.post("background", text, {"Take a new one…": self._desk.do.background.trigger})
        else:
            notices.clear("background")

    def _ask_background(self) -> None:
        if rig := self._microscope.rig:
            self._live.start()
            motorised = rig.stage is not None and not isinstance(rig.stage.driver, ManualStage)
            start = partial(self._take_background, rig)
            BackgroundDialog(
                self._desk.window, start, motorised=motorised, simulated=rig.simulation is not None
            ).open()

    def _take_background(self, rig: Rig, moving: bool) -> None:
        desk, store = self._desk, self._desk.library.store

        def work(task: Task, report: Report) -> Capture | Unsaved | None:
            if rig.simulation:
                rig.simulation.slide_in = moving
            try:
                frame = take_background(rig, moving=moving, stopped=task.stopped, report=report)
            finally:
                if rig.simulation:
                    rig.simulation.slide_in = True
            return keep(store, Taken(frame, rig.optics, is_background=True)) if frame else None

        def done(background: Capture | Unsaved | None) -> None:
            if isinstance(background, Unsaved):
                self._rescue.hold(background)
            elif background:
                desk.library.backgrounds_changed.emit()
                ending = "" if moving or rig.simulation else " Put the slide back."
                desk.ui.notices.post(
                    "news", f"The background is saved, and is now divided out.{ending}", good=True
                )

        desk.ui.notices.clear("rig")
        desk.ui.notices.clear("news")
        desk.jobs.start(
            Job("Background", holds_rig=True), desk.lanes.camera, work, done, self._microscope.complain
        )


def _copy_page(store: Store, stack: Stack, page: int, focus: Focus, task: Task, report: Report) -> Capture:
    optics = structs.replace(stack.reading.optics, distance_um=None if focus.automatic else focus.distance_um)
    captures: list[Capture] = []
    opened = Opened(stack.path, stack.page_count, optics, are_heights=False)
    import_pages(store, opened, [page], replace(stack.reading, optics=optics), captures)
    return captures[0]
