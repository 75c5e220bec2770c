"""The decoder for a CPU: the same mathematics as `PlainDecoder`, in a fraction of the time and memory.

- Each norm is folded into the convolution after it, so a layer keeps one image: its rectified input.
- The work goes in strips that stay in the cache, and the backward pass overwrites what the forward one kept.
- Weight decay leaves more and more channels at or below zero in every pixel. The rectifier passes neither
  their values nor their gradients, so each step finds them and leaves them out.
"""

import math
from collections.abc import Generator, Iterator

import torch
from torch import Tensor

from dcod_core.decoder.network import DOUBLINGS, NORM_EPSILON, Layer, split_layers

_STRIP_VALUES = 2**20
_CHANNEL_BLOCK = 8  # channels are kept in whole vector registers
_WORTH_DROPPING = 0.2  # dropping a smaller share of the channels costs more than it saves


class StripDecoder:
    """Has the interface of `PlainDecoder`."""

    def __init__(self, parameters: Tensor, channels: int, outputs: int) -> None:
        self._layers = split_layers(parameters, channels, outputs)
        self.gradient = torch.zeros_like(parameters)
        self._slopes = split_layers(self.gradient, channels, outputs)
        self.output = self._code = parameters.new_empty(0)
        self._memory: dict[object, Tensor] = {}
        self._folded: list[_Folded] = []

    def forward(self, code: Tensor) -> Iterator[None]:
        self._code, self._folded = code, []
        first = self._layers[0]
        mixed = torch.addmm(first.bias, code.flatten(0, 1), first.weight).view(code.shape)
        channels, peaks = torch.arange(code.shape[2]), [mixed.amax((0, 1))]
        for depth, layer in enumerate(self._layers[1:]):
            mixed, channels = yield from self._drop_dark_channels(depth, mixed, channels, peaks)
            image = mixed
            if depth < DOUBLINGS:
                image = self._buffer(("image", depth), 2 * len(mixed), 2 * mixed.shape[1], len(channels))
            moments = []
            for strip in _strips(image):
                if depth < DOUBLINGS:
                    self._enlarge(mixed, strip, image[strip])
                pixels = _pixels(image, strip).relu_()
                moments.append((len(pixels), *torch.batch_norm_update_stats(pixels, None, None, 0.0)))
                yield
            folded = _Folded(layer, image, channels, moments)
            self._folded.append(folded)
            if depth < DOUBLINGS:
                channels = _positive_channels(layer.weight.abs().amax(0) + layer.bias.abs())
            else:
                channels = torch.arange(len(layer.bias))
            # Stored output by output, the last layer's two columns are four times as quick.
            weight, bias = folded.weight.T.index_select(0, channels).T, folded.bias[channels]
            mixed, peaks = self._buffer(("mixed", depth), *image.shape[:2], len(channels)), []
            for strip in _strips(image):
                pixels = torch.mm(_pixels(image, strip), weight, out=_pixels(mixed, strip)).add_(bias)
                if layer is not self._layers[-1]:
                    peaks.append(pixels.amax(0))
                yield
        self.output = mixed

    def backward(self, slope: Tensor) -> Iterator[None]:
        slope, channels = slope.contiguous(), torch.arange(slope.shape[2])
        for depth, folded in reversed(list(enumerate(self._folded))):
            image = folded.image
            # Threads share a long, narrow product badly, so it is summed in parts.
            parts = math.gcd(2 * image.shape[1], torch.get_num_threads())
            products, total = (
                image.new_zeros(parts, len(channels), image.shape[2]),
                image.new_zeros(len(channels)),
            )
            for strip in _strips(image):
                slopes, pixels = (whole[strip].view(parts, -1, whole.shape[2]) for whole in (slope, image))
                products.baddbmm_(slopes.mT, pixels)
                total += _pixels(slope, strip).sum(0)
                yield
            constant, factor = folded.pull_back(products.sum(0).T, total, channels, self._slopes[depth + 1])
            weight = folded.weight.index_select(1, channels).T
            for strip in _strips(image):
                pixels = _pixels(image, strip)
                passed = torch.addcmul(constant, pixels, factor, out=self._buffer("strip", *pixels.shape))
                passed.addmm_(_pixels(slope, strip), weight)
                torch.ops.aten.threshold_backward.grad_input(passed, pixels, 0, grad_input=pixels)
                yield
            slope, channels = image, folded.channels
            if depth < DOUBLINGS:
                slope = self._buffer(
                    ("mixed", depth - 1), len(image) // 2, image.shape[1] // 2, len(channels)
                )
                for strip in _strips(image):
                    self._shrink(image, strip, slope[strip.start // 2 : strip.stop // 2])
                    yield
        first, pixels = self._slopes[0], slope.flatten(0, 1)
        first.weight.zero_().index_copy_(1, channels, self._code.flatten(0, 1).T @ pixels)
        first.bias.zero_().index_copy_(0, channels, pixels.sum(0))

    def _buffer(self, key: object, *shape: int) -> Tensor:
        """Memory that is kept between steps: fresh pages cost more than the arithmetic on them."""
        size = math.prod(shape)
        if key not in self._memory or len(self._memory[key]) < size:
            self._memory[key] = self.gradient.new_empty(size)
        return self._memory[key][:size].view(shape)

    def _drop_dark_channels(
        self, depth: int, mixed: Tensor, channels: Tensor, peaks: list[Tensor]
    ) -> Generator[None, None, tuple[Tensor, Tensor]]:
        lit = _positive_channels(torch.stack(peaks).amax(0))
        if len(lit) > (1 - _WORTH_DROPPING) * len(channels):
            return mixed, channels
        kept = self._buffer(("kept", depth), *mixed.shape[:2], len(lit))
        for strip in _strips(mixed):
            out = _pixels(kept, strip)
            torch.gather(_pixels(mixed, strip), 1, lit.expand(out.shape), out=out)
            yield
        return kept, channels[lit]

    def _enlarge(self, small: Tensor, strip: slice, out: Tensor) -> None:
        tall = self._buffer("strip", len(out), *small.shape[1:])
        _double(small, strip.start // 2, tall)
        _double(tall.transpose(0, 1), 0, out.transpose(0, 1))

    def _shrink(self, large: Tensor, strip: slice, out: Tensor) -> None:
        wide = self._buffer("strip", len(out), *large.shape[1:])
        _gather(large, strip.start // 2, wide)
        _gather(wide.transpose(0, 1), 0, out.transpose(0, 1))
        out *= 0.75**2


class _Folded:
    """A norm and its convolution as one affine map of `image`, which holds `channels`; the rest are zero."""

    def __init__(
        self, layer: Layer, image: Tensor, channels: Tensor, moments: list[tuple[int, Tensor, Tensor]]
    ) -> None:
        counts, means, variances = zip(*moments, strict=True)
        self._layer, self.image, self.channels, self._count = layer, image, channels, sum(counts)
        shares, strip_means = image.new_tensor(counts) / self._count, torch.stack(means)
        self._mean = shares @ strip_means
        variance = shares @ (torch.stack(variances) + (strip_means - self._mean).square())
        self._sharpness = (variance + NORM_EPSILON).rsqrt()
        self._gain = layer.scale[channels] * self._sharpness
        self._rows = layer.weight.index_select(0, channels)
        self.weight = self._gain[:, None] * self._rows
        self.bias = layer.bias + layer.offset @ layer.weight - self._mean @ self.weight

    def pull_back(
        self, product: Tensor, total: Tensor, outputs: Tensor, slopes: Layer
    ) -> tuple[Tensor, Tensor]:
        """Fills `slopes`, from the sums over all pixels of image × slope and of slope, in `outputs`.

        Returns what the norm's statistics add to the image's slope: a constant, and a factor of the image.
        """
        layer, channels = self._layer, self.channels
        centred = torch.zeros_like(self._rows)
        centred.index_copy_(1, outputs, torch.addr(product, self._mean, total, alpha=-1))
        slopes.bias.zero_().index_copy_(0, outputs, total)
        torch.outer(layer.offset, slopes.bias, out=slopes.weight)
        slopes.weight.index_add_(0, channels, self._gain[:, None] * centred)
        torch.mv(layer.weight, slopes.bias, out=slopes.offset)
        scale_slope = (centred * self._rows).sum(1) * self._sharpness
        slopes.scale.zero_().index_copy_(0, channels, scale_slope)
        factor = -self._gain * self._sharpness * scale_slope / self._count
        return -self._gain * slopes.offset[channels] / self._count - factor * self._mean, factor


def _positive_channels(values: Tensor) -> Tensor:
    """Their indices, with enough others to fill the last block."""
    blocks = max(1, math.ceil(int((values > 0).sum()) / _CHANNEL_BLOCK))
    return values.argsort(descending=True, stable=True)[: blocks * _CHANNEL_BLOCK].sort().values


def _pixels(image: Tensor, strip: slice) -> Tensor:
    return image[strip].flatten(0, 1)


def _strips(image: Tensor) -> list[slice]:
    """Runs of an even number of rows."""
    rows, columns, channels = image.shape
    height = 2 * max(1, _STRIP_VALUES // (2 * columns * channels))
    return [slice(top, min(top + height, rows)) for top in range(0, rows, height)]


def _double(small: Tensor, first: int, out: Tensor) -> None:
    """Bilinear doubling along the first axis, of as many rows from `first` as `out` holds."""
    end = first + len(out) // 2
    rows = small[first:end]
    torch.lerp(rows[1:], rows[:-1], 0.25, out=out[2::2])
    torch.lerp(rows[:-1], rows[1:], 0.25, out=out[1:-1:2])
    torch.lerp(rows[0], small[max(first - 1, 0)], 0.25, out=out[0])
    torch.lerp(rows[-1], small[min(end, len(small) - 1)], 0.25, out=out[-1])


def _gather(large: Tensor, first: int, out: Tensor) -> None:
    """The adjoint of `_double`, times 4/3."""
    top, end = 2 * first, 2 * (first + len(out))
    rows = large[top:end]
    torch.add(rows[::2], rows[1::2], out=out)
    out[1:].add_(rows[1:-1:2], alpha=1 / 3)
    out[:-1].add_(rows[2::2], alpha=1 / 3)
    out[0].add_(large[max(top - 1, 0)], alpha=1 / 3)
    out[-1].add_(large[min(end, len(large) - 1)], alpha=1 / 3)
