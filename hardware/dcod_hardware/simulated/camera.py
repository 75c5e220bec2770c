"""The simulated camera: a small Sony sensor, read out as a Raspberry Pi 5 delivers it."""

import time
from dataclasses import replace

import numpy as np

from dcod_core import raw
from dcod_core.arrays import Image
from dcod_core.frame import Frame, Region
from dcod_hardware.cameras.sensor import Sensor
from dcod_hardware.cameras.settings import SimulatedSettings
from dcod_hardware.preview import cut_down
from dcod_hardware.protocols import CameraInfo, Exposure, Preview
from dcod_hardware.simulated.microscope import Microscope

BLACK_LEVEL = 64
WHITE_LEVEL = 1023

_BITS = 10
_ELECTRONS_PER_MS = 72.0  # in the middle of the bare beam
_ELECTRONS_PER_COUNT = 4.0  # at gain 1
_READ_NOISE_ELECTRONS = 3.0
_FILTER_LEAK = 0.12  # of the light, through the filters of the other two colours


class SimulatedSensor(Sensor):
    def __init__(self, settings: SimulatedSettings, microscope: Microscope) -> None:
        super().__init__(settings)
        self._microscope = microscope
        self._format = raw.parse_format("SBGGR16" if settings.filters == "bayer" else "R16")
        self._random = np.random.default_rng(settings.seed)
        self._expected: tuple[object, Frame] | None = None
        self._exposure = Exposure(settings.exposure_ms, settings.gain)
        self.info = CameraInfo(
            name="simulated camera",
            shape=microscope.shape,
            pixel_um=microscope.optics.pixel_um,
            exposure_range_ms=(0.075, 1000.0),
            gain_range=(1.0, 10.0),
        )

    def set_exposure(self, exposure: Exposure) -> None:
        self._exposure = exposure

    def fresh_frame(self) -> Frame:
        return self._read_out(self._exposed())

    def preview(self, region: Region | None) -> Preview:
        # Noise costs most, so only the pixels that are shown get any.
        preview = cut_down(raw.flip(self._exposed(), **self._flips), region)
        overview = self._read_out(preview.overview)
        detail = raw.crop(overview, preview.region) if preview.step == 1 else self._read_out(preview.detail)
        return replace(preview, overview=overview, detail=detail)

    def patience_s(self, exposure: Exposure) -> float:
        return 300.0  # there is no cable to lose, and a large sensor takes a while to compute

    def close(self) -> None:
        self._expected = None

    def _exposed(self) -> Frame:
        """The counts before noise and clipping. They are kept until something changes."""
        ends_at = time.monotonic() + self._exposure.time_ms / 1000
        state = self._microscope.state
        if self._expected is None or self._expected[0] != (state, self._exposure):
            counts_per_light = _ELECTRONS_PER_MS * self._exposure.time_ms * self._counts_per_electron
            frame = Frame(
                counts=self._filtered(self._microscope.intensity(state)) * counts_per_light + BLACK_LEVEL,
                black_level=BLACK_LEVEL,
                white_level=WHITE_LEVEL,
                bayer=self._format.bayer,
                pixel_um=self.info.pixel_um,
                exposure_ms=self._exposure.time_ms,
                gain=self._exposure.gain,
            )
            self._expected = (state, self._exposure), frame
        self.abandoned.wait(ends_at - time.monotonic())
        return self._expected[1]

    @property
    def _counts_per_electron(self) -> float:
        return self._exposure.gain / _ELECTRONS_PER_COUNT

    def _filtered(self, light: Image) -> Image:
        if self._format.bayer is None:
            return light
        passed = light * np.float32(_FILTER_LEAK)
        for lattice in raw.sites(self._format.bayer, raw.colour_for(self._microscope.optics.wavelength_um)):
            passed[lattice] = light[lattice]
        return passed

    def _read_out(self, expected: Frame) -> Frame:
        # Under the read noise, Poisson's shot noise cannot be told from a Gaussian, which is far cheaper.
        unit = self._counts_per_electron
        counts = (expected.counts - np.float32(BLACK_LEVEL - _READ_NOISE_ELECTRONS**2 * unit)) * unit
        np.sqrt(counts, out=counts)
        counts *= self._random.standard_normal(counts.shape, np.float32)
        counts += expected.counts
        words = np.rint(counts, out=counts).clip(0, WHITE_LEVEL, out=counts).astype("<u2") << 16 - _BITS
        return replace(expected, counts=raw.decode(words.view(np.uint8), self._format, words.shape[1], _BITS))
