"""One decoder, fitted through the physics to one hologram."""

import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from dcod_core.arrays import Image
from dcod_core.decoder.network import ENLARGEMENT, PlainDecoder, initial_parameters
from dcod_core.decoder.schedule import Schedule
from dcod_core.decoder.strips import StripDecoder
from dcod_core.devices import choose_device
from dcod_core.hologram import Hologram
from dcod_core.propagation import transfer_function
from dcod_core.recipe import Recipe

_RATE = 0.01
_CODE_DEVIATION = 0.1
_DISTURBANCE_DEVIATION = 0.02
_AMPLITUDE_GAINS = (1.3, 1.4)
_EARLY_BEST_LASTS = 100  # steps; before the late stage a better misfit need not be a better picture
_NEGLIGIBLE = 1e-10


class Fit:
    """`start` and `picture` are amplitude and phase, stacked."""

    def __init__(self, hologram: Hologram, recipe: Recipe, schedule: Schedule, start: Image | None) -> None:
        self._schedule, self._seed = schedule, recipe.seed
        device = choose_device(recipe.device)
        rows, columns = hologram.intensity.shape
        self._shape = rows, columns
        # With no absorption and no padding, the mean is the level of the illumination.
        level = hologram.intensity.mean() + 1e-6 if schedule.phase_only else _clear_level(hologram.intensity)
        self._intensity = torch.tensor(hologram.intensity / level, device=device)
        self._measured = None if hologram.measured is None else torch.tensor(hologram.measured, device=device)
        transfer = transfer_function(self._shape, hologram.optics.plane_wave, band_limited=False)
        self._transfer = torch.tensor(transfer, device=device)
        self._start = (
            None
            if start is None
            else torch.tensor(_within_range(start, hologram.intensity / level), device=device)
        )

        random, outputs = torch.Generator().manual_seed(recipe.seed), 1 if schedule.phase_only else 2
        self._parameters = initial_parameters(recipe.channels, outputs, random).to(device)
        code_shape = (-(-rows // ENLARGEMENT), -(-columns // ENLARGEMENT), recipe.channels)
        self._code = (_CODE_DEVIATION * torch.randn(code_shape, generator=random)).to(device)
        kind = StripDecoder if device.type == "cpu" else PlainDecoder
        self._decoder = kind(self._parameters, recipe.channels, outputs)
        self._momentum, self._energy = torch.zeros_like(self._parameters), torch.zeros_like(self._parameters)

        self.steps_taken = self._best_step = 0
        self.misfit = self._best_misfit = math.inf
        self._best = torch.empty(0)

    @property
    def picture(self) -> Image:
        return self._best.numpy()

    def advance(self) -> Iterator[None]:
        """Takes one step, and pauses often on the way."""
        step = self.steps_taken
        disturbances = self._schedule.disturbances_by(step)
        yield from self._decoder.forward(self._disturbed_code(disturbances))
        logits = self._decoder.output.detach().requires_grad_()
        picture = self._picture_of(logits, _AMPLITUDE_GAINS[disturbances % 2])
        loss = misfit = self._misfit_of(picture)
        if self._start is not None and step < self._schedule.imitating:
            loss = (picture - self._start).square().mean()
        yield from self._decoder.backward(torch.autograd.grad(loss, logits)[0])
        self._descend(step)
        self.steps_taken, self.misfit = step + 1, misfit.item()
        self._keep_if_best(step, picture.detach())

    def _disturbed_code(self, disturbances: int) -> Tensor:
        if not disturbances:
            return self._code
        noise = np.random.default_rng((self._seed, disturbances)).standard_normal(
            self._code.shape, np.float32
        )
        return self._code.add(torch.from_numpy(noise).to(self._code.device), alpha=_DISTURBANCE_DEVIATION)

    def _picture_of(self, logits: Tensor, amplitude_gain: float) -> Tensor:
        logits = logits[: self._shape[0], : self._shape[1]].permute(2, 0, 1).contiguous()
        shares = logits.sigmoid() if self._schedule.bound else 0.5 + logits / 4  # the sigmoid's tangent
        amplitude = torch.ones_like(shares[0]) if self._schedule.phase_only else amplitude_gain * shares[1]
        return torch.stack([amplitude, 2 * math.pi * shares[0]])

    def _misfit_of(self, picture: Tensor) -> Tensor:
        amplitude, phase = picture
        field = torch.complex(amplitude * phase.cos(), amplitude * phase.sin())
        arrived: Tensor = torch.fft.ifft2(torch.fft.fft2(field) * self._transfer)
        error = arrived.real.square() + arrived.imag.square() - self._intensity
        return (error if self._measured is None else error * self._measured).square().mean()

    def _descend(self, step: int) -> None:
        """AdamW as TensorFlow Addons has it: the decay is not scaled by the rate."""
        gradient = self._decoder.gradient
        self._momentum.lerp_(gradient, 0.1)
        self._energy.mul_(0.999).addcmul_(gradient, gradient, value=0.001)
        rate = (
            _RATE
            * self._schedule.pace_at(step)
            * math.sqrt(1 - 0.999 ** (step + 1))
            / (1 - 0.9 ** (step + 1))
        )
        self._parameters.mul_(1 - self._schedule.decay_at(step))
        self._parameters.addcdiv_(self._momentum, self._energy.sqrt().add_(1e-7), value=-rate)
        # What has decayed to nothing becomes zero, which is skipped, and not subnormal, which is slow.
        torch.ops.aten.hardshrink.out(self._parameters, _NEGLIGIBLE, out=self._parameters)
        torch.ops.aten.hardshrink.out(self._momentum, _NEGLIGIBLE**2, out=self._momentum)

    def _keep_if_best(self, step: int, picture: Tensor) -> None:
        """The loss spikes now and then, so the last step is often not the best."""
        late = self._schedule.late
        stale = step in (0, late) or (step < late and step - self._best_step >= _EARLY_BEST_LASTS)
        if stale or self.misfit < self._best_misfit:
            self._best_step, self._best_misfit, self._best = step, self.misfit, picture.cpu()

    def state(self) -> dict[str, Any]:
        return {
            "optimiser": torch.stack([self._parameters, self._momentum, self._energy]),
            "steps_taken": self.steps_taken,
            "best": (self._best_step, self._best_misfit, self._best),
        }

    def restore(self, state: dict[str, Any]) -> None:
        for kept, stored in zip(
            (self._parameters, self._momentum, self._energy), state["optimiser"], strict=True
        ):
            kept.copy_(stored)
        self.steps_taken = state["steps_taken"]
        self._best_step, self._best_misfit, self._best = state["best"]


def _clear_level(intensity: Image) -> np.float32:
    """The intensity where nothing absorbs. The paper has it from a background on the hologram's scale."""
    return np.float32(np.percentile(cv2.GaussianBlur(intensity, (0, 0), 8), 90) + 1e-6)


def _within_range(start: Image, intensity: Image) -> Image:
    """At the hologram's level, with the phase in the middle of what the decoder can draw."""
    amplitude, phase = start
    amplitude = amplitude * np.sqrt(intensity.mean() / np.square(amplitude).mean())
    phase = phase - np.percentile(phase, [0.5, 99.5]).mean() + np.pi
    return np.stack([amplitude, phase], dtype=np.float32)
