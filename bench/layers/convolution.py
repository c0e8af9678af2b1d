"""Local convolutions on (batch, channel, *grid), which wrap around periodic axes and see zeros beyond walls.

torch's quick kernels are those for images and volumes whose channels lie last in memory. So a line is treated as
an image of one row, and every layer here returns a field with that layout.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from bench.accel.autograd import allows_own_kernels
from bench.layers.pointwise import Pointwise

_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


class _Halo(torch.autograd.Function):
    """`padded` with its gradient written out. Autograd's would copy the whole field once an edge."""

    @staticmethod
    def forward(ctx: Any, image: Tensor, reach: Sequence[int], periodic: Sequence[bool]) -> Tensor:
        ctx.edges = list(zip(range(-len(reach), 0), reach, periodic, strict=True))
        out = nn.functional.pad(image, [width for width in reversed(reach) for _ in range(2)])
        for axis, width, wraps in ctx.edges:
            if wraps:
                out.narrow(axis, 0, width).copy_(out.narrow(axis, -2 * width, width))
                out.narrow(axis, -width, width).copy_(out.narrow(axis, width, width))
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        grad = grad.clone()
        for axis, width, wraps in ctx.edges:
            if wraps:
                grad.narrow(axis, -2 * width, width).add_(grad.narrow(axis, 0, width))
                grad.narrow(axis, width, width).add_(grad.narrow(axis, -width, width))
            grad = grad.narrow(axis, width, grad.shape[axis] - 2 * width)
        return grad, None, None


def padded(image: Tensor, reach: Sequence[int], periodic: Sequence[bool]) -> Tensor:
    """With `reach` more points at both ends of each trailing axis: the far end's values, or zeros beyond a wall."""
    if allows_own_kernels(image):
        return _Halo.apply(image, reach, periodic)
    for axis, width, wraps in zip(range(-len(reach), 0), reach, periodic, strict=True):
        ends = image.narrow(axis, -width, width), image.narrow(axis, 0, width)
        before, after = ends if wraps else map(torch.zeros_like, ends)
        image = torch.cat([before, image, after], axis)
    return image


def as_image(field: Tensor) -> Tensor:
    """A field as an image or a volume with its channels last in memory."""
    image = field.unsqueeze(2) if field.dim() == 3 else field
    return image.contiguous(memory_format=_CHANNELS_LAST[image.dim()])


def like(image: Tensor, field: Tensor) -> Tensor:
    """The inverse of `as_image`, for what was made from `field`."""
    return image.squeeze(2) if field.dim() == 3 else image


def _per_axis(values: Sequence[int], for_row: int = 1) -> Any:
    return (for_row, *values) if len(values) == 1 else tuple(values)


class LocalConv(nn.Module):
    """A convolution of three points an axis, `dilation` apart. With a stride of 2, n points become ⌈n / 2⌉."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        periodic: tuple[bool, ...],
        stride: int = 1,
        bias: bool = True,
        dilation: int = 1,
    ) -> None:
        super().__init__()
        self.periodic, self.dilation, dims = periodic, dilation, len(periodic)
        kind = nn.Conv3d if dims == 3 else nn.Conv2d
        self.conv = kind(inputs, outputs, _per_axis([3] * dims), _per_axis([stride] * dims), bias=bias)

    def forward(self, field: Tensor) -> Tensor:
        # A step longer than its axis ends where a shorter one does: whole turns earlier, or beyond the wall.
        reach = [
            (self.dilation - 1) % points + 1 if wraps else min(self.dilation, points)
            for points, wraps in zip(field.shape[2:], self.periodic, strict=True)
        ]
        convolve, conv = nn.functional.conv3d if len(reach) == 3 else nn.functional.conv2d, self.conv
        image = padded(as_image(field), reach, self.periodic)
        return like(convolve(image, conv.weight, conv.bias, conv.stride, 0, _per_axis(reach)), field)


class UpConv(nn.Module):
    """A transposed convolution of `points` (3 or 4) an axis, which undoes the grid of a stride of 2."""

    def __init__(
        self, inputs: int, outputs: int, periodic: tuple[bool, ...], points: int = 4, bias: bool = True
    ) -> None:
        super().__init__()
        self.periodic, dims = periodic, len(periodic)
        kind = nn.ConvTranspose3d if dims == 3 else nn.ConvTranspose2d
        size, stride, crop, spare = ([value] * dims for value in (points, 2, 3, 4 - points))
        self.conv = kind(
            inputs, outputs, _per_axis(size), _per_axis(stride), _per_axis(crop, 0), _per_axis(spare, 0), bias=bias
        )

    def forward(self, field: Tensor, grid: Sequence[int] = ()) -> Tensor:
        """Each axis doubles. Where `grid` is odd, the last point is dropped."""
        out = like(self.conv(padded(as_image(field), [1] * len(self.periodic), self.periodic)), field)
        return out[(slice(None), slice(None), *map(slice, grid))]


def projection(inputs: int, outputs: int, dims: int) -> nn.Module:
    """A convolution of one point."""
    return (nn.Conv1d, nn.Conv2d, nn.Conv3d)[dims - 1](inputs, outputs, 1)


class PointConv(Pointwise):
    """A convolution of one point, as a matrix product, which is quicker than `projection`."""

    def forward(self, input: Tensor, onto: Tensor | None = None) -> Tensor:
        return super().forward(input.movedim(1, -1), None if onto is None else onto.movedim(1, -1)).movedim(-1, 1)


class GroupNorm(nn.GroupNorm):
    """torch's, without the change of layout that it would make for a line."""

    def forward(self, input: Tensor) -> Tensor:
        return like(super().forward(as_image(input)), input)


class Residual(nn.Sequential):
    """Its input plus what its layers make of it."""

    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


def joined(*fields: Tensor) -> Tensor:
    """The channels of several fields, one after the other."""
    return like(torch.cat([as_image(field) for field in fields], 1), fields[0])
