"""Runs sequences, plays time-lapses and stitches tile scans."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from PySide6.QtCore import Qt

from dcod_app.window.bench.player import TimeLapsePlayer
from dcod_app.window.bench.sequence_dialog import SequenceDialog
from dcod_app.window.controls.browsing import Browsing
from dcod_app.window.controls.capturing import Capturing
from dcod_app.window.controls.desk import Desk
from dcod_app.window.controls.microscope import Microscope
from dcod_app.window.controls.reconstructing import Reconstructing
from dcod_app.window.controls.rescue import Rescue
from dcod_app.window.state.jobs import Job, Report
from dcod_app.window.state.library import Store
from dcod_app.window.workers.keeping import Taken, Unsaved, keep
from dcod_app.window.workers.lane import Task
from dcod_core.engine import Run
from dcod_core.errors import InputError
from dcod_core.files.captures import Capture
from dcod_core.methods import METHODS
from dcod_core.recipe import Recipe
from dcod_core.reconstruction import Reconstruction
from dcod_hardware.rig import Rig
from dcod_hardware.sequences import Plan, Solver, acquire, stitch_scan


class Sequencing:
    def __init__(
        self,
        desk: Desk,
        microscope: Microscope,
        capturing: Capturing,
        reconstructing: Reconstructing,
        browsing: Browsing,
        rescue: Rescue,
    ) -> None:
        self._desk, self._microscope, self._capturing = desk, microscope, capturing
        self._reconstructing, self._browsing, self._rescue = reconstructing, browsing, rescue
        self._newest: int | None = None
        self._last_plan: Plan | None = None
        desk.do.sequence.triggered.connect(self._ask)
        desk.do.play.triggered.connect(self._play)
        desk.do.stitch.triggered.connect(self._stitch_selected)
        desk.ui.bench.stopped.connect(self._stop_using_the_rig)
        microscope.changed.connect(self._stop_using_the_rig)

    def start(self, plan: Plan, rig: Rig, recipe: Recipe | None) -> None:
        desk, store, optics_of = self._desk, self._desk.library.store, self._capturing.optics_rule(rig)

        def work(task: Task, report: Report) -> int:
            count, heights, solver = 0, list[Capture](), None
            with closing(acquire(plan, rig, task.stopped)) as sequence:
                for done, text, shot, warning in sequence:
                    report(done, text)
                    if warning:
                        task.tell(desk.ui.notices.post, "sequence", warning)
                    if shot is None:
                        continue
                    capture = keep(
                        store, Taken(shot.frame, optics_of(shot.frame), shot.name, shot.membership)
                    )
                    if isinstance(capture, Unsaved):  # the next frames would fail too, and fill the memory
                        task.tell(self._rescue.hold, capture)
                        break
                    count, heights = count + 1, [*heights, capture]
                    task.tell(self._add, store, capture, not recipe)
                    if shot.last_height:
                        if recipe:
                            solver = solver or Solver(store.experiment(), recipe)
                            task.tell(
                                self._solve,
                                store,
                                solver,
                                recipe,
                                heights,
                                bool(plan.tiles and shot.last_position),
                            )
                        heights = []
            return count

        def done(count: int) -> None:
            ending = "is complete" if count == plan.shot_count else "was stopped"
            desk.say(f"The sequence {ending}: {count:,} of {plan.shot_count:,} captures are saved.")

        for topic in ("sequence", "rig"):
            desk.ui.notices.clear(topic)
        self._newest, self._last_plan = desk.scene.number, plan
        desk.jobs.start(
            Job("Sequence", holds_rig=True), desk.lanes.camera, work, done, self._microscope.complain
        )

    def _ask(self) -> None:
        rig, ui = self._microscope.rig, self._desk.ui
        if rig:
            dialog = SequenceDialog(rig, ui.bench.saved_positions, self._desk.window, last=self._last_plan)
            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.accepted.connect(
                lambda: self.start(dialog.plan, rig, ui.recipe.recipe if dialog.reconstruct else None)
            )
            dialog.open()

    def _stop_using_the_rig(self) -> None:
        for job in [job for job in self._desk.jobs.all if job.holds_rig]:
            self._desk.jobs.stop(job)

    def _add(self, store: Store, capture: Capture, follows: bool) -> None:
        if store is self._desk.library.store:
            self._desk.library.add([capture], likely_distance_um=self._capturing.live_distance_um)
            if follows:
                self._follow(store, capture.number)

    def _follow(self, store: Store, number: int) -> None:
        """The window keeps up with the sequence, unless the operator has gone to look at something else."""
        scene, library = self._desk.scene, self._desk.library
        is_following = scene.is_live or scene.number == self._newest
        if is_following and store is library.store and number in library.captures:
            self._newest = number
            self._browsing.show([number])

    def _solve(
        self, store: Store, solver: Solver, recipe: Recipe, heights: list[Capture], stitches: bool
    ) -> None:
        number = heights[0].number

        def begin(task: Task, _: Report) -> Run | None:
            task.tell(self._follow, store, number)
            return solver.run_for(heights, task.stopped)

        self._reconstructing.queue(
            store, number, METHODS[recipe.method], begin, partial(solver.keep, heights)
        )
        if stitches:
            self._stitch(lambda task, _: solver.stitch(task.stopped))

    def _stitch_selected(self) -> None:
        library = self._desk.library
        experiment, captures = (
            library.store.experiment(),
            library.series_of(self._desk.ui.gallery.selected, "time"),
        )
        self._stitch(lambda task, _: stitch_scan(experiment, captures, task.stopped))

    def _stitch(self, work: Callable[[Task, Report], Reconstruction]) -> None:
        desk, job = self._desk, Job("Stitching")
        complain = desk.complaint("engine", subject=job.title)
        desk.jobs.start(
            job,
            desk.lanes.engine,
            work,
            desk.scene.show_lone,
            lambda error: None if job.stopping else complain(error),
        )

    def _play(self) -> None:
        library = self._desk.library
        captures = library.series_of(self._desk.ui.gallery.selected, "position")
        points = sorted(
            (capture.taken_at, library.results[capture.number][-1])
            for capture in captures
            if library.results.get(capture.number)
        )
        if len(points) < 2:
            text = "Playing needs two or more results: reconstruct a time-lapse, or select several captures."
            self._desk.complaint("engine")(InputError(text))
            return
        player = TimeLapsePlayer(
            points,
            self._desk.window,
            refraction_increment_um3_pg=self._desk.preferences.refraction_increment_um3_pg,
        )
        player.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        player.show()
