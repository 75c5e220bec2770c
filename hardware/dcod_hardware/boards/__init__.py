"""Controller boards on a serial port. A stage and a light may share one."""

from dcod_core.errors import InputError
from dcod_hardware.boards.board import Board, acquire
from dcod_hardware.boards.grbl import Grbl
from dcod_hardware.boards.sangaboard import Sangaboard
from dcod_hardware.boards.uc2 import Uc2


def open_board(driver: str, port: str | None, *, home: bool = False) -> Board:
    if port and driver == "grbl":
        return acquire(Grbl, port, lambda link: Grbl(link, home=home))
    if port and driver == "sangaboard":
        return acquire(Sangaboard, port, Sangaboard)
    if port and driver == "uc2":
        return acquire(Uc2, port, Uc2)
    raise InputError(f"A {driver} stage or light works only with a {driver} camera: correct the profile.")
