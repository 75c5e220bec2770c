"""Opens files: holograms, heights, stacks, videos, results and experiments."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs
from PySide6.QtWidgets import QFileDialog

from dcod_app.window.controls.batching import Batching
from dcod_app.window.controls.browsing import Browsing
from dcod_app.window.controls.desk import Desk
from dcod_app.window.controls.microscope import Microscope
from dcod_app.window.dialogs.base import IMAGE_FILTER
from dcod_app.window.dialogs.optics import ReadingDialog
from dcod_app.window.state.jobs import Job
from dcod_app.window.state.library import Focus, Store
from dcod_app.window.state.scene import Stack
from dcod_app.window.workers.importing import Imported, Opened, Survey, correct, import_files, survey
from dcod_app.window.workers.subjects import page_subject
from dcod_core.files.captures import Capture
from dcod_core.files.experiment import MARKER, is_experiment
from dcod_core.files.results import read_result
from dcod_core.files.sources import Page, Reading
from dcod_core.files.stated import StatedOptics
from dcod_hardware.profiles import SIMULATED

MOST_FILES = 500  # each is copied into the experiment; more than this are a job for Batch


class Opening:
    def __init__(self, desk: Desk, microscope: Microscope, browsing: Browsing, batching: Batching) -> None:
        self._desk, self._microscope, self._browsing, self._batching = desk, microscope, browsing, batching
        desk.do.open.triggered.connect(self._ask_files)
        desk.do.edit_optics.triggered.connect(self._edit_optics)
        desk.ui.pages.slider.valueChanged.connect(self._show_page)
        desk.ui.pages.as_heights.clicked.connect(self._take_pages_as_heights)
        desk.ui.pages.batch.clicked.connect(desk.do.batch.trigger)
        desk.scene.source_changed.connect(
            lambda: desk.ui.pages.setVisible(isinstance(desk.scene.source, Stack))
        )

    def open(self, paths: Sequence[Path], rig_optics: StatedOptics | None = None) -> None:
        """`rig_optics` are those of a rig that the operator named for these very files."""
        desk = self._desk
        desk.ui.notices.clear("open")
        first = paths[0].parent if paths[0].name == MARKER else paths[0]
        desk.preferences.open_folder = str(first.absolute().parent)
        if is_experiment(first):
            self._browsing.open_experiment(first, self._browsing.show_newest)
        elif first.is_dir():
            self._batching.ask(first)
        elif len(paths) > MOST_FILES:
            text = f"{len(paths):,} files are more than the {MOST_FILES} that open at once: use Batch."
            desk.ui.notices.post("open", text, {"Batch…": partial(self._batching.ask, first.parent)})
        else:
            reading = Reading(rig_optics=rig_optics or StatedOptics())
            desk.lanes.files.submit(lambda _: survey(paths), partial(self._surveyed, reading))

    def _ask_files(self) -> None:
        paths, _ = QFileDialog.getOpenFileNames(
            self._desk.window, "Open", self._desk.preferences.open_folder, IMAGE_FILTER
        )
        if paths:
            self.open([Path(path) for path in paths])

    def _surveyed(self, reading: Reading, found: Survey) -> None:
        desk, series = self._desk, [opened for opened in found.files if opened.is_series]
        files = (
            series[:1]
            if len(series) == len(found.files)
            else [opened for opened in found.files if not opened.is_series]
        )
        left_out = [opened.path for opened in series if opened not in files] + found.results[
            0 if files else 1 :
        ]
        problems = found.problems + [
            f"{path.name} was left out: open stacks, videos and results one at a time." for path in left_out
        ]
        self._report(problems)
        if not files:
            if found.results:
                desk.lanes.reader.submit(
                    lambda _: read_result(found.results[0]),
                    desk.scene.show_lone,
                    desk.complaint("open"),
                    topic="subject",
                )
        elif any(opened.optics.filled_from(reading.rig_optics).missing for opened in files):
            self._ask_optics(files, partial(self._take, files, problems))
        else:
            self._take(files, problems, reading)

    def _ask_optics(self, files: list[Opened], take: Callable[[Reading], None]) -> None:
        desk, profile = self._desk, self._microscope.profile
        first = next((opened for opened in files if opened.optics.missing), files[0])
        stated = first.optics if len(files) == 1 else structs.replace(first.optics, distance_um=None)
        last = desk.preferences.typed_optics
        if last == StatedOptics() and profile and self._microscope.name != SIMULATED:
            last = profile.optics.stated
        suggested = stated.filled_from(structs.replace(last, distance_um=None))
        introduction = f"{first.path.name} does not state its {' or '.join(first.optics.missing)}. "
        introduction += (
            "Type lengths with their units."
            if suggested == stated
            else "Check these values: they are not from the file."
        )

        def answered(reading: Reading) -> None:
            desk.preferences.typed_optics = reading.optics
            if len(files) > 1:  # each file's own word holds, and these fill the gaps
                reading = replace(reading, optics=StatedOptics(), rig_optics=reading.optics)
            take(reading)

        dialog = ReadingDialog(desk.window, "Optics", introduction, "Open", suggested, answered)
        dialog.background.start = str(first.path.parent)
        dialog.open()

    def _take(self, files: list[Opened], problems: list[str], reading: Reading) -> None:
        desk, store = self._desk, self._desk.library.store
        if files[0].is_series:
            optics = reading.optics.filled_from(files[0].optics).filled_from(reading.rig_optics)
            desk.ui.pages.set_page_count(files[0].page_count)
            stack = Stack(files[0].path, files[0].page_count, replace(reading, optics=optics))
            desk.scene.set_source(stack, Focus.given(optics.distance_um))
            self._show_page(0)
            return

        def done(imported: Imported) -> None:
            self._report(problems + imported.problems)
            if imported.captures and store is desk.library.store:
                desk.library.add(imported.captures)
                self._browsing.show([capture.number for capture in imported.captures])

        desk.jobs.start(
            Job("Opening"),
            desk.lanes.files,
            partial(import_files, store, files, reading),
            done,
            desk.complaint("open"),
        )

    def _report(self, problems: list[str]) -> None:
        if problems:
            others = f" ({len(problems) - 1} more files were not opened.)" if len(problems) > 1 else ""
            self._desk.ui.notices.post("open", problems[0] + others)

    def _show_page(self, page: int) -> None:
        desk, stack = self._desk, self._desk.scene.source
        if isinstance(stack, Stack):
            desk.lanes.reader.submit(
                lambda _: page_subject(
                    Page(stack.path, page), stack.reading, stack.reading.optics.complete()
                ),
                desk.scene.set_subject,
                desk.complaint("reading"),
                topic="subject",
            )

    def _take_pages_as_heights(self) -> None:
        if isinstance(stack := self._desk.scene.source, Stack):
            self._take(
                [Opened(stack.path, stack.page_count, stack.reading.optics, are_heights=True)],
                [],
                stack.reading,
            )

    def _edit_optics(self) -> None:
        desk, store = self._desk, self._desk.library.store
        captures = [desk.library.captures[number] for number in desk.ui.gallery.selected]

        def answered(reading: Reading) -> None:
            optics = reading.optics.complete()
            desk.lanes.files.submit(
                lambda _: correct(store, captures, optics, reading.background),
                partial(self._corrected, store),
                desk.complaint("open"),
            )

        what = f"capture {captures[0].number:04}" if len(captures) == 1 else f"these {len(captures)} captures"
        introduction = f"The optics of {what}, for the next reconstruction. Earlier results stay as they are."
        stated = StatedOptics.of(captures[0].optics)
        dialog = ReadingDialog(
            desk.window, "Optics and background", introduction, "Apply", stated, answered, raw_settings=False
        )
        dialog.background.start = desk.preferences.open_folder
        dialog.form.setRowVisible(dialog.optics.lengths["distance_um"], len(captures) == 1)
        dialog.open()

    def _corrected(self, store: Store, captures: list[Capture]) -> None:
        library, scene = self._desk.library, self._desk.scene
        if store is library.store:
            for capture in captures:
                library.update(capture)
                library.focuses.pop(capture.number, None)
            if scene.number is not None:
                scene.set_source(scene.source, library.focus_of(scene.number))
                self._browsing.reload(with_result=False)
