"""Export: one click, a dialog, or the clipboard."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtGui import QGuiApplication

from dcod_app.window.controls.desk import Desk
from dcod_app.window.controls.measuring import Measuring
from dcod_app.window.dialogs.base import ask
from dcod_app.window.dialogs.export import ExportDialog
from dcod_app.window.state.jobs import Job, Report
from dcod_app.window.state.library import Store
from dcod_app.window.state.preferences import Format
from dcod_app.window.state.scene import LoneResult
from dcod_app.window.views.layer import as_image
from dcod_app.window.workers.export import Export, Item, figure
from dcod_app.window.workers.lane import Task
from dcod_core.display import Levels, Quantity, Rgb
from dcod_core.files.results import RESULT_SUFFIX


class Exporting:
    def __init__(self, desk: Desk, measuring: Measuring) -> None:
        self._desk, self._measuring = desk, measuring
        self._chosen_folder: Path | None = None
        desk.do.export.triggered.connect(self._export)
        desk.do.export_as.triggered.connect(self._ask)
        desk.do.copy_phase.triggered.connect(lambda: self._copy("phase"))
        desk.do.copy_amplitude.triggered.connect(lambda: self._copy("amplitude"))

    @property
    def _folder(self) -> Path:
        return self._chosen_folder or self._desk.library.store.folder / "exports"

    def _items(self, numbers: list[int]) -> list[Item]:
        """The newest result of each capture, except that the one on screen is taken as it is shown."""
        scene, library = self._desk.scene, self._desk.library
        items = {
            number: Item(library.title(number), library.results[number][-1])
            for number in numbers
            if library.results.get(number)
        }
        if (result := scene.final_result) and (scene.number in numbers or not numbers):
            name = (
                scene.source.path.name.removesuffix(RESULT_SUFFIX)
                if isinstance(scene.source, LoneResult)
                else library.title(scene.number or 0)
            )
            items[scene.number or 0] = Item(name, result, self._measuring.profile_of(result))
        return list(items.values())

    def _levels(self) -> dict[Quantity, Levels]:
        views = self._desk.ui.views
        return {view.quantity: view.bar.levels for view in (views.amplitude, views.phase) if view.levels_held}

    def _plan(self, items: list[Item]) -> Export:
        preferences = self._desk.preferences
        return Export(
            items=tuple(items),
            folder=self._folder,
            formats=preferences.export_formats,
            refraction_increment_um3_pg=preferences.refraction_increment_um3_pg,
            levels=self._levels(),
        )

    def _export(self) -> None:
        """Pressed while the picture is still being made, it waits for it."""
        desk, selected = self._desk, self._desk.ui.gallery.selected
        jobs = [job for job in desk.jobs.all if job.number in selected or (job.afterwards and not job.number)]
        if not jobs:
            self._start_with(self._items(selected))
        elif not jobs[-1].number:  # a capture, with its reconstruction to follow
            jobs[-1].afterwards.append(self._export)
        elif not jobs[-1].afterwards:
            desk.say("The export follows when the reconstruction ends.")
            jobs[-1].afterwards.append(partial(self._export_later, desk.library.store, selected))

    def _export_later(self, store: Store, numbers: list[int]) -> None:
        if store is self._desk.library.store:
            self._start_with(
                self._items([number for number in numbers if number in self._desk.library.captures])
            )

    def _start_with(self, items: list[Item]) -> None:
        if items:
            self._start(self._plan(items))

    def _ask(self) -> None:
        items, desk = self._items(self._desk.ui.gallery.selected), self._desk

        def chosen(folder: Path, name: str, formats: tuple[Format, ...]) -> None:
            desk.preferences.export_formats = formats
            self._chosen_folder = None if folder == desk.library.store.folder / "exports" else folder
            export = self._plan([items[0]._replace(name=name)] if len(items) == 1 else items)
            if existing := export.existing():
                others = f" and {len(existing) - 1} more files are" if len(existing) > 1 else " is"
                answers = {
                    "Keep both": partial(self._start, export),
                    "Replace": partial(self._start, replace(export, overwrite=True)),
                }
                ask(desk.window, "Export", f"{existing[0].name}{others} already in {folder}.", answers)
            else:
                self._start(export)

        if items:
            ExportDialog(
                desk.window,
                [item.name for item in items],
                self._folder,
                desk.preferences.export_formats,
                chosen,
            ).open()

    def _start(self, export: Export) -> None:
        desk, scene = self._desk, self._desk.scene
        if scene.is_refocused:  # what is exported should be what is on screen
            scene.set_result(scene.result, final=scene.result_is_final)
            desk.say("Exports are in the result's own plane. Reconstruct to keep another distance.")

        def work(task: Task, report: Report) -> list[Path]:
            return (export if export.overwrite else export.beside_existing()).write(task, report)

        def done(written: list[Path]) -> None:
            if written:
                others = (
                    f" and {len(written) - 1} more file{'s' * (len(written) > 2)}" if len(written) > 1 else ""
                )
                remedies = {"Show folder": partial(desk.show_folder, export.folder)}
                desk.ui.notices.post(
                    "news", f"Exported {written[0].name}{others} to {export.folder}", remedies, good=True
                )

        for topic in ("news", "export"):
            desk.ui.notices.clear(topic)
        failed = desk.complaint("export", {"Export as…": desk.do.export_as.trigger})
        desk.jobs.start(Job("Export"), desk.lanes.files, work, done, failed)

    def _copy(self, quantity: Quantity) -> None:
        result, levels = self._desk.scene.final_result, self._levels().get(quantity)

        def done(picture: Rgb) -> None:
            QGuiApplication.clipboard().setImage(as_image(picture))
            self._desk.say(f"The {quantity} figure is on the clipboard.")

        if result:
            self._desk.lanes.files.submit(lambda _: figure(result, quantity, levels), done)
