"""The live view, and the camera's exposure."""

from PySide6.QtCore import QPointF, Qt

from dcod_app.window.controls.desk import Desk
from dcod_app.window.controls.microscope import Microscope
from dcod_app.window.state.jobs import Job, Report
from dcod_app.window.state.library import Focus
from dcod_app.window.state.scene import Live
from dcod_app.window.workers.lane import Task
from dcod_app.window.workers.refocus import QUICK_SIDE_PX
from dcod_app.window.workers.subjects import LiveSubjects
from dcod_core.frame import Region
from dcod_core.optics import DISTANCE_RANGE_UM
from dcod_hardware.exposure import auto_expose
from dcod_hardware.protocols import DeviceError, Exposure, Position
from dcod_hardware.rig import Rig

_POLL_MS = 33


class LiveView:
    def __init__(self, desk: Desk, microscope: Microscope) -> None:
        self._desk, self._scene, self._microscope = desk, desk.scene, microscope
        self.focus = Focus()  # at the stage's present height
        self.z_um = 0.0
        self.starts_on_connecting = True
        self._subjects: LiveSubjects | None = None
        self._number = -1
        self._poll = desk.timer(_POLL_MS, self._fetch, repeats=True)
        self._poll.setTimerType(Qt.TimerType.PreciseTimer)
        microscope.changed.connect(self._change_rig)
        desk.do.live.triggered.connect(self._toggle)
        desk.do.auto_expose.triggered.connect(self._auto_expose)
        desk.ui.camera.exposure_chosen.connect(self._set_exposure)
        desk.ui.bench.moving.connect(self.start)
        desk.ui.bench.position_changed.connect(self._follow_stage)
        desk.ui.views.double_clicked.connect(self._go_to)
        desk.library.backgrounds_changed.connect(self._renew_subjects)
        desk.scene.source_changed.connect(self._follow_source)
        desk.scene.focus_changed.connect(self._keep_focus)

    def start(self) -> None:
        if self._microscope.rig and not self._scene.is_live:
            self._scene.set_source(Live(), self.focus)

    def _toggle(self, on: bool) -> None:
        rig, captures = self._microscope.rig, self._desk.library.captures
        if not on:
            self._desk.ui.gallery.select(sorted(captures)[-1:])
            self._desk.ui.gallery.chosen.emit()
        elif rig:
            self.start()
            if rig.light and not rig.light.is_on and not any(job.holds_rig for job in self._desk.jobs.all):
                self._desk.lanes.camera.submit(lambda _: light_up(rig), failed=self._microscope.complain)

    def _change_rig(self) -> None:
        rig, panel = self._microscope.rig, self._desk.ui.camera
        self._desk.ui.notices.clear("camera")
        panel.set_camera(rig.camera.info if rig else None)
        if self._scene.is_live:
            self._scene.set_source(None, Focus())
        self.focus, self.z_um = Focus.given(rig.optics.distance_um if rig else None), 0.0
        self._renew_subjects()
        if rig:
            panel.show_exposure(rig.camera.exposure)
            if self._scene.source is None and self.starts_on_connecting:
                self.start()
            self.starts_on_connecting = True

    def _renew_subjects(self) -> None:
        rig = self._microscope.rig
        self._subjects = (
            LiveSubjects(self._desk.library.store, rig.optics, rig.camera.info.shape) if rig else None
        )

    def _follow_source(self) -> None:
        self._desk.do.live.setChecked(self._scene.is_live)
        self._desk.lanes.preview.forget("live")
        self._number = -1
        if self._scene.is_live:
            self._poll.start()
            self._desk.ui.views.setFocus()  # the arrow keys now move the stage
        else:
            self._poll.stop()
            self._desk.ui.camera.show_levels(None)
            self._desk.ui.notices.clear("camera")

    def _keep_focus(self) -> None:
        if self._scene.is_live:
            self.focus = self._scene.focus

    def _follow_stage(self, position: Position) -> None:
        rise_um, self.z_um = position[2] - self.z_um, position[2]
        if rise_um and self.focus.distance_um is not None:
            self.focus = self.focus._replace(
                distance_um=max(self.focus.distance_um + rise_um, DISTANCE_RANGE_UM[0])
            )
            if self._scene.is_live:
                self._scene.set_focus(self.focus)

    def _fetch(self) -> None:
        rig, subjects, notices = self._microscope.rig, self._subjects, self._desk.ui.notices
        if rig is None or subjects is None:
            return
        try:
            preview = rig.camera.preview(self._wanted_region())
        except DeviceError as error:
            notices.post("camera", f"{error} Trying again…", {"Reconnect": self._microscope.reconnect})
            return
        if preview is None or preview.number == self._number:
            return
        self._number = preview.number
        notices.clear("camera")
        self._desk.ui.camera.show_levels(preview.levels)
        self._desk.lanes.preview.submit(
            lambda _: subjects.of(preview), self._scene.set_subject, self._failed, topic="live"
        )

    def _wanted_region(self) -> Region | None:
        """Fringes from outside the view are needed too, so the detail never shrinks with the zoom."""
        if self._scene.subject is None:
            return None
        centre, half = self._desk.ui.views.visible_rect.center(), QUICK_SIDE_PX // 2
        x, y = (max(round(value / 2) * 2 - half, 0) for value in (centre.x(), centre.y()))
        return Region(x, y, QUICK_SIDE_PX, QUICK_SIDE_PX)

    def _failed(self, error: Exception) -> None:
        self._scene.set_source(None, Focus())  # or the same failure would come with every frame
        self._microscope.complain(error)

    def _set_exposure(self, exposure: Exposure) -> None:
        if rig := self._microscope.rig:
            rig.camera.set_exposure(exposure)
            self.start()

    def _auto_expose(self) -> None:
        rig, desk = self._microscope.rig, self._desk
        if rig is None:
            return

        def work(task: Task, _: Report) -> Exposure:
            light_up(rig)
            return auto_expose(rig.camera, task.stopped)

        self.start()
        desk.ui.notices.clear("rig")
        desk.jobs.start(
            Job("Auto-exposure"),
            desk.lanes.camera,
            work,
            desk.ui.camera.show_exposure,
            self._microscope.complain,
        )

    def _go_to(self, point: QPointF) -> None:
        rig, views = self._microscope.rig, self._desk.ui.views
        if self._scene.is_live and rig and rig.stage and views.marks.tool == "pan":
            offset = (
                point - views.visible_rect.intersected(views.marks.bounds).center()
            ) * self._scene.pixel_um
            self._desk.ui.bench.go_by(offset.x(), offset.y())


def light_up(rig: Rig) -> None:
    """Only ever at the operator's own command: connecting a rig leaves its laser off."""
    if rig.light:
        rig.light.switch(True)
