"""Reconstructs a folder, an experiment, a stack or a video as one job."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from dcod_app.window.controls.browsing import Browsing
from dcod_app.window.controls.desk import Desk
from dcod_app.window.dialogs.batch import BatchDialog
from dcod_app.window.state.jobs import Job, Report
from dcod_app.window.state.scene import Stack
from dcod_app.window.workers.lane import Task
from dcod_core.batch import Batch, Outcome
from dcod_core.files.sources import Reading
from dcod_core.methods import METHODS


class Batching:
    def __init__(self, desk: Desk, browsing: Browsing) -> None:
        self._desk, self._browsing = desk, browsing
        desk.do.batch.triggered.connect(self._ask_for_the_obvious)

    def ask(self, source: Path | None, reading: Reading | None = None) -> None:
        method = METHODS[self._desk.ui.recipe.recipe.method]
        BatchDialog(self._desk.window, method.title, source, reading or Reading(), self._start).open()

    def _ask_for_the_obvious(self) -> None:
        source, store = self._desk.scene.source, self._desk.library.store
        if isinstance(source, Stack):
            self.ask(source.path, source.reading)
        else:
            self.ask(store.folder if self._desk.library.captures else None)

    def _start(self, source: Path, out: Path | None, reading: Reading) -> None:
        desk, recipe = self._desk, self._desk.ui.recipe.recipe

        def work(task: Task, report: Report) -> tuple[int, list[Outcome]]:
            batch, outcomes = Batch(source, out, reading, recipe), list[Outcome]()
            with closing(batch.run()) as progress:
                for done, outcome in progress:
                    if outcome:
                        outcomes.append(outcome)
                        task.tell(self._note, outcome)
                    if task.stopped.is_set():
                        break
                    report(done, f"{min(len(outcomes) + 1, len(batch.jobs)):,} of {len(batch.jobs):,}")
            return len(batch.jobs), outcomes

        desk.ui.notices.clear("batch")
        again = partial(self._start, source, out, reading)
        failed = desk.complaint("batch", {"Change…": partial(self.ask, source, reading)})
        job = Job(f"Batch of {source.name}")
        desk.jobs.start(
            job, desk.lanes.engine, work, lambda ending: self._sum_up(*ending, out or source, again), failed
        )

    def _note(self, outcome: Outcome) -> None:
        library, number = self._desk.library, outcome.job.capture
        if (
            outcome.state == "made"
            and outcome.path
            and number
            and outcome.path.parent.parent == library.store.folder
        ):
            library.add_result(number, outcome.path)
            if number == self._desk.scene.number:
                self._browsing.reload()

    def _sum_up(self, total: int, outcomes: list[Outcome], folder: Path, again: Callable[[], None]) -> None:
        counts, left = Counter(outcome.state for outcome in outcomes), total - len(outcomes)
        warned = sum(outcome.state == "made" and bool(outcome.messages) for outcome in outcomes)
        parts = {
            "made": counts["made"],
            "with warnings": warned,
            "there already": counts["kept"],
            "failed": counts["failed"],
            "left to do": left,
        }
        text = (
            "Batch: "
            + ", ".join(f"{count:,} {what}" for what, count in parts.items() if count or what == "made")
            + "."
        )
        for outcome in [outcome for outcome in outcomes if outcome.state == "failed"][:2]:
            text += f" {outcome.job.name}: {' '.join(outcome.messages)}"
        remedies = ({"Carry on": again} if left else {}) | {
            "Show folder": partial(self._desk.show_folder, folder)
        }
        self._desk.ui.notices.post("batch", text, remedies, good=not (counts["failed"] or left))
