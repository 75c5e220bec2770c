"""A Raspberry Pi's own camera, raw and at its full depth, through picamera2."""

import math
from typing import Any

from dcod_core import raw
from dcod_core.frame import Frame
from dcod_hardware.cameras.sensor import Sensor
from dcod_hardware.cameras.settings import PiCameraSettings
from dcod_hardware.protocols import CameraInfo, DeviceError, Exposure

_BUFFERS = 3
_LAG_FRAMES = _BUFFERS + 4  # until a changed control has reached the sensor
_EXTRA_FRAMES = 4
_FIRST_FRAME_S = 3.0


def attached_models() -> list[str]:
    try:
        from picamera2 import Picamera2
    except ImportError as error:
        raise DeviceError(
            f"This camera needs a Raspberry Pi with picamera2 ({error}). On the Pi, run: sudo apt install "
            "python3-picamera2. From another computer, connect to the Pi's dcod serve."
        ) from error
    return [camera["Model"] for camera in Picamera2.global_camera_info()]


class PiSensor(Sensor):
    def __init__(self, settings: PiCameraSettings) -> None:
        super().__init__(settings)
        if settings.index >= len(attached_models()):
            raise DeviceError(
                f"The Pi sees no camera {settings.index}: switch it off, reseat the ribbon cable, "
                "and check with rpicam-hello --list-cameras."
            )
        from picamera2 import Picamera2

        try:
            self._camera = Picamera2(settings.index)
        except RuntimeError as error:
            raise DeviceError(
                "The Pi's camera did not open: close any other program that uses it."
            ) from error
        self._exposure = Exposure(settings.exposure_ms, settings.gain)
        self._lagging = 0  # frames still to come that may have an earlier exposure
        self._longest_ms = 0.0  # of the exposures that may be under way
        try:
            self._configure(settings.size)
        except BaseException:
            self.close()
            raise

    def _configure(self, size: tuple[int, int] | None) -> None:
        camera = self._camera
        modes = [mode for mode in camera.sensor_modes if "size" in mode]
        suited = [mode for mode in modes if size in (None, mode["size"])]
        if not suited:
            offered = ", ".join(dict.fromkeys(str(list(mode["size"])) for mode in modes))
            raise DeviceError(f"The camera has no raw mode of that size. Its sizes are: {offered or 'none'}.")
        mode = max(suited, key=lambda mode: (math.prod(mode["size"]), mode["bit_depth"]))
        camera.configure(
            camera.create_still_configuration(
                main={"size": (128, 96)},  # libcamera insists on a processed stream
                # A Pi 5 answers a request for packed data with lossy compression.
                raw={"format": mode["unpacked"], "size": mode["size"]},
                sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
                buffer_count=_BUFFERS,
            )
        )
        granted, controls = camera.camera_configuration(), camera.camera_controls
        self._format = raw.parse_format(granted["raw"]["format"])
        self._bits = granted["sensor"]["bit_depth"]
        self._width, height = granted["raw"]["size"]
        binning = round(controls["ScalerCrop"][1][2] / self._width)
        self.info = CameraInfo(
            name=f"Pi camera ({camera.camera_properties['Model']})",
            shape=(height, self._width),
            pixel_um=camera.camera_properties["UnitCellSize"][0] * binning / 1000,
            exposure_range_ms=(controls["ExposureTime"][0] / 1000, controls["ExposureTime"][1] / 1000),
            gain_range=(float(controls["AnalogueGain"][0]), float(controls["AnalogueGain"][1])),
        )

    def set_exposure(self, exposure: Exposure) -> None:
        self._exposure, self._longest_ms = exposure, max(self._longest_ms, exposure.time_ms)
        # Either control at 0 would mean automatic.
        self._camera.set_controls(
            {"ExposureTime": max(round(exposure.time_ms * 1000), 1), "AnalogueGain": exposure.gain}
        )
        if self._camera.started:
            self._lagging = _LAG_FRAMES
        else:
            self._camera.start()

    def fresh_frame(self) -> Frame:
        # The metadata alone cannot tell a small change from the sensor's rounding.
        while self._lagging:
            self.next_frame()
        for _ in range(_EXTRA_FRAMES):
            frame = self._read(flush=True)
            assert frame.exposure_ms is not None and frame.gain is not None
            if math.isclose(frame.exposure_ms, self._exposure.time_ms, rel_tol=0.02, abs_tol=0.06) and (
                math.isclose(frame.gain, self._exposure.gain, rel_tol=0.07)
            ):
                return frame
        raise DeviceError(
            f"The camera gives {frame.exposure_ms:g} ms at gain {frame.gain:g} when asked for "
            f"{self._exposure.time_ms:g} ms at gain {self._exposure.gain:g}: choose another exposure."
        )

    def next_frame(self) -> Frame:
        return self._read(flush=None)

    def patience_s(self, exposure: Exposure) -> float:
        return 10 + 24 * max(exposure.time_ms, self._longest_ms) / 1000

    def abandon(self) -> None:
        self._camera.cancel_all_and_flush()

    def close(self) -> None:
        self._camera.cancel_all_and_flush()  # stopping would queue behind a capture that never ends
        self._camera.close()

    def _read(self, *, flush: bool | None) -> Frame:
        try:
            wait_s = _FIRST_FRAME_S + 8 * self._longest_ms / 1000
            with self._camera.captured_request(wait=wait_s, flush=flush) as request:
                rows = request.make_array("raw")
                metadata: dict[str, Any] = request.get_metadata()
        except TimeoutError as error:
            raise DeviceError(
                "The Pi's camera sends no frames: switch the Pi off and reseat both ends of the ribbon cable."
            ) from error
        self._lagging = max(self._lagging - 1, 0)
        if not self._lagging:
            self._longest_ms = self._exposure.time_ms
        black_levels = metadata["SensorBlackLevels"]  # on a 16-bit scale
        return Frame(
            counts=raw.decode(rows, self._format, self._width, self._bits),
            black_level=sum(black_levels) / len(black_levels) / 2 ** (16 - self._bits),
            white_level=2**self._bits - 1,
            bayer=self._format.bayer,
            pixel_um=self.info.pixel_um,
            exposure_ms=metadata["ExposureTime"] / 1000,
            gain=metadata["AnalogueGain"],
        )
