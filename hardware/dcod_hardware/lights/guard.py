"""The guard that every light goes through. It puts the light off however the program ends."""

import atexit
import logging
import signal
import threading
import time
from types import FrameType

from dcod_hardware.protocols import DeviceError, Light

# Ctrl+C, kill, a closed terminal and their like; not every system has each.
_ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")

_open_lights: list["GuardedLight"] = []


class GuardedLight:
    """Any thread may call any method. The light starts off."""

    def __init__(self, driver: Light, settle_s: float = 0.0) -> None:
        self.driver = driver
        self.is_on = False
        self._settle_s = settle_s
        self._lock = threading.RLock()  # a signal may arrive in the middle of a switch
        _open_lights.append(self)
        put_lights_off_on_signals()

    def switch(self, on: bool) -> None:
        """Blocks until the light is steady, so that the next capture is lit throughout."""
        with self._lock:
            if self not in _open_lights:
                raise DeviceError("The light is disconnected: connect the rig again.")
            was_on = self.is_on
            try:
                self.driver.switch(on)
            except BaseException:
                if on:
                    self.put_off()  # the command may have got through although its answer did not
                raise
            self.is_on = on
        if on and not was_on:
            time.sleep(self._settle_s)

    def put_off(self) -> None:
        """For clearing up after an error, which it must not hide with one of its own."""
        try:
            self.switch(False)
        except DeviceError as error:
            logging.getLogger(__name__).warning("The light may still be on. %s", error)

    def close(self) -> None:
        with self._lock:
            if self in _open_lights:
                self.put_off()
                _open_lights.remove(self)
                self.driver.close()


def put_lights_off_on_signals() -> None:
    """Only the main thread may do this, so a program that opens lights on another calls it first.

    A signal that already has a handler is left alone: that handler ends the program through `atexit`.
    """
    if threading.current_thread() is not threading.main_thread():
        return
    for name in _ENDING_SIGNALS:
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _end_in_the_dark)


def _end_in_the_dark(number: int, _frame: FrameType | None) -> None:
    signal.signal(number, signal.SIG_DFL)
    try:
        _close_all()
    finally:
        signal.raise_signal(number)


@atexit.register
def _close_all() -> None:
    for light in _open_lights.copy():
        light.close()
