"""Queues reconstructions, and shows them as they run."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec import structs

from dcod_app.window.controls.browsing import Browsing
from dcod_app.window.controls.capturing import Capturing
from dcod_app.window.controls.desk import Desk
from dcod_app.window.controls.methods import MethodList
from dcod_app.window.dialogs.base import ask
from dcod_app.window.state.jobs import Job, Report
from dcod_app.window.state.library import Store
from dcod_app.window.state.scene import Live, Stack, region_of
from dcod_app.window.workers.lane import Task
from dcod_app.window.workers.reconstruction import Audience, Order, Outcome, reconstruct
from dcod_core.engine import Run
from dcod_core.frame import Region
from dcod_core.methods import METHODS, Method
from dcod_core.reconstruction import Reconstruction


class Reconstructing:
    def __init__(self, desk: Desk, capturing: Capturing, browsing: Browsing, methods: MethodList) -> None:
        self._desk, self._library, self._scene = desk, desk.library, desk.scene
        self._capturing, self._browsing, self._methods = capturing, browsing, methods
        desk.do.reconstruct.triggered.connect(self._reconstruct)
        desk.do.refine.triggered.connect(self._refine)

    def queue(
        self,
        store: Store,
        number: int,
        method: Method,
        begin: Callable[[Task, Report], Run | None],
        keep: Callable[[Reconstruction], Reconstruction],
    ) -> Job:
        desk, title = self._desk, f"{number:04} {method.title}"
        job = Job(title, number if store is self._library.store else None)

        def is_watching() -> bool:
            return store is self._library.store and self._scene.number == number

        def preview(result: Reconstruction) -> None:
            if is_watching():
                self._scene.set_result(result, final=False)

        def done(outcome: Outcome | None) -> None:
            if outcome is None:
                return
            result = outcome.result
            if result.origin:
                desk.ui.loss.rekey(job, result.origin.path)
                if store is self._library.store:
                    self._library.add_result(number, Path(result.origin.path))
            if is_watching():
                self._scene.set_result(result)
            if outcome.unsaved_because:
                remedies = {"Export as…": desk.do.export_as.trigger} if is_watching() else None
                desk.ui.notices.post("engine", f"{title}: {outcome.unsaved_because}", remedies)
            desk.say(f"{title}: {'stopped; Refine carries on' if result.stopped_early else 'done'}.")

        def failed(error: Exception) -> None:
            if is_watching() and not self._scene.result_is_final:
                self._scene.set_result(None)
            desk.complaint("engine", subject=title)(error)

        audience = Audience(is_watching, preview, partial(desk.ui.loss.show_run, job, title))
        return desk.jobs.start(
            job, desk.lanes.engine, partial(reconstruct, begin, keep, audience), done, failed
        )

    def _reconstruct(self) -> None:
        self._desk.ui.notices.clear("engine")
        method, selected = METHODS[self._desk.ui.recipe.recipe.method], self._desk.ui.gallery.selected
        if capture := self._capturing.under_way:
            self._follow(capture)
        elif 1 not in method.heights and not selected:
            self._say_heights_are_needed(method)
        elif isinstance(self._scene.source, Live | Stack):
            self._follow(self._capturing.capture())
        elif selected:
            self._reconstruct_selected(method, selected)

    def _follow(self, capture: Job | None) -> None:
        if capture and not capture.afterwards:
            capture.afterwards.append(lambda: self._reconstruct() if capture.number else None)
            self._desk.jobs.changed.emit()

    def _reconstruct_selected(self, method: Method, selected: list[int]) -> None:
        samples = (
            self._library.samples_of(selected)
            if method.heights[-1] > 1
            else [[number] for number in selected]
        )
        if any(len(sample) not in method.heights for sample in samples):
            if len(selected) in method.heights:
                self._order([selected])
            else:
                self._say_heights_are_needed(method)
        elif len(samples) == len(selected) > 1 and len(selected) in method.heights:
            answers = {
                "Each on its own": partial(self._order, samples),
                "As heights of one sample": partial(self._order, [selected]),
            }
            question = (
                f"Are these {len(selected)} captures different samples, or one sample at several distances?"
            )
            ask(self._desk.window, "Several captures", question, answers)
        else:
            self._order(samples)

    def _say_heights_are_needed(self, method: Method) -> None:
        self._desk.ui.notices.post(
            "engine",
            f"{method.title} needs {method.heights[0]} to {method.heights[-1]} holograms of one sample "
            "at different distances: select them in the gallery, or capture them with Sequence.",
        )

    def _order(self, samples: Sequence[Sequence[int]]) -> None:
        library, views = self._library, self._desk.ui.views
        orders = []
        for numbers in samples:
            captures = tuple(library.captures[number] for number in numbers)
            is_shown_size = captures[0].shape == (views.marks.bounds.height(), views.marks.bounds.width())
            region = views.marks.region if is_shown_size else None
            focuses = [library.focus_of(number) for number in numbers]
            orders.append(
                Order(
                    experiment=library.store.experiment(),
                    captures=captures,
                    # A slide may be tilted, so a region is focused on its own.
                    distances_um=tuple(
                        focus.distance_um if focus.settled and not (focus.automatic and region) else None
                        for focus in focuses
                    ),
                    recipe=self._desk.ui.recipe.recipe,
                    region=region,
                    first=_within(views.visible_region, region) if is_shown_size else None,
                    focus_range_um=self._desk.preferences.focus_range_um,
                    likely_distance_um=focuses[0].distance_um,
                )
            )
        if len(samples) == 1 and self._scene.number != samples[0][0]:
            self._browsing.show(samples[0])
        self._submit(orders)

    def _refine(self) -> None:
        result, number, library = self._scene.final_result, self._scene.number, self._library
        if result is None or number is None:
            return
        by_path = {
            str(library.store.experiment().path(other)): capture
            for other, capture in library.captures.items()
        }
        captures = [by_path.get(source.capture.path) if source.capture else None for source in result.inputs]
        if not all(captures):
            self._desk.ui.notices.post(
                "engine", "A capture of this result is gone: undo its deletion, or press Reconstruct."
            )
            return
        # A method that keeps checkpoints resumes from its own state, which holds more than the picture.
        resumes = (
            METHODS[result.recipe.method].checkpoints and result.stopped_early and not result.started_from
        )
        order = Order(
            experiment=library.store.experiment(),
            captures=tuple(filter(None, captures)),
            distances_um=result.distances_um,
            recipe=result.recipe
            if resumes
            else structs.replace(result.recipe, detail=self._desk.ui.recipe.recipe.detail),
            region=region_of(result),
            first=_within(self._desk.ui.views.visible_region, region_of(result)),
            start=None if resumes else result,
        )
        self._submit([order])

    def _submit(self, orders: Sequence[Order]) -> None:
        store = self._library.store

        def queue(order: Order) -> Job:
            return self.queue(
                store, order.captures[0].number, METHODS[order.recipe.method], order.begin, order.keep
            )

        self._methods.start_when_confirmed(orders, queue)


def _within(part: Region | None, region: Region | None) -> Region | None:
    """The part in the region's own pixels; None if they do not overlap."""
    if part is None or region is None:
        return part
    x, y = max(part.x, region.x), max(part.y, region.y)
    right, bottom = (
        min(part.x + part.width, region.x + region.width),
        min(part.y + part.height, region.y + region.height),
    )
    return Region(x - region.x, y - region.y, right - x, bottom - y) if right > x and bottom > y else None
