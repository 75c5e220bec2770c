"""Moving images between a grid and one of half its size, and smoothing them."""

from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import pad

from dcod_core.arrays import Shape

_SMALL_PX = 160  # up to here two matrix products are quicker than a dozen slices


def restrict(image: Tensor) -> Tensor:
    """Half the size, rounded up, keeping the sum. The adjoint of `prolong`."""
    rows, columns = image.shape
    if max(rows, columns) <= _SMALL_PX:
        return _doubling(rows, image.device).T @ image @ _doubling(columns, image.device)
    if rows % 2 or columns % 2:
        image = pad(image, (0, columns % 2, 0, rows % 2))
    return _restrict_rows(_restrict_rows(image).T).T.contiguous()


def prolong(image: Tensor, shape: Shape) -> Tensor:
    """Bilinear, to the shape that `image` was restricted from. Several times as fast as torch's own."""
    if max(shape) <= _SMALL_PX:
        return _doubling(shape[0], image.device) @ image @ _doubling(shape[1], image.device).T
    rows, columns = image.shape
    wide, large = image.new_empty(rows, 2 * columns), image.new_empty(2 * rows, 2 * columns)
    _prolong_rows(image.T, wide.T)
    _prolong_rows(wide, large)
    return large[: shape[0], : shape[1]]


@cache
def _doubling(size: int, device: torch.device) -> Tensor:
    half = (size + 1) // 2
    matrix = torch.empty(2 * half, half, device=device)
    _prolong_rows(torch.eye(half, device=device), matrix)
    return matrix[:size]


def _restrict_rows(image: Tensor) -> Tensor:
    even, odd = image[0::2], image[1::2]
    near = even + odd
    far = torch.empty_like(near)
    torch.add(odd[:-2], even[2:], out=far[1:-1])
    torch.add(even[0], even[1], out=far[0])
    torch.add(odd[-2], odd[-1], out=far[-1])
    return near.lerp_(far, 0.25)


def _prolong_rows(image: Tensor, out: Tensor) -> None:
    torch.lerp(image[1:], image[:-1], 0.25, out=out[2::2])
    torch.lerp(image[:-1], image[1:], 0.25, out=out[1:-1:2])
    out[0], out[-1] = image[0], image[-1]


def blur_(flat: Tensor, columns: int, spare: Tensor, times: int = 1) -> Tensor:
    """A 3×3 mean, in place, of an image whose rows lie end to end."""
    for _ in range(times):
        for source, target, stride in ((flat, spare, 1), (spare, flat, columns)):
            torch.add(source[stride:], source[:-stride], out=target[stride:])
            torch.mul(source[:stride], 2, out=target[:stride])
            target[:-stride] += source[stride:]
            target[-stride:] += source[-stride:]
    return flat.mul_(9.0**-times)
