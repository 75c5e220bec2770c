"""The decoder as the paper states it, differentiated by autograd. A GPU runs this form."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

DOUBLINGS = 5
ENLARGEMENT = 2**DOUBLINGS
NORM_EPSILON = 1e-3


class Layer(NamedTuple):
    """A channel norm and the 1×1 convolution that follows it. The first layer has no norm."""

    scale: Tensor
    offset: Tensor
    weight: Tensor  # inputs × outputs
    bias: Tensor


def layer_shapes(channels: int, outputs: int) -> list[tuple[int, ...]]:
    shapes: list[tuple[int, ...]] = [(0,), (0,), (channels, channels), (channels,)]
    for width in [channels] * DOUBLINGS + [outputs]:
        shapes += [(channels,), (channels,), (channels, width), (width,)]
    return shapes


def split_layers(flat: Tensor, channels: int, outputs: int) -> list[Layer]:
    """Views of one vector, which lets the optimiser treat all the parameters at once."""
    shapes = layer_shapes(channels, outputs)
    pieces = torch.split(flat, [math.prod(shape) for shape in shapes])
    views = [piece.view(shape) for piece, shape in zip(pieces, shapes, strict=True)]
    return [Layer(*views[first : first + 4]) for first in range(0, len(views), 4)]


def initial_parameters(channels: int, outputs: int, random: torch.Generator) -> Tensor:
    """Glorot-uniform weights, zero biases and neutral norms."""
    flat = torch.zeros(sum(math.prod(shape) for shape in layer_shapes(channels, outputs)))
    for layer in split_layers(flat, channels, outputs):
        layer.scale.fill_(1)
        torch.nn.init.xavier_uniform_(layer.weight, generator=random)
    return flat


class PlainDecoder:
    """Images are rows × columns × channels. Both passes are generators, so that a caller can pause them."""

    def __init__(self, parameters: Tensor, channels: int, outputs: int) -> None:
        self._parameters, self._sizes = parameters, (channels, outputs)
        self.output = self.gradient = self._leaf = parameters.new_empty(0)

    def forward(self, code: Tensor) -> Iterator[None]:
        """Sets `output`: the logits, `ENLARGEMENT` times the size of `code`."""
        self._leaf = self._parameters.detach().requires_grad_()
        image = code[None].permute(0, 3, 1, 2)
        for depth, layer in enumerate(split_layers(self._leaf, *self._sizes)):
            if depth:
                image = functional.batch_norm(
                    image.relu(), None, None, layer.scale, layer.offset, training=True, eps=NORM_EPSILON
                )
            image = functional.conv2d(image, layer.weight.T[:, :, None, None], layer.bias)
            if depth < DOUBLINGS:
                image = functional.interpolate(image, scale_factor=2, mode="bilinear")
        self.output = image[0].permute(1, 2, 0)
        yield

    def backward(self, slope: Tensor) -> Iterator[None]:
        """Sets `gradient`, from the loss's gradient with respect to `output`."""
        (self.gradient,) = torch.autograd.grad(self.output, self._leaf, slope)
        yield
