"""The region, the ruler with its profile, and the object table."""

from collections.abc import Iterable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QGuiApplication, QPainterPath

from dcod_app.window.controls.desk import Desk
from dcod_app.window.state.scene import region_of
from dcod_app.window.views.marks import Tool
from dcod_core.measure import MeasuredObject, Objects, Profile, line_profile, measure_objects
from dcod_core.reconstruction import Reconstruction

_MOST_OUTLINES = 1500  # more would slow panning, and hide the picture


class Measuring:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._scene, self._marks = desk, desk.scene, desk.ui.views.marks
        self._measured: tuple[Reconstruction, float] | None = None
        self.objects: Objects | None = None
        self._outlines = QPainterPath()
        do, ui = desk.do, desk.ui
        do.pan.triggered.connect(lambda: self._choose_tool("pan"))
        do.region.triggered.connect(lambda: self._choose_tool("region"))
        do.ruler.triggered.connect(lambda: self._choose_tool("ruler"))
        do.clear_marks.triggered.connect(self._clear_marks)
        do.copy_objects.triggered.connect(self._copy_objects)
        self._marks.ruler_changed.connect(self._show_profile)
        desk.scene.result_changed.connect(self._show_profile)
        for signal in (desk.scene.result_changed, ui.tabs.currentChanged, ui.objects.increment.valueChanged):
            signal.connect(self._measure)
        ui.objects.chosen.connect(self._show_object)
        self._measure()

    def profile_of(self, result: Reconstruction) -> Profile | None:
        ruler = self._marks.ruler
        if ruler is None or ruler[0] == ruler[1]:
            return None
        start, end = (point - _corner_of(result) for point in ruler)
        return line_profile(result, (start.x(), start.y()), (end.x(), end.y()))

    def _choose_tool(self, tool: Tool) -> None:
        """A first region or ruler is laid across the view, so that the keyboard alone can place one."""
        marks, visible = self._marks, self._desk.ui.views.visible_rect & self._marks.bounds
        marks.tool, reach = tool, QPointF(visible.width(), visible.height()) / 4
        if tool == "ruler":
            self._desk.ui.tabs.setCurrentWidget(self._desk.ui.profile)
        if visible.isEmpty():
            return
        if tool == "ruler" and marks.ruler is None:
            marks.set_ruler(
                (visible.center() - QPointF(reach.x(), 0), visible.center() + QPointF(reach.x(), 0))
            )
        elif tool == "region" and marks.region is None:
            marks.span_region(visible.center() - reach, visible.center() + reach)

    def _clear_marks(self) -> None:
        self._marks.set_region(None)
        self._marks.set_ruler(None)
        self._desk.do.pan.trigger()

    def _show_profile(self) -> None:
        result = self._scene.result
        self._desk.ui.profile.show_profile(self.profile_of(result) if result else None)

    def _measure(self) -> None:
        """Only while the table is in sight, since a whole sensor takes seconds."""
        desk, panel, result = self._desk, self._desk.ui.objects, self._scene.final_result
        desk.preferences.refraction_increment_um3_pg = increment = panel.increment.value()
        is_in_sight = desk.ui.tabs.currentWidget() is panel
        if result is None or self._measured != (result, increment):
            desk.lanes.chores.forget("objects")
            self._measured = None
            self._show_objects(
                None,
                QPainterPath(),
                "Press Reconstruct. The objects of the result are counted and weighed here.",
            )
        if result and is_in_sight and self._measured is None:
            self._measured = result, increment
            panel.show_objects(None, "Measuring…")
            desk.lanes.chores.submit(
                lambda _: _objects_of(result, increment),
                lambda found: self._show_objects(
                    *found, "No object stands out from the background. Check the focus."
                ),
                desk.complaint("objects"),
                topic="objects",
            )
        self._marks.set_outlines(self._outlines if is_in_sight else QPainterPath(), QPainterPath())

    def _show_objects(self, objects: Objects | None, outlines: QPainterPath, hint: str) -> None:
        self.objects, self._outlines = objects, outlines
        self._desk.ui.objects.show_objects(objects, hint)
        self._desk.do.copy_objects.setEnabled(objects is not None)
        if self._desk.ui.tabs.currentWidget() is self._desk.ui.objects:
            self._marks.set_outlines(outlines, QPainterPath())

    def _show_object(self, found: MeasuredObject) -> None:
        if self.objects and self._measured:
            outline = _outlines(self._measured[0], self.objects, [found])
            self._marks.set_outlines(self._outlines, outline)
            side = max(3 * max(found.box.width, found.box.height), 64)
            surroundings = QRectF(0, 0, side, side)
            surroundings.moveCenter(outline.boundingRect().center())
            self._desk.ui.views.look_at(surroundings)

    def _copy_objects(self) -> None:
        QGuiApplication.clipboard().setText(self._desk.ui.objects.model.as_text())
        self._desk.say("The object table is on the clipboard.")


def _corner_of(result: Reconstruction) -> QPointF:
    """Where the centre of the result's first pixel lies on the frame."""
    x, y = (region_of(result) or (0, 0))[:2]
    return QPointF(x + 0.5, y + 0.5)


def _objects_of(result: Reconstruction, increment: float) -> tuple[Objects, QPainterPath]:
    objects = measure_objects(result, refraction_increment_um3_pg=increment)
    return objects, _outlines(result, objects, objects.rows if objects.count <= _MOST_OUTLINES else ())


def _outlines(result: Reconstruction, objects: Objects, rows: Iterable[MeasuredObject]) -> QPainterPath:
    path = QPainterPath()
    for found in rows:
        path.addPath(pg.arrayToQPath(*objects.outline_px(found).T.astype(np.float64)))
    return path.translated(_corner_of(result))
