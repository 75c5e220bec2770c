"""A light whose driver is switched by one of a Raspberry Pi's pins."""

from dcod_hardware.protocols import DeviceError


class GpioLight:
    def __init__(self, pin: int | None, *, active_high: bool) -> None:
        try:
            import gpiozero
        except ImportError as error:
            raise DeviceError("A gpio light needs gpiozero: install it with pip install gpiozero.") from error
        self._pin = pin
        self._failures = (gpiozero.GPIOZeroError, OSError)
        try:
            self._output = gpiozero.DigitalOutputDevice(pin, active_high=active_high, initial_value=False)
        except gpiozero.BadPinFactory as error:
            raise DeviceError(
                "This computer has no GPIO pins that can be used: run dcod serve on the Raspberry Pi."
            ) from error
        except Exception as error:  # each pin library has errors of its own for a pin that is taken
            raise DeviceError(f"The light's GPIO pin {pin} cannot be used: {error}.") from error

    def switch(self, on: bool) -> None:
        try:
            self._output.value = on
        except self._failures as error:
            raise DeviceError(f"The light's GPIO pin {self._pin} cannot be switched: {error}.") from error

    def close(self) -> None:
        self._output.close()
