"""Stages. Each is used through a GuardedStage."""

from dcod_hardware.protocols import Stage
from dcod_hardware.stages.guard import GuardedStage, LimitError, MoveStopped
from dcod_hardware.stages.manual import ManualStage
from dcod_hardware.stages.settings import StageSettings

__all__ = ["GuardedStage", "LimitError", "MoveStopped", "open_stage"]


def open_stage(settings: StageSettings, driver: Stage | None = None) -> GuardedStage:
    """`driver` is given for a stage that comes with its camera: simulated, Micro-Manager or remote."""
    if driver or settings.driver == "manual":
        return GuardedStage(driver or ManualStage(), settings)

    from dcod_hardware.boards import open_board
    from dcod_hardware.stages.serial_stage import SerialStage

    board = open_board(settings.driver, settings.port, home=settings.home)
    counts_per_um = board.counts_per_um or settings.steps_per_um
    assert counts_per_um  # the settings demand it of a board that counts in steps
    stage = SerialStage(board, counts_per_um, settings.speed_um_s)
    return GuardedStage(stage, settings, stage.step_um)
