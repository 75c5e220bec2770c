"""Asks what a sequence is to capture. After `exec`, `plan` and `reconstruct` hold the answer."""

from collections.abc import Sequence

from PySide6.QtCore import QLocale
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QLayout,
    QSpinBox,
    QStackedWidget,
    QWidget,
)

from dcod_app.window.fields import LengthEdit, number_box
from dcod_app.window.widgets import Part, column, holder, plain_label, row
from dcod_core.errors import InputError
from dcod_core.lengths import format_length
from dcod_core.methods import MAX_HEIGHTS
from dcod_core.methods.duration import duration_in_words
from dcod_hardware.rig import Rig
from dcod_hardware.sequences.plan import MAX_INTERVAL_S, MAX_PLACES, MAX_SHOTS, OVERLAP_RANGE, Place, Plan

_NO_STAGE = 'Needs a stage: add [stage] to the rig\'s profile, with driver = "manual" to move by hand.'
_NO_Z = "Needs z limits: add z to [stage.limits] in the rig's profile."
_NO_POSITIONS = "Save positions first, with the pin under the stage's arrows."


class _Choice(QWidget):
    """A tick box with its fields, or with the reason why this rig cannot do it."""

    def __init__(self, title: str, tip: str, obstacle: str | None, *lines: QLayout | QWidget) -> None:
        super().__init__()
        self.box = QCheckBox(title)
        self.box.setToolTip(tip)
        self.box.setEnabled(obstacle is None)
        self._fields = holder(column(*lines))
        self._fields.setEnabled(False)
        self.box.toggled.connect(self._fields.setEnabled)
        details = column(plain_label(obstacle, style="hint", wrap=True) if obstacle else self._fields)
        details.setContentsMargins(22, 0, 0, 0)
        self.setLayout(column(self.box, details, spacing=3))

    @property
    def on(self) -> bool:
        return self.box.isChecked()

    def give_way(self, rival_is_on: bool) -> None:
        if rival_is_on:
            self.box.setChecked(False)


