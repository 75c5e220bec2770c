"""Letting the plane of the fit drift a little from the stated distance.

A curved wavefront changes the effective distance. So if a sharp sample of one material is held even 2 % out
of focus, the fit brings it into focus by inventing a lens across the frame. Moving the plane is the cure.
"""

import math

import numpy as np
import torch
from torch import Tensor

from dcod_core.arrays import Shape
from dcod_core.optics import PlaneWave
from dcod_core.propagation import transfer_function

_MOST_SHARE = 0.03  # of the distance
_OVERSTEP = 1.5  # the field takes up part of each move, so Newton's step alone is too short
_FRICTION = 3e-4  # holds a smooth sample, whose focus is vague, at the stated distance


class Drift:
    def __init__(self, grid: Shape, wave: PlaneWave, sensor_share: float, device: torch.device) -> None:
        nudge = wave._replace(distance_um=wave.wavelength_um / 4)
        rad_per_um = np.angle(transfer_function(grid, nudge, band_limited=False)) / np.float32(
            nudge.distance_um
        )
        self._rad_per_um = torch.from_numpy(rad_per_um).to(device)
        self._finest_rad_per_um = abs(float(rad_per_um[0, grid[1] // 2]))
        self._most_um = _MOST_SHARE * wave.distance_um
        # Intensity senses half of a change of the field, and only on the sensor.
        self._sensed = sensor_share / 2 / math.prod(grid)
        self.further_um = 0.0

    def step(self, spectrum: Tensor, gradient: Tensor, trust: float) -> Tensor | None:
        """From the spectra of the field and of the misfit's gradient, a factor for the transfer function."""
        power = torch.mul(spectrum.real, spectrum.real).addcmul_(spectrum.imag, spectrum.imag)
        power[0, 0] = 0
        turning = torch.mul(gradient.imag, spectrum.real).addcmul_(gradient.real, spectrum.imag, value=-1)
        slope = float(turning.mul_(self._rad_per_um).sum())
        friction = _FRICTION * self._finest_rad_per_um * self._sensed * float(power.sum())
        curvature = self._sensed * float(power.mul_(self._rad_per_um).mul_(self._rad_per_um).sum())
        rate = _OVERSTEP * trust / (curvature + 1e-12)
        wanted_um = self.further_um - rate * slope
        further_um = math.copysign(min(max(abs(wanted_um) - rate * friction, 0), self._most_um), wanted_um)
        move_um, self.further_um = further_um - self.further_um, further_um
        if not move_um:
            return None
        angle = self._rad_per_um * move_um
        return torch.complex(angle.cos(), angle.sin())
