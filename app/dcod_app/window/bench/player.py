"""Plays the results of a time-lapse, above a plot of their measurements over time."""

import math
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QFileDialog,
    QPushButton,
    QSlider,
    QSplitter,
    QWidget,
)

from dcod_app.window.bench.jog_pad import icon_button
from dcod_app.window.plots import ThemedPlot
from dcod_app.window.theme import icon, theme
from dcod_app.window.views.image_view import ImageView
from dcod_app.window.widgets import column, holder, plain_label, row
from dcod_app.window.workers.lane import Lane, Task
from dcod_core.errors import DcodError
from dcod_core.files import atomic
from dcod_core.files.results import read_result
from dcod_core.files.tables import table_csv
from dcod_core.measure.objects import REFRACTION_INCREMENT_UM3_PG, measure_objects
from dcod_core.reconstruction import Reconstruction


class Totals(NamedTuple):
    dry_mass_pg: float = math.nan
    objects: float = math.nan
    area_um2: float = math.nan
    mean_phase_rad: float = math.nan


_LABELS = ("Total dry mass (pg)", "Objects", "Total area (µm²)", "Mean phase (rad)")
_RATES = (2, 5, 10, 25)
_REDRAW_MS = 250


class TimeLapsePlayer(QDialog):
    """It holds one result at a time, however long the time-lapse."""

    def __init__(
        self,
        points: Sequence[tuple[datetime, Path]],
        parent: QWidget | None = None,
        *,
        refraction_increment_um3_pg: float = REFRACTION_INCREMENT_UM3_PG,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Time-lapse")
        self.resize(880, 660)
        self._points = sorted(points)
        self._seconds = np.array([(time - self._points[0][0]).total_seconds() for time, _ in self._points])
        span_s = self._seconds[-1]
        self._unit, unit_s = ("h", 3600) if span_s > 7200 else ("min", 60) if span_s > 180 else ("s", 1)
        self._times = self._seconds / unit_s
        self.totals: list[Totals] = []
        self.shown: int | None = None
        self._loader, self._measurer = Lane("player", self), Lane("measure over time", self)
        self._build()
        self._clock, self._redraw = QTimer(self), QTimer(self, singleShot=True, interval=_REDRAW_MS)
        self._clock.timeout.connect(self._advance)
        self._redraw.timeout.connect(self._draw_curve)
        self._draw_curve()
        self._load(0)
        self._measurer.submit(partial(self._measure, refraction_increment_um3_pg))

    def _build(self) -> None:
        self.amplitude, self.phase = ImageView("amplitude"), ImageView("phase")
        for view, other in ((self.amplitude, self.phase), (self.phase, self.amplitude)):
            view.canvas.box.sigRangeChangedManually.connect(partial(_follow, view, other))
        self.play = icon_button("play", "Play or pause (Space)")
        self.play.setCheckable(True)
        self.play.toggled.connect(self._set_playing)
        QShortcut(QKeySequence("Space"), self, self.play.toggle)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(len(self._points) - 1)
        self.slider.setToolTip("The time point; the arrow keys step through them")
        self.slider.valueChanged.connect(self._load)
        self.caption, self.problem = plain_label(), plain_label(style="problem", wrap=True)
        self.caption.setMinimumWidth(self.fontMetrics().horizontalAdvance("0000 of 0000, 000.0 min"))
        self.problem.hide()
        self.rate = QComboBox()
        self.rate.setToolTip("Time points a second, at most")
        self.rate.addItems([f"{rate} /s" for rate in _RATES])
        self.rate.setCurrentIndex(1)
        self.rate.currentIndexChanged.connect(lambda: self._set_playing(self.play.isChecked()))
        self.measurement = QComboBox()
        self.measurement.setToolTip("What to plot over time")
        self.measurement.addItems(_LABELS)
        self.measurement.currentIndexChanged.connect(self._draw_curve)
        self.progress = plain_label(style="hint")
        self.export = QPushButton(icon("export"), "Export table…", autoDefault=False)
        self.export.setToolTip("Write every measurement of every time point to a CSV file")
        self.export.clicked.connect(self._export)

        self.plot = ThemedPlot(f"Time ({self._unit})", _LABELS[0])
        colour = theme.colours.series[0]
        dots = {"symbol": "o", "symbolSize": 5, "symbolPen": None, "symbolBrush": colour}
        self.curve = self.plot.plot(
            pen=colour, connect="finite", **(dots if len(self._points) <= 200 else {})
        )
        self.marker = pg.InfiniteLine(0, movable=True, pen=theme.colours.muted, bounds=(0, self._times[-1]))
        self.marker.sigDragged.connect(self._follow_marker)
        self.plot.addItem(self.marker, ignoreBounds=True)
        self.plot.setXRange(0, self._times[-1] or 1)
        self.plot.setMouseEnabled(x=False, y=True)

        controls = row(self.play, self.slider, self.caption, self.rate)
        titles = row(plain_label("Amplitude", style="heading"), plain_label("Phase", style="heading"))
        images = column(titles, row(self.amplitude, self.phase), controls, self.problem, margin=8)
        images.setStretch(1, 1)
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(holder(images))
        curves = column(row(self.measurement, self.progress, None, self.export), self.plot, margin=8)
        splitter.addWidget(holder(curves))
        splitter.setSizes([430, 230])
        self.setLayout(column(splitter))
        self.slider.setFocus()

    def done(self, result: int) -> None:
        self.shut_down()
        super().done(result)

    def shut_down(self) -> None:
        self._clock.stop()
        for lane in (self._loader, self._measurer):
            lane.close()
            lane.wait()

    def _set_playing(self, playing: bool) -> None:
        self.play.setIcon(icon("pause" if playing else "play"))
        self._clock.stop()
        if playing:
            self._clock.start(1000 // _RATES[self.rate.currentIndex()])

    def _advance(self) -> None:
        if self.shown == self.slider.value():  # a slow disk slows the film, and skips nothing
            self.slider.setValue((self.slider.value() + 1) % len(self._points))

    def _follow_marker(self) -> None:
        self.slider.setValue(int(np.abs(self._times - self.marker.value()).argmin()))

    def _load(self, index: int) -> None:
        self.marker.setValue(self._times[index])
        self._loader.submit(
            lambda task: read_result(self._points[index][1]),
            partial(self._show, index),
            partial(self._show, index),
            topic="frame",
        )

    def _show(self, index: int, result: Reconstruction | Exception) -> None:
        self.shown = index
        self.caption.setText(f"{index + 1} of {len(self._points)}, {self._times[index]:.1f} {self._unit}")
        self._tell(result if isinstance(result, Exception) else None)
        if isinstance(result, Reconstruction):
            for view, values in ((self.amplitude, result.amplitude), (self.phase, result.phase_rad)):
                first = view.picture is None
                view.show_image(values, result.pixel_um)
                if first:
                    view.hold_levels(view.bar.levels)  # so that a change of colour is one of the sample

    def _tell(self, error: Exception | None) -> None:
        if error and not isinstance(error, DcodError):
            raise error
        self.problem.setText(str(error or ""))
        self.problem.setVisible(error is not None)

    def _measure(self, increment_um3_pg: float, task: Task) -> None:
        for _, path in self._points:
            if task.stopped.is_set():
                return
            try:
                objects = measure_objects(read_result(path), refraction_increment_um3_pg=increment_um3_pg)
            except DcodError:
                task.tell(self._add, Totals())  # a gap in the curve; the picture says why
                continue
            area_um2 = math.fsum(row.area_um2 for row in objects.rows)
            phase_area = math.fsum(row.mean_phase_rad * row.area_um2 for row in objects.rows)
            mean_rad = phase_area / area_um2 if area_um2 else math.nan
            task.tell(self._add, Totals(objects.dry_mass_pg, objects.count, area_um2, mean_rad))

    def _add(self, totals: Totals) -> None:
        self.totals.append(totals)
        if len(self.totals) == len(self._points):
            self._draw_curve()
        elif not self._redraw.isActive():
            self._redraw.start()

    def _draw_curve(self) -> None:
        index, count = self.measurement.currentIndex(), len(self.totals)
        values = np.array([totals[index] for totals in self.totals], float)
        self.curve.setData(self._times[:count], values)
        self.plot.setLabel("left", _LABELS[index])
        # From zero, or a steady value's noise would fill the plot.
        finite = np.append(values[np.isfinite(values)], 0)
        self.plot.setYRange(finite.min(), 1.1 * finite.max() or 1)
        finished = count == len(self._points)
        self.progress.setText("" if finished else f"Measuring {count + 1} of {len(self._points)}…")
        self.export.setEnabled(finished)

    def _export(self) -> None:
        name, _ = QFileDialog.getSaveFileName(self, "Export the table", "time-lapse.csv", "CSV (*.csv)")
        if not name:
            return
        rows = [
            (path.name, time.isoformat(), float(seconds), *totals)
            for (time, path), seconds, totals in zip(self._points, self._seconds, self.totals, strict=True)
        ]
        try:
            table = table_csv(("result", "taken_at", "time_s", *Totals._fields), rows)
            atomic.write_bytes(Path(name), table, overwrite=True)  # the dialog has asked
        except DcodError as error:
            self._tell(error)


def _follow(leader: ImageView, follower: ImageView, _: object) -> None:
    follower.canvas.box.setRange(leader.canvas.box.viewRect(), padding=0)
