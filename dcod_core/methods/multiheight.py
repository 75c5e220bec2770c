"""Multi-height phase recovery: the field goes to and fro between the holograms, and takes their amplitudes.

It starts from the transport-of-intensity equation, which supplies the low frequencies that projections
find slowly.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import cast

import cv2
import numpy as np

from dcod_core.arrays import Field, Image, Shape
from dcod_core.errors import InputError
from dcod_core.heights import registered
from dcod_core.hologram import Hologram
from dcod_core.methods.base import Estimate, Request, Step
from dcod_core.propagation import backwards, fft2, padded_shape, propagate, transfer_function

ROUNDS = 60
_TRUST = 0.6  # the measured amplitude's share of each update; the rest averages the noise of the heights
_MOMENTUM = 0.95
_HOPS_KEPT = 7  # so that memory does not grow with the number of heights
_NOISE_PER_RESIDUAL = 16  # the fit absorbs most of the noise, and a residual shows only the amplitude's half
_FAINTEST_TRANSFER = 0.02  # the start leaves out phase that changes the intensity by less, per radian


def solve(request: Request) -> Iterator[Step]:
    planes = [_trusting_interpolation(plane) for plane in registered(request.holograms)]
    planes.sort(key=lambda plane: plane.optics.known_distance_um)
    nearest, farthest = planes[0].optics.plane_wave, planes[-1].optics.plane_wave
    span = nearest._replace(distance_um=farthest.distance_um - nearest.distance_um)
    if span.distance_um < span.wavelength_um:
        raise InputError("These holograms are all at one distance: take them at different heights.")
    rows, columns = planes[0].intensity.shape
    shape = padded_shape((rows, columns), span)
    warnings = tuple(warning for plane in planes for warning in plane.warnings)

    @lru_cache(maxsize=_HOPS_KEPT)
    def hop(index: int) -> Field:
        """The transfer function to this plane from the one before it."""
        waves = (plane.optics.plane_wave for plane in planes[index - 1 : index + 1])
        to_near, to_far = (transfer_function(shape, wave, band_limited=False) for wave in waves)
        return to_far * to_near.conj()

    def estimate(field: Field) -> Estimate:
        agreed = _consensus(field, planes, hop)[:rows, :columns]
        return Estimate(propagate(agreed, backwards(nearest)), warnings=warnings)

    previous = field = np.exp(1j * transport_phase(planes, shape)).astype(np.complex64)
    field[:rows, :columns] *= np.sqrt(planes[0].intensity)
    route = [*pairwise(range(len(planes))), *pairwise(reversed(range(len(planes))))]
    rounds, step = request.recipe.iterations or ROUNDS, None
    for finished in range(1, rounds + 1):
        field, previous = field + min(_MOMENTUM, finished / (finished + 3)) * (field - previous), field
        misfit = 0.0
        for here, there in route:
            if step:
                yield step._replace(interim=True)
            field = fft2(fft2(field) * (hop(there) if there > here else hop(here).conj()), inverse=True)
            correction = _correction(field, planes[there])
            misfit += float(np.vdot(correction, correction).real) / correction.size / len(route)
            field[:rows, :columns] += _TRUST * correction
        yield (step := Step(finished / rounds, misfit, partial(estimate, field)))


def _trusting_interpolation(plane: Hologram) -> Hologram:
    """Projections have no prior to fill the gaps of a colour mosaic, so only wider gaps are left free."""
    if plane.measured is None:
        return plane
    closed = cv2.morphologyEx(plane.measured.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    return replace(plane, measured=closed.astype(bool))


def _correction(field: Field, plane: Hologram) -> Field:
    """What would give the field the plane's amplitude, on the sensor."""
    seen = field[: plane.intensity.shape[0], : plane.intensity.shape[1]]
    amplitude = np.abs(seen)
    # Light leaves the frame on the way, so a mean of 1 does not put the heights on one scale.
    gain = np.square(amplitude).mean() / plane.intensity.mean()
    share = np.sqrt(gain * plane.intensity) / (amplitude + 1e-6) - 1
    if plane.measured is not None:
        share *= plane.measured
    return cast(Field, seen * share)


def _consensus(field: Field, planes: list[Hologram], hop: Callable[[int], Field]) -> Field:
    """A Wiener filter. Its noise is what the heights disagree on, such as the sensor's own pattern."""
    spectrum = fft2(field)
    arrived, noise = spectrum, np.zeros(field.shape, np.float32)
    for index, plane in enumerate(planes):
        arrived = arrived * hop(index) if index else arrived
        correction = _correction(fft2(arrived, inverse=True), plane)
        noise += np.abs(fft2(_pad_to(correction, field.shape))) ** 2
    power = np.abs(spectrum) ** 2
    signal, scatter = (np.fft.ifftshift(cv2.blur(np.fft.fftshift(image), (9, 9))) for image in (power, noise))
    gain = 1 - _NOISE_PER_RESIDUAL * scatter / len(planes) / (signal + 1e-12)
    return fft2(spectrum * gain.clip(0), inverse=True)


def _pad_to(image: Image | Field, shape: tuple[int, ...]) -> Field:
    padded = np.zeros(shape, np.complex64)
    padded[: image.shape[0], : image.shape[1]] = image
    return padded


def transport_phase(planes: list[Hologram], shape: Shape) -> Image:
    """The smooth phase on a grid of `shape`, from −k ∂I/∂z = ∇²φ between each plane and the next.

    Flicker and drift pass for a great deal of phase, so a band counts only as far as the pairs agree on it.
    """
    frequency = np.hypot(*np.ix_(*(np.fft.fftfreq(n).astype(np.float32) for n in shape)))
    band = np.log2(1 + frequency * max(shape)).astype(int).ravel()
    total, power = np.zeros(shape, np.complex64), np.zeros(shape, np.float32)
    for near, far in pairwise(planes):
        wave = near.optics.plane_wave
        span_um = far.optics.plane_wave.distance_um - wave.distance_um
        transfer = 2 * np.pi * wave.wavelength_um * span_um * (frequency / wave.pixel_um) ** 2
        change = far.intensity - near.intensity
        inverse = transfer / (transfer**2 + _FAINTEST_TRANSFER**2) * np.exp(-((transfer / 2) ** 2))
        phase = fft2(_pad_to(change - change.mean(), shape)) * inverse
        total += phase
        power += np.abs(phase) ** 2
    if (pairs := len(planes) - 1) > 1:
        together, apart = (np.bincount(band, values.ravel()) for values in (np.abs(total) ** 2, power))
        agreement = ((together / (apart + 1e-20) - 1) / (pairs - 1)).clip(0)
        total *= agreement.astype(np.float32)[band].reshape(shape) / pairs
    return fft2(total, inverse=True).real
