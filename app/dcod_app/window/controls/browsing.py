"""Experiments and their gallery: showing, naming, deleting and restoring captures."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QLineEdit

from dcod_app.window.controls.desk import Desk
from dcod_app.window.state.library import Contents, Focus, Store
from dcod_app.window.state.scene import Stored, Subject
from dcod_app.window.workers.lane import Task
from dcod_app.window.workers.subjects import stored_subject
from dcod_core.errors import DcodError
from dcod_core.files.captures import Capture
from dcod_core.files.results import read_result
from dcod_core.reconstruction import Reconstruction


class Browsing:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._library, self._gallery = desk, desk.library, desk.ui.gallery
        self._labelled: tuple[Store, int] | None = None  # the capture whose name and note are in the fields
        do, gallery = desk.do, desk.ui.gallery
        gallery.chosen.connect(self._show_current)
        gallery.model.thumbnail_wanted.connect(self._read_thumbnail)
        gallery.name.editingFinished.connect(self.save_labels)
        gallery.note.editingFinished.connect(self.save_labels)
        do.new_experiment.triggered.connect(self._ask_new)
        do.open_experiment.triggered.connect(self._ask_existing)
        do.show_folder.triggered.connect(lambda: desk.show_folder(desk.library.store.folder))
        do.rename.triggered.connect(lambda: _focus(gallery.name))
        do.select_all.triggered.connect(gallery.list.selectAll)
        do.delete.triggered.connect(self._delete)
        do.undo.triggered.connect(self._undo)
        desk.scene.source_changed.connect(self._follow_source)
        self._follow_source()

    def show(self, numbers: Sequence[int]) -> None:
        """Select these captures and show the first."""
        self._gallery.select(numbers)
        self._show_current()

    def reload(self, *, with_result: bool = True) -> None:
        """Read the capture on screen again."""
        desk, number = self._desk, self._desk.scene.number
        if number is None:
            return
        experiment, capture = self._library.store.experiment(), self._library.captures[number]
        newest = self._library.results.get(number, [])[-1:] if with_result else []

        before = desk.scene.result

        def read(task: Task) -> tuple[Subject, Reconstruction | None]:
            subject = stored_subject(experiment, capture)
            try:
                return subject, read_result(newest[0]) if newest else None
            except DcodError as error:
                task.tell(desk.complaint("reading"), error)
                return subject, None

        def show(loaded: tuple[Subject, Reconstruction | None]) -> None:
            subject, result = loaded
            if result and desk.scene.result is before:  # a job may have been quicker
                desk.scene.set_result(result)
            desk.scene.set_subject(subject)

        def failed(error: Exception) -> None:
            desk.scene.set_subject(Subject(shape=capture.shape, optics=capture.optics, problem=str(error)))
            desk.complaint("reading")(error)

        desk.lanes.reader.submit(read, show, failed, topic="subject")

    def open_experiment(
        self, folder: Path, then: Callable[[], None] | None = None, *, create: bool = False
    ) -> None:
        desk = self._desk

        def opened(contents: Contents) -> None:
            if desk.scene.number is not None:
                desk.scene.set_source(None, Focus())
            for job in desk.jobs.all:
                job.number = None  # they finish in their own experiment
            self._library.open(contents)
            desk.ui.notices.clear("experiment")
            if problems := list(contents.store.experiment().problems.values()):
                desk.ui.notices.post(
                    "experiment", f"{len(problems)} of the files were left out. {problems[0]}"
                )
            if then:
                then()

        desk.lanes.files.submit(
            lambda _: Contents.read(folder, create=create), opened, desk.complaint("experiment")
        )

    def show_newest(self) -> None:
        if self._library.captures:
            self.show([max(self._library.captures)])

    def save_labels(self) -> None:
        name, note = self._gallery.name, self._gallery.note
        if self._labelled is None or not (name.isModified() or note.isModified()):
            return
        (store, number), texts = self._labelled, (name.text().strip(), note.text().strip())
        name.setModified(False)
        note.setModified(False)
        self._desk.lanes.labels.submit(
            lambda _: store.experiment().relabel(number, name=texts[0], note=texts[1]),
            lambda capture: self._library.update(capture) if store is self._library.store else None,
            self._desk.complaint("experiment", subject="The name and the note were not saved"),
        )

    def _show_current(self) -> None:
        number, scene = self._gallery.current, self._desk.scene
        if number is None:
            scene.set_source(None, Focus())
        elif number != scene.number:
            scene.set_source(Stored(number), self._library.focus_of(number))
            self.reload()

    def _follow_source(self) -> None:
        self.save_labels()
        self._desk.lanes.reader.forget("subject")
        for topic in ("reading", "news"):
            self._desk.ui.notices.clear(topic)
        number = self._desk.scene.number
        capture = None if number is None else self._library.captures[number]
        self._labelled = None if number is None else (self._library.store, number)
        if capture is None:
            self._gallery.select([])
        for field, text in (
            (self._gallery.name, capture and capture.name),
            (self._gallery.note, capture and capture.note),
        ):
            field.setText(text or "")
            field.setCursorPosition(0)
            field.setEnabled(capture is not None)

    def _read_thumbnail(self, number: int) -> None:
        store = self._library.store
        self._desk.lanes.labels.submit(
            lambda task: None if task.stopped.is_set() else store.experiment().thumbnail(number),
            lambda grey: (
                self._gallery.set_thumbnail(number, grey)
                if grey is not None and store is self._library.store
                else None
            ),
            lambda error: None,  # choosing the capture tells what is wrong with it
        )

    def _delete(self) -> None:
        desk, store, numbers = self._desk, self._library.store, self._gallery.selected
        for job in [job for job in desk.jobs.all if job.number in numbers]:
            desk.jobs.stop(job)
        self.save_labels()

        def removed(gone: list[int]) -> None:
            if desk.scene.number in gone:
                others = [number for number in self._library.captures if number not in gone]
                self.show(sorted(others, key=lambda number: abs(number - gone[0]))[:1])
            self._library.remove(gone)
            what = f"Capture {gone[0]:04} was" if len(gone) == 1 else f"{len(gone):,} captures were"
            desk.ui.notices.clear("news")
            desk.ui.notices.post("news", f"{what} deleted.", {"Undo": desk.do.undo.trigger}, good=True)

        self._for_each(numbers, store.experiment().delete, removed)

    def _undo(self) -> None:
        experiment, restored = self._library.store.experiment(), list[Capture]()

        def back(numbers: list[int]) -> None:
            self._library.add(restored)
            self.show(numbers)

        self._for_each(
            self._library.take_last_deletion(),
            lambda number: restored.append(experiment.restore(number)),
            back,
        )

    def _for_each(
        self, numbers: list[int], act: Callable[[int], None], done: Callable[[list[int]], None]
    ) -> None:
        """`done` hears of those that succeeded, even if a later one fails."""
        store, succeeded = self._library.store, []

        def work(task: Task) -> None:
            try:
                for number in numbers:
                    act(number)
                    succeeded.append(number)
            finally:
                task.tell(lambda: done(succeeded) if succeeded and store is self._library.store else None)

        self._desk.lanes.labels.submit(work, failed=self._desk.complaint("experiment"))

    def _ask_new(self) -> None:
        options = QFileDialog.Option.DontConfirmOverwrite
        suggestion = self._library.store.folder.with_name(Store.fresh().folder.name)
        path, _ = QFileDialog.getSaveFileName(
            self._desk.window, "Name the new experiment's folder", str(suggestion), options=options
        )
        if path:
            self.open_experiment(Path(path), create=True)

    def _ask_existing(self) -> None:
        path = QFileDialog.getExistingDirectory(
            self._desk.window, "Open an experiment", str(self._library.store.folder.parent)
        )
        if path:
            self.open_experiment(Path(path), self.show_newest)


def _focus(field: QLineEdit) -> None:
    field.setFocus()
    field.selectAll()