class SequenceDialog(QDialog):
    def __init__(
        self,
        rig: Rig,
        saved_positions: Sequence[Place] = (),
        parent: QWidget | None = None,
        *,
        last: Plan | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Sequence")
        self.plan = Plan()
        self._rig, self._places = rig, tuple(saved_positions)

        self.height_count = _count_box(2, MAX_HEIGHTS, 4, "How many heights to capture")
        self.height_step = LengthEdit("step between heights", "20 µm", "How much further each height is")
        self.height_step.set_length_um(self.plan.height_step_um)
        self.height_step.setFixedWidth(80)
        self.point_count = _count_box(2, MAX_SHOTS, 10, "How many time points to capture")
        self.interval = number_box("From one time point to the next; 0 is as fast as the rig can")
        self.interval.setRange(0, MAX_INTERVAL_S)
        self.interval.setValue(5)
        self.interval.setKeyboardTracking(True)
        self.interval.setFixedWidth(80)
        self.interval_unit = QComboBox()
        self.interval_unit.setToolTip("The unit of the interval")
        for unit, seconds in (("s", 1), ("min", 60), ("h", 3600)):
            self.interval_unit.addItem(unit, seconds)
        self.dark_between = QCheckBox("Light off in between")
        self.dark_between.setToolTip("Spares the sample, but a laser may drift each time it warms up")
        self.columns = _count_box(1, MAX_PLACES, 3, "Tiles from left to right")
        self.rows = _count_box(1, MAX_PLACES, 3, "Tiles from top to bottom")
        low, high, usual = (round(100 * share) for share in (*OVERLAP_RANGE, self.plan.overlap))
        self.overlap = _count_box(low, high, usual, "How much of a tile its neighbour shows too")
        self.overlap.setSuffix(" %")

        no_stage = None if rig.stage else _NO_STAGE
        self.heights = _Choice(
            "Several heights",
            "Frames from several distances make one better picture",
            no_stage or (None if rig.stage and rig.stage.limits.z_um else _NO_Z),
            _line(self.height_count, "heights,", self.height_step, "apart"),
        )
        self.time_lapse = _Choice(
            "Time-lapse",
            "Repeat the capture at an interval",
            None,
            _line(self.point_count, "time points, every", self.interval, self.interval_unit),
            self.dark_between,
        )
        self.dark_between.setVisible(rig.light is not None)
        names = ", ".join(place.name for place in self._places[:6]) + ("…" if self._places[6:] else "")
        self.positions = _Choice(
            "Saved positions",
            "Visit each saved position",
            no_stage or (None if self._places else _NO_POSITIONS),
            plain_label(names, wrap=True),
        )
        self.tiles = _Choice(
            "Tile scan",
            "Cover an area around the present position, and stitch it into one picture",
            no_stage,
            _line(self.columns, "across,", self.rows, "down, overlapping by", self.overlap),
        )
        self.as_it_goes = QCheckBox("Reconstruct as it goes")
        self.as_it_goes.setToolTip("Capturing never waits for it. A tile scan is stitched at the end")
        self.as_it_goes.setChecked(True)
        self.summary, self.problem = (
            plain_label(style="hint", wrap=True),
            plain_label(style="problem", wrap=True),
        )
        self._remarks = QStackedWidget()
        self._remarks.addWidget(self.summary)
        self._remarks.addWidget(self.problem)
        self._remarks.setMinimumHeight(2 * self.fontMetrics().lineSpacing())  # so that Start stays put
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.start = buttons.addButton("Start", QDialogButtonBox.ButtonRole.AcceptRole)
        self.start.setToolTip("Start the sequence; Stop ends it and keeps what it has captured")
        self.start.setDefault(True)
        # Or Enter would close the dialog while Start is disabled.
        buttons.button(QDialogButtonBox.StandardButton.Cancel).setAutoDefault(False)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        choices = (self.heights, self.time_lapse, self.positions, self.tiles)
        parts = (*choices, self.as_it_goes, self._remarks, None, buttons)
        self.setLayout(column(*parts, margin=16, spacing=12))
        self.setMinimumWidth(460)

        if last:
            self._fill_in(last)
        self.positions.box.toggled.connect(self.tiles.give_way)
        self.tiles.box.toggled.connect(self.positions.give_way)
        for tick_box in self.findChildren(QCheckBox):
            tick_box.toggled.connect(self._review)
        for count_box in self.findChildren(QSpinBox):
            count_box.valueChanged.connect(self._review)
        self.interval.valueChanged.connect(self._review)
        self.interval_unit.currentIndexChanged.connect(self._review)
        self.height_step.textChanged.connect(self._review)
        self._review()

    @property
    def reconstruct(self) -> bool:
        return self.as_it_goes.isChecked()

    def _fill_in(self, plan: Plan) -> None:
        if plan.heights > 1:
            self.height_count.setValue(plan.heights)
            self.height_step.set_length_um(plan.height_step_um)
        if plan.time_points > 1:
            self.point_count.setValue(plan.time_points)
            self.interval_unit.setCurrentIndex(
                sum(plan.interval_s % unit == 0 < plan.interval_s for unit in (60, 3600))
            )
            self.interval.setValue(plan.interval_s / self.interval_unit.currentData())
            self.dark_between.setChecked(plan.dark_between)
        if plan.tiles:
            self.columns.setValue(plan.tiles[0])
            self.rows.setValue(plan.tiles[1])
            self.overlap.setValue(round(100 * plan.overlap))
        for choice, wanted in (
            (self.heights, plan.heights > 1),
            (self.time_lapse, plan.time_points > 1),
            (self.positions, plan.positions),
            (self.tiles, plan.tiles),
        ):
            choice.box.setChecked(bool(wanted) and choice.box.isEnabled())

    def _review(self) -> None:
        problem, summary = "", "Tick what to capture. The choices combine."
        chosen = any(choice.on for choice in (self.heights, self.time_lapse, self.positions, self.tiles))
        try:
            self.plan = self._read_plan()
            summary = self._describe(self.plan) if chosen else summary
        except InputError as error:
            problem = str(error)
        self.summary.setText(summary)
        self.problem.setText(problem)
        self._remarks.setCurrentWidget(self.problem if problem else self.summary)
        self.start.setEnabled(chosen and not problem)

    def _read_plan(self) -> Plan:
        step_um = self.height_step.length_um() if self.heights.on else None
        return Plan(
            heights=self.height_count.value() if self.heights.on else 1,
            height_step_um=Plan().height_step_um if step_um is None else step_um,
            time_points=self.point_count.value() if self.time_lapse.on else 1,
            interval_s=self.interval.value() * self.interval_unit.currentData()
            if self.time_lapse.on
            else 0.0,
            dark_between=self.time_lapse.on and self.dark_between.isChecked(),
            positions=self._places if self.positions.on else (),
            tiles=(self.columns.value(), self.rows.value()) if self.tiles.on else None,
            overlap=self.overlap.value() / 100,
        )

    def _describe(self, plan: Plan) -> str:
        text = f"{plan.shot_count:,} capture{'s' * (plan.shot_count > 1)}"
        if plan.interval_s:
            text += f" in {duration_in_words((plan.time_points - 1) * plan.interval_s)}"
        shape, optics = self._rig.camera.info.shape, self._rig.optics
        if shape:
            megabytes = plan.shot_count * shape[0] * shape[1] * 2 / 1e6
            megabytes *= 1 + 4 / plan.heights * self.reconstruct  # a result is two planes of float32
            size = f"{megabytes / 1000:,.1f} GB" if megabytes >= 1000 else f"{max(megabytes, 1):.0f} MB"
            text += f", up to {size} on the disk"
        if shape and plan.tiles and (optics.distance_um or not optics.source_distance_um):
            height, width = (
                format_length(size * optics.sample_pixel_um, 3) for size in plan.scan_shape(shape)
            )
            text += f", covering {width} × {height}"
        return text + "."


def _count_box(lowest: int, highest: int, value: int, tip: str) -> QSpinBox:
    box = QSpinBox()
    box.setLocale(QLocale.c())
    box.setRange(lowest, highest)
    box.setValue(value)
    box.setToolTip(tip)
    box.setAccessibleName(tip)
    box.setFixedWidth(72)
    return box


def _line(*parts: Part | str) -> QLayout:
    return row(*(plain_label(part) if isinstance(part, str) else part for part in parts), None)
