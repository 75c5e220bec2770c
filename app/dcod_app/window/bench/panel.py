"""The stage and the light. Moves have one thread, and readings and the light another, so neither waits."""

from collections.abc import Callable
from functools import partial
from threading import Event

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QPushButton, QWidget

from dcod_app.window.bench.jog_pad import JogPad
from dcod_app.window.bench.prompt import MovePrompt
from dcod_app.window.bench.saved_positions import SavedPositions, describe
from dcod_app.window.state.preferences import preferences_path
from dcod_app.window.theme import icon
from dcod_app.window.widgets import Section, column, holder, plain_label
from dcod_app.window.workers.lane import Lane, Task
from dcod_core.errors import DcodError
from dcod_core.files.atomic import safe_name
from dcod_hardware.lights import GuardedLight, put_lights_off_on_signals
from dcod_hardware.protocols import DeviceError, Position
from dcod_hardware.rig import Rig
from dcod_hardware.sequences.plan import Place
from dcod_hardware.stages import GuardedStage, MoveStopped
from dcod_hardware.stages.manual import ManualStage

_READING_MS = 250
_MOST_MOVES_BY_KEY = 2  # under way or waiting, so that the stage halts soon after a held key is let go


class BenchPanel(QWidget):
    """It hides what the rig lacks. Call `shut_down` before the program ends."""

    failed = Signal(str)
    moving = Signal()  # a move was asked for
    position_changed = Signal(object)  # x, y, z in µm
    stopped = Signal()  # its Stop button was pressed

    def __init__(self) -> None:
        super().__init__()
        put_lights_off_on_signals()
        self._stage: GuardedStage | None = None
        self._light: GuardedLight | None = None
        self._busy = self._lost = False
        self._moves: list[Task] = []
        self._position_um: Position | None = None
        self._mover, self._errands = Lane("stage", self), Lane("light", self)

        self.pad, self.positions, self.prompt = JogPad(), SavedPositions(), MovePrompt(self)
        self.jog_actions = list(self.pad.keys.values())
        self.readout = plain_label(style="hint", wrap=True)
        self.readout.setToolTip("The point of the slide that is in the middle of the picture")
        self.light_switch = QPushButton(icon("light"), "")
        self.light_switch.setCheckable(True)
        self.light_switch.setToolTip("Switch the light on or off")
        self.light_switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._stage_section = Section(
            "Stage", holder(column(self.pad, self.readout, self.positions, spacing=4))
        )
        self.setLayout(column(self.light_switch, self._stage_section))

        self.pad.jogged.connect(self._jog)
        self.pad.stop.clicked.connect(self.stop)
        self.pad.stop.clicked.connect(self.stopped)
        self.positions.chosen.connect(self._go_to)
        self.positions.save.clicked.connect(self._save_position)
        self.light_switch.clicked.connect(self._switch_light)
        self._timer = QTimer(self, interval=_READING_MS)
        self._timer.timeout.connect(self._read)
        self.set_rig(None)

    @property
    def saved_positions(self) -> tuple[Place, ...]:
        return tuple(self.positions.places)

    def set_rig(self, rig: Rig | None) -> None:
        """Never blocks. Nothing more is heard of the last rig."""
        self.stop()
        for task in self._moves:
            task.drop()
        for topic in ("reading", "saving", "light"):
            self._errands.forget(topic)
        self._moves, self._lost, self._position_um = [], False, None
        stage = self._stage = rig.stage if rig else None
        self._light = rig.light if rig else None
        if stage and isinstance(stage.driver, ManualStage):
            stage.driver.prompt = self.prompt.ask
        file = None
        if rig and stage and stage.keeps_position:
            file = preferences_path().parent / "positions" / f"{safe_name(rig.profile.name)}.json"
        self.positions.load(file)
        self.readout.clear()
        self._stage_section.setVisible(stage is not None)
        self.light_switch.setVisible(self._light is not None)
        if stage or self._light:
            self._timer.start()
        else:
            self._timer.stop()
        self._update_controls()
        self._read()

    def set_busy(self, busy: bool) -> None:
        """While a sequence has the rig, the operator can only stop the stage and put the light off."""
        self._busy = busy
        self._update_controls()

    def go_by(self, dx_um: float, dy_um: float) -> None:
        """Brings the point that far from the middle of the picture to the middle."""
        # During a move, the picture that was clicked no longer shows where the stage is.
        if self._stage and not self._moves:
            self._move(partial(self._stage.move_by, (dx_um, dy_um, 0.0)))

    def stop(self) -> None:
        for task in self._moves:
            task.stop()
        if self._stage:
            self._stage.stop()

    def shut_down(self) -> None:
        self.set_rig(None)
        for lane in (self._mover, self._errands):
            lane.close()
            lane.wait()

    def _jog(self, offset_um: Position, by_key: bool) -> None:
        if self._stage and not (by_key and len(self._moves) >= _MOST_MOVES_BY_KEY):
            self._move(partial(self._stage.move_by, offset_um))

    def _go_to(self, place: Place) -> None:
        if self._stage:
            self._move(partial(self._stage.move_to, (place.x_um, place.y_um, place.z_um)))

    def _move(self, move: Callable[[Event], None]) -> None:
        if not self._busy:
            self._moves.append(self._mover.submit(lambda task: move(task.stopped), self._moved, self._moved))
            self.moving.emit()

    def _moved(self, error: Exception | None) -> None:
        del self._moves[0]
        if error and not isinstance(error, MoveStopped):
            self.stop()  # the moves behind it were meant to start from its end
            self._fail(error)
        self._read()

    def _save_position(self) -> None:
        if stage := self._stage:

            def save(position_um: Position) -> None:
                try:
                    self.positions.add(*position_um[:2], position_um[2] if stage.limits.z_um else None)
                except DcodError as error:
                    self._fail(error)

            self._errands.submit(lambda task: stage.position_um(), save, self._fail, topic="saving")

    def _switch_light(self, on: bool) -> None:
        if light := self._light:
            self._errands.submit(lambda task: light.switch(on), self._show_light, self._fail, topic="light")

    def _read(self) -> None:
        if self._errands.is_idle:
            self._show_light()
        if stage := self._stage:
            self._errands.submit(lambda task: stage.position_um(), self._show, self._lose, topic="reading")

    def _show(self, position_um: Position) -> None:
        self._lost = False
        self.readout.setText(describe(position_um))
        if position_um != self._position_um:
            self._position_um = position_um
            self.position_changed.emit(position_um)

    def _show_light(self, _: None = None) -> None:
        """Sequences and errors switch it too."""
        on = bool(self._light and self._light.is_on)
        self.light_switch.setChecked(on)
        self.light_switch.setText("Light is on" if on else "Light is off")
        self.light_switch.setIcon(icon("light", "accent" if on else "muted"))
        self.light_switch.setEnabled(on or not self._busy)

    def _lose(self, error: Exception) -> None:
        """Told once. The readings go on, since a remote stage comes back by itself."""
        if not self._lost:
            self._lost = True
            self.readout.setText("Stage lost: reconnect the rig.")
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        if (light := self._light) and (isinstance(error, DeviceError) or not isinstance(error, DcodError)):
            self._errands.submit(lambda task: light.put_off(), self._show_light)
        if not isinstance(error, DcodError):
            raise error
        self.failed.emit(str(error))

    def _update_controls(self) -> None:
        moves = self._stage is not None and not self._busy
        self.pad.allow(moves=moves, z_locked=not (self._stage and self._stage.limits.z_um))
        self.positions.allow(moves=moves)
        self._show_light()
