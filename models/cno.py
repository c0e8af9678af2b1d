"""The convolutional neural operator (arXiv 2302.01178): a U-Net whose activations act on a grid twice as fine."""

import math

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.settings import Settings
from bench.layers.convolution import LocalConv, Residual, as_image, joined, like
from bench.layers.product import along, product
from bench.numerics.resample import interpolate

Grid = tuple[int, ...]
LONGEST_BY_MATRIX = 512  # up to so many points, resizing an axis is quickest as one matrix product


def _resized(lines: Tensor, points: int, wraps: bool) -> Tensor:
    """Along the last axis, without the waves that the new grid cannot hold: exactly, or by antialiased cubics."""
    lines = lines.to(torch.promote_types(lines.dtype, torch.float32))
    if wraps:
        return interpolate(lines, points, True)
    rows = lines.reshape(1, -1, 1, lines.shape[-1])
    return nn.functional.interpolate(rows, (1, points), mode="bicubic", antialias=True).view(*lines.shape[:-1], -1)


class Resize(nn.Module):
    """One axis of a field (batch, channel, *grid)."""

    matrix: Tensor | None

    def __init__(self, axis: int, old: int, new: int, wraps: bool) -> None:
        super().__init__()
        self.axis, self.new, self.wraps = 2 + axis, new, wraps
        matrix = _resized(torch.eye(old), new, wraps).T.contiguous() if max(old, new) <= LONGEST_BY_MATRIX else None
        self.register_buffer("matrix", matrix, persistent=False)

    def forward(self, field: Tensor) -> Tensor:
        if self.matrix is None:
            return _resized(field.movedim(self.axis, -1), self.new, self.wraps).movedim(-1, self.axis)
        if self.axis == field.dim() - 1:
            return product(field.reshape(-1, field.shape[-1]), self.matrix).view(*field.shape[:-1], self.new)
        return along(self.matrix, field, self.axis)


class Activation(nn.Sequential):
    """σ: up to twice the grid, LeakyReLU, and down to the new grid. The higher waves that it makes do not alias."""

    def __init__(self, old: Grid, new: Grid, periodic: tuple[bool, ...]) -> None:
        up = [Resize(axis, old[axis], 2 * old[axis], wraps) for axis, wraps in enumerate(periodic)]
        down = [Resize(axis, 2 * old[axis], new[axis], wraps) for axis, wraps in enumerate(periodic)]
        super().__init__(*reversed(up), nn.LeakyReLU(), *down)


class NormedConv(nn.Module):
    """A convolution and a batch norm, which makes the convolution's bias idle."""

    def __init__(self, inputs: int, outputs: int, periodic: tuple[bool, ...]) -> None:
        super().__init__()
        self.conv = LocalConv(inputs, outputs, periodic, bias=False)
        self.norm = nn.BatchNorm3d(outputs) if len(periodic) == 3 else nn.BatchNorm2d(outputs)

    def forward(self, field: Tensor) -> Tensor:
        return like(self.norm(as_image(self.conv(field))), field)


class CNO(Model):
    name = "cno"
    label = "CNO"
    version = 1
    predicts = "state"
    in_default_suites = False
    presets = {
        "3d": {"lift": 16, "width": 8},
        "smoke": {"width": 4, "lift": 4, "levels": 1, "blocks": 1, "neck": 1},
        "quick": {"width": 8, "lift": 8, "levels": 2, "blocks": 0, "neck": 1},
        "quick-2d": {"width": 4},
        "quick-3d": {"width": 4, "lift": 4},
    }

    class Options(Settings):
        width: PositiveInt = 16  # on the finest grid; it doubles at each level
        lift: PositiveInt = 64  # the hidden width of the lift and the projection
        levels: PositiveInt = 3  # coarser grids
        blocks: NonNegativeInt = 4  # residual ones, along each skip
        neck: NonNegativeInt = 6  # residual blocks on the coarsest grid

    def __init__(self, problem: Problem, options: Options) -> None:
        super().__init__(problem, options)
        periodic, last = problem.periodic, options.levels
        grids = [tuple(max(2, math.ceil(points / 2**level)) for points in problem.grid) for level in range(last + 1)]
        widths = [options.width * 2**level for level in range(last + 1)]

        def block(inputs: int, old: int, new: int) -> nn.Module:
            return nn.Sequential(
                NormedConv(inputs, widths[new], periodic), Activation(grids[old], grids[new], periodic)
            )

        def across(level: int) -> nn.Module:
            width, count = widths[level], options.neck if level == last else options.blocks
            residual = (Residual(block(width, level, level), NormedConv(width, width, periodic)) for _ in range(count))
            return nn.Sequential(*residual, block(width, level, level))

        def end(inputs: int, outputs: int) -> nn.Module:
            first, second = LocalConv(inputs, options.lift, periodic), LocalConv(options.lift, outputs, periodic)
            return nn.Sequential(first, Activation(problem.grid, problem.grid, periodic), second)

        self.lift, self.head = end(self.inputs, widths[0]), end(2 * widths[0], problem.channels)
        self.across = nn.ModuleList(map(across, range(last + 1)))
        self.down = nn.ModuleList(block(widths[level], level, level + 1) for level in range(last))
        # All but the coarsest level hand up two fields: their skip, and what came from below.
        handed = [2 * width for width in widths[:-1]] + widths[-1:]
        self.up = nn.ModuleList(block(handed[level + 1], level + 1, level) for level in range(last))

    def _from_level(self, field: Tensor, level: int) -> Tensor:
        skip = self.across[level](field)
        if level == self.options.levels:
            return skip
        return joined(self.up[level](self._from_level(self.down[level](field), level + 1)), skip)

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return self.head(self._from_level(self.lift(self.features(state, params)), 0))
