"""Local convolutions that wrap around periodic axes, on (batch, channel, *grid)."""

from typing import Any

import torch
from torch import Tensor, nn


class _Halo(torch.autograd.Function):
    """Adds one point at each end of the given image axes: the far end's value, or zero if it does not wrap.

    `nn.functional.pad` does the same, but its gradient copies the whole field once an edge.
    """

    @staticmethod
    def forward(ctx: Any, image: Tensor, wraps: dict[int, bool]) -> Tensor:
        ctx.wraps = wraps
        out = nn.functional.pad(image, (1, 1) * len(wraps))
        for axis in filter(wraps.get, wraps):
            out.select(axis, 0).copy_(out.select(axis, -2))
            out.select(axis, -1).copy_(out.select(axis, 1))
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        grad = grad.clone()
        for axis, wraps in ctx.wraps.items():
            if wraps:
                grad.select(axis, -2).add_(grad.select(axis, 0))
                grad.select(axis, 1).add_(grad.select(axis, -1))
            grad = grad.narrow(axis, 1, grad.shape[axis] - 2)
        return grad, None


class _OnImages(nn.Module):
    """A line is treated as an image of one row, since torch's quick kernels are those for images."""

    def __init__(self, periodic: tuple[bool, ...]) -> None:
        super().__init__()
        self.wraps = dict(zip(range(-len(periodic), 0), periodic, strict=True))

    def per_axis(self, value: int) -> tuple[int, int]:
        return (value if len(self.wraps) == 2 else 1), value

    def apply_padded(self, layer: nn.Module, field: Tensor) -> Tensor:
        image = field if field.dim() == 4 else field.unsqueeze(2)
        image = layer(_Halo.apply(image.contiguous(memory_format=torch.channels_last), self.wraps))
        return image if field.dim() == 4 else image.squeeze(2)


class LocalConv(_OnImages):
    """Three points an axis."""

    def __init__(
        self, inputs: int, outputs: int, periodic: tuple[bool, ...], stride: int = 1, bias: bool = True
    ) -> None:
        super().__init__(periodic)
        self.conv = nn.Conv2d(inputs, outputs, self.per_axis(3), self.per_axis(stride), bias=bias)

    def forward(self, field: Tensor) -> Tensor:
        return self.apply_padded(self.conv, field)


class UpConv(_OnImages):
    """A transposed convolution of four points an axis, which doubles the grid."""

    def __init__(self, width: int, periodic: tuple[bool, ...]) -> None:
        super().__init__(periodic)
        crop = (3 if len(periodic) == 2 else 0), 3
        self.conv = nn.ConvTranspose2d(width, width, self.per_axis(4), self.per_axis(2), crop, bias=False)

    def forward(self, field: Tensor) -> Tensor:
        return self.apply_padded(self.conv, field)
