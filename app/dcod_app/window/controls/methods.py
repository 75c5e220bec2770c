"""The list of methods, with the time that each would take on this computer."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import structs
from PySide6.QtGui import QAction, QActionGroup

from dcod_app.window.controls.desk import Desk
from dcod_app.window.dialogs.base import ask
from dcod_app.window.state.jobs import Job
from dcod_app.window.workers.lane import Task
from dcod_app.window.workers.reconstruction import Order
from dcod_app.window.workers.warm_up import warm_up
from dcod_core.arrays import Shape
from dcod_core.methods import METHODS
from dcod_core.methods.duration import LONG_RUN_S, duration_in_words, estimate_seconds
from dcod_core.recipe import Recipe

DEFAULT_METHOD = Recipe().method


class MethodList:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._panel = desk, desk.ui.recipe
        self.is_warm = False
        self.entries: dict[str, QAction] = {}
        group, menu = QActionGroup(desk.window), desk.ui.menus.methods
        for method in METHODS.values():
            self.entries[method.name] = entry = group.addAction(method.title)
            entry.setCheckable(True)
            entry.setToolTip(method.summary)
            entry.triggered.connect(lambda _=False, name=method.name: self._run_with(name))
            menu.addAction(entry)
        menu.aboutToShow.connect(self._show_times)
        self._panel.changed.connect(self._follow_recipe)
        self._follow_recipe()

    def warm_up(self) -> None:
        def done(_: None) -> None:
            self.is_warm = True

        self._desk.lanes.timing.submit(lambda _: warm_up(), done)

    def start_when_confirmed(self, orders: Sequence[Order], queue: Callable[[Order], Job]) -> None:
        """The default method is the one button, so it never asks."""
        method, timing = METHODS[orders[0].recipe.method], self._desk.lanes.timing
        with self._desk.jobs.at_once():
            jobs = [queue(order) for order in orders] if method.name == DEFAULT_METHOD else []

        def start(seconds: list[float]) -> None:
            with self._desk.jobs.at_once():
                for job, expected_s in zip(jobs or map(queue, orders), seconds, strict=True):
                    job.expected_s = expected_s

        def timed(seconds: list[float]) -> None:
            if jobs or sum(seconds) <= LONG_RUN_S:
                start(seconds)
                return
            resuming = " Refine carries on later, even after a restart." if method.checkpoints else ""
            question = (
                f"{method.title} will take {duration_in_words(sum(seconds))} on this computer. "
                "A smaller region is quicker. You can go on capturing, and Stop keeps the best picture "
                f"so far.{resuming}"
            )
            ask(self._desk.window, "A long run", question, {"Start": partial(start, seconds)})

        if not jobs:
            self._desk.say(f"Timing {method.title} on this computer…")
        timing.submit(
            lambda _: [
                estimate_seconds(order.recipe, _shape_of(order), len(order.captures)) for order in orders
            ],
            timed,
            self._desk.complaint("engine"),
        )

    def _run_with(self, name: str) -> None:
        self._panel.choose_method(name)
        self._desk.do.reconstruct.trigger()

    def _follow_recipe(self) -> None:
        method = METHODS[self._panel.recipe.method]
        self.entries[method.name].setChecked(True)
        self._desk.do.reconstruct.setIconText(
            "Reconstruct" if method.name == DEFAULT_METHOD else f"Reconstruct: {method.title}"
        )

    def _show_times(self) -> None:
        desk, recipe = self._desk, self._panel.recipe
        region, subject = desk.ui.views.marks.region, desk.scene.subject
        shape = (region.height, region.width) if region else subject and subject.shape
        selected = desk.ui.gallery.selected
        heights = max([len(selected), 1, *map(len, desk.library.samples_of(selected))])
        for name, entry in self.entries.items():
            method = METHODS[name]
            count = min(heights, method.heights[-1])
            remark = "needs several heights" if count not in method.heights else "timing…" if shape else ""
            entry.setText(f"{method.title}\t{remark}")
            if shape and count in method.heights:
                own = (
                    recipe if name == recipe.method else structs.replace(recipe, method=name, iterations=None)
                )
                desk.lanes.timing.submit(
                    partial(_time, own, shape, count),
                    partial(_show_time, entry, method.title),
                    lambda error: None,  # running the method tells what is wrong
                    topic=name,
                )


def _shape_of(order: Order) -> Shape:
    return (order.region.height, order.region.width) if order.region else order.captures[0].shape


def _time(recipe: Recipe, shape: Shape, heights: int, task: Task) -> float:
    return 0 if task.stopped.is_set() else estimate_seconds(recipe, shape, heights)


def _show_time(entry: QAction, title: str, seconds: float) -> None:
    entry.setText(f"{title}\t{duration_in_words(seconds)}")
