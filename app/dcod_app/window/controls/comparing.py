"""The results of the capture on screen: which is shown, what it warns of, and a wipe against another."""

from pathlib import Path

from dcod_app.window.controls.desk import Desk
from dcod_app.window.panels.header import fill
from dcod_app.window.state.scene import LoneResult, Stack
from dcod_app.window.workers.lane import Task
from dcod_app.window.workers.refocus import result_pictures
from dcod_core.errors import DcodError
from dcod_core.files.results import ResultRecord, read_record, read_result
from dcod_core.methods import METHODS
from dcod_core.reconstruction import Reconstruction

_NEARBY_CAPTURES = 12


class Comparing:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._scene, self._header = desk, desk.scene, desk.ui.header
        self._names: dict[Path, str] = {}
        self._other: Path | None = None
        self._header.results.activated.connect(self._choose_result)
        self._header.others.activated.connect(self._choose_other)
        desk.scene.source_changed.connect(lambda: self._compare(None, None))
        desk.scene.result_changed.connect(self._follow_result)
        for signal in (desk.scene.result_changed, desk.library.changed, desk.library.reset):
            signal.connect(self._list_results)
        for signal in (desk.scene.source_changed, desk.library.changed):
            signal.connect(self._show_title)
        for signal in (desk.scene.result_changed, desk.scene.subject_changed):
            signal.connect(self._show_warnings)

    def _show_title(self) -> None:
        source, number = self._scene.source, self._scene.number
        if number is not None:
            self._header.set_title(self._desk.library.title(number))
        elif isinstance(source, Stack | LoneResult):
            self._header.set_title(source.path.name)
        else:
            self._header.set_title("Live" if source else "")

    def _show_warnings(self) -> None:
        """The live view's own are beside the histogram."""
        scene = self._scene
        source = scene.result or (scene.subject and scene.subject.hologram)
        if source and source.warnings and not scene.is_live:
            self._desk.ui.notices.post("warnings", " ".join(source.warnings))
        else:
            self._desk.ui.notices.clear("warnings")

    def _follow_result(self) -> None:
        result = self._scene.final_result
        if result and result.origin:
            path = Path(result.origin.path)
            self._names[path] = _name(path, result)
            self._desk.ui.loss.show_run(result.origin.path, self._names[path], result.misfits)

    def _list_results(self) -> None:
        result, number, library = self._scene.final_result, self._scene.number, self._desk.library
        shown = result.origin.path if result and result.origin else None
        own = library.results.get(number or 0, [])
        others = [other for other in library.captures if other != number and library.results.get(other)]
        others = (
            sorted(others, key=lambda other: abs(other - (number or 0)))[:_NEARBY_CAPTURES] if result else []
        )
        paths = [*own, *(library.results[other][-1] for other in sorted(others))]
        if unnamed := [path for path in paths if path not in self._names]:
            self._desk.lanes.reader.submit(
                lambda task: _read_names(unnamed, task), self._add_names, topic="names"
            )
        names = {str(path): self._names.get(path, path.name) for path in paths}
        fill(self._header.results, {str(path): names[str(path)] for path in own}, shown)
        names.pop(shown or "", None)
        fill(
            self._header.others,
            {"": "No comparison" if self._other else "Compare with…"} | names,
            str(self._other),
        )
        self._header.results.setVisible(len(own) > 1 and result is not None)
        self._header.others.setVisible(bool(result and names) or self._other is not None)
        self._desk.ui.views.marks.wipe_names = (
            self._names.get(Path(shown or ""), "now"),
            self._names.get(self._other or Path(), ""),
        )

    def _add_names(self, names: dict[Path, str]) -> None:
        self._names |= names
        self._list_results()

    def _choose_result(self) -> None:
        path = Path(self._header.results.currentData())
        if path == self._other:
            self._compare(None, None)
        reader = self._desk.lanes.reader
        reader.submit(
            lambda _: read_result(path),
            self._scene.set_result,
            self._desk.complaint("reading"),
            topic="subject",
        )

    def _choose_other(self) -> None:
        self._desk.lanes.reader.forget("other")
        if not self._header.others.currentData():
            self._compare(None, None)
            return
        path = Path(self._header.others.currentData())
        self._desk.lanes.reader.submit(
            lambda _: read_result(path),
            lambda other: self._compare(path, other),
            self._desk.complaint("reading"),
            topic="other",
        )

    def _compare(self, path: Path | None, other: Reconstruction | None) -> None:
        views, self._other = self._desk.ui.views, path
        self._desk.lanes.reader.forget("other")
        pictures = result_pictures(other, other.pixel_um / self._scene.pixel_um) if other else None
        for index, view in enumerate((views.amplitude, views.phase)):
            view.canvas.other.set_picture(pictures and pictures[index])
        self._list_results()
        views.marks.set_wipe(views.visible_rect.center().x() if other else None)


def _read_names(paths: list[Path], task: Task) -> dict[Path, str]:
    names = {}
    for path in paths:
        try:
            names[path] = _name(path, read_record(path))
        except DcodError:
            names[path] = path.name  # choosing it tells what is wrong
    return names


def _name(path: Path, made: ResultRecord | Reconstruction) -> str:
    method = METHODS.get(made.recipe.method)
    words = [
        f"{path.name.partition('.')[0]} {method.title if method else made.recipe.method}",
        f"{len(made.inputs)} heights" if len(made.inputs) > 1 else "",
        "stopped" if made.stopped_early else "refined" if made.started_from else "",
        "finer" if made.recipe.detail > 0 else "smoother" if made.recipe.detail < 0 else "",
    ]
    return ", ".join(filter(None, words))
