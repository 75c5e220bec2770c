"""Writes results as OME-TIFF, figures and tables."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple, Self

from dcod_app.window.state.jobs import Report
from dcod_app.window.state.preferences import Format
from dcod_app.window.workers.lane import Task
from dcod_core.display import Levels, Quantity, Rgb
from dcod_core.files import atomic, tables
from dcod_core.files.figures import figure_rgb, png_bytes
from dcod_core.files.results import RESULT_SUFFIX, read_result, write_result
from dcod_core.measure import Profile, measure_objects
from dcod_core.reconstruction import Reconstruction

_ENDINGS: dict[Format, tuple[str, ...]] = {
    "tiff": (RESULT_SUFFIX,),
    "figures": (" amplitude.png", " phase.png"),
    "objects": (" objects.csv",),
    "profile": (" profile.csv",),
    "loss": (" loss.csv",),
}


class Item(NamedTuple):
    name: str
    result: Reconstruction | Path
    profile: Profile | None = None


@dataclass(frozen=True, kw_only=True)
class Export:
    items: tuple[Item, ...]
    folder: Path
    formats: tuple[Format, ...]
    refraction_increment_um3_pg: float
    levels: dict[Quantity, Levels] = field(default_factory=dict)
    suffix: str = ""  # after each name, to keep clear of earlier exports
    overwrite: bool = False

    def existing(self) -> list[Path]:
        return [path for path in self._paths() if path.exists()]

    def beside_existing(self) -> Self:
        suffixes = (f" ({nth})" if nth > 1 else "" for nth in count(1))
        return next(export for suffix in suffixes if not (export := replace(self, suffix=suffix)).existing())

    def write(self, task: Task, report: Report) -> list[Path]:
        """The calibrated file of a result comes first. The objects of several results share one table."""
        atomic.make_folder(self.folder)
        written, objects = [], []

        def save(path: Path, content: bytes) -> None:
            atomic.write_bytes(path, content, overwrite=self.overwrite)
            written.append(path)

        for index, item in enumerate(self.items):
            if index and task.stopped.is_set():
                break
            report(index / len(self.items), "")
            result = read_result(item.result) if isinstance(item.result, Path) else item.result
            paths = {form: self._paths_of(item.name, form) for form in self.formats}
            for path in paths.get("tiff", ()):
                write_result(result, path, overwrite=self.overwrite)
                written.append(path)
            if "figures" in paths:
                save(
                    paths["figures"][0], png_bytes(figure(result, "amplitude", self.levels.get("amplitude")))
                )
                save(paths["figures"][1], png_bytes(figure(result, "phase", self.levels.get("phase"))))
            if "profile" in paths and item.profile:
                save(paths["profile"][0], tables.profile_csv(item.profile))
            if "loss" in paths:
                save(paths["loss"][0], tables.loss_csv(result.misfits))
            if "objects" in paths:
                found = measure_objects(result, refraction_increment_um3_pg=self.refraction_increment_um3_pg)
                objects.append(
                    (item.name, replace(found, labels=found.labels[:0].copy()))
                )  # only rows are kept
        if objects:
            save(self._objects_path, tables.objects_csv(objects))
        return written

    @property
    def _objects_path(self) -> Path:
        name = self.items[0].name if len(self.items) == 1 else f"{len(self.items)} results"
        return self._paths_of(name, "objects")[0]

    def _paths(self) -> Iterator[Path]:
        for form in self.formats:
            if form == "objects":
                yield self._objects_path
            else:
                for item in self.items:
                    yield from self._paths_of(item.name, form)

    def _paths_of(self, name: str, form: Format) -> list[Path]:
        return [self.folder / f"{atomic.safe_name(name)}{self.suffix}{ending}" for ending in _ENDINGS[form]]


def figure(result: Reconstruction, quantity: Quantity, levels: Levels | None) -> Rgb:
    return figure_rgb(
        result.phase_rad if quantity == "phase" else result.amplitude, quantity, result.pixel_um, levels
    )
