"""Lines of text over a serial port, with every failure told as a DeviceError."""

import errno
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import serial

from dcod_hardware.protocols import DeviceError

BAUD = 115_200
REPLY_S = 2.0
_LONGEST_LINE = 16_384

_WHY_NOT_OPEN = {
    errno.ENOENT: "there is no such port. Check the cable; dcod doctor lists the ports",
    errno.EACCES: "this account may not use the port. On Linux, add it to the dialout group",
    errno.EAGAIN: "another program is using it. Close that program",
    errno.EBUSY: "another program is using it. Close that program",
}


class Silence(DeviceError):
    """The board did not answer in time."""


class Link:
    def __init__(self, port: str, board_name: str) -> None:
        self.port = port
        self.lost = False
        self.lock = threading.RLock()  # held for one question and its answer
        self._name = f"The {board_name} on {port}"
        self._unread = b""
        try:
            self._serial = serial.Serial(port, BAUD, timeout=0.05, write_timeout=REPLY_S, exclusive=True)
        except (OSError, ValueError) as error:
            reason = _WHY_NOT_OPEN.get(getattr(error, "errno", None) or 0, str(error))
            raise DeviceError(f"{self._name} cannot be opened: {reason}.") from error

    def error(self, what: str) -> DeviceError:
        return DeviceError(f"{self._name} {what}, then connect the rig again.")

    def send(self, data: bytes) -> None:
        with self._cable():
            self._serial.write(data)

    def lines(self, within_s: float = REPLY_S) -> Iterator[str]:
        """The board's lines as they come. It ends only by raising Silence."""
        deadline = time.monotonic() + within_s
        while True:
            # Judged before the read, so that a pause of this computer is not taken for one of the board.
            late = time.monotonic() > deadline
            if b"\n" not in self._unread:
                with self._cable():
                    self._unread += self._serial.read(max(1, self._serial.in_waiting))
            while b"\n" in self._unread:
                line, _, self._unread = self._unread.partition(b"\n")
                yield line.decode("ascii", "replace").strip()
            self._unread = self._unread[-_LONGEST_LINE:]
            if late:
                raise Silence(str(self.error("does not answer: check its cable, its power and the port")))

    def discard_input(self) -> None:
        """Drops answers that came too late, which would be taken for the next one."""
        with self._cable():
            self._serial.read(self._serial.in_waiting)
        self._unread = b""

    def close(self) -> None:
        with self.lock:
            self.lost = True
            self._serial.close()

    @contextmanager
    def _cable(self) -> Iterator[None]:
        try:
            if self.lost:
                raise serial.PortNotOpenError
            yield
        except OSError as error:
            # Linux gives a board another name if it comes back while its old port is still held.
            self.close()
            raise self.error("is disconnected: check its cable") from error
