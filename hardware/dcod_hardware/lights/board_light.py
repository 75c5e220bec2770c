"""The LED or laser output of a Sangaboard or an openUC2 board."""

from dcod_hardware.boards import open_board
from dcod_hardware.boards.board import release
from dcod_hardware.lights.settings import LightSettings


class BoardLight:
    def __init__(self, settings: LightSettings) -> None:
        self._settings = settings
        self._board = open_board(settings.driver, settings.port)

    def switch(self, on: bool) -> None:
        self._board.set_light(self._settings.channel, self._settings.level if on else 0.0)

    def close(self) -> None:
        release(self._board)
