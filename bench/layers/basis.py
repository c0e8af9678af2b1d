"""The truncated Fourier transform, as one small real matrix an axis.

With few modes kept this beats an FFT, needs no complex type, and is right on odd grids. It takes fields
(*grid, batch, channel) to coefficients (mode, 2, batch, channel), where 2 is real and imaginary. Modes run
over every combination of the axes' mode numbers; the first axis holds the non-negative half of the spectrum.
"""

import itertools
import math
from collections.abc import Sequence
from functools import cached_property, lru_cache

import torch
from torch import Tensor

from bench.layers.product import along, product

Numbers = tuple[Sequence[int], ...]

# An axis that does not wrap is transformed as if followed by this share of zeros, which keeps its ends apart.
PADDING = 1 / 8


def low_modes(modes: int, grid: Sequence[int]) -> Numbers:
    """The mode numbers of magnitude below `modes`, or below the Nyquist mode where that is lower."""
    half, *whole = (min(modes, (points + 1) // 2) for points in grid)
    return range(half), *(range(1 - m, m) for m in whole)


def count(numbers: Numbers) -> int:
    return math.prod(map(len, numbers))


class Basis:
    """The transform and its inverse on one grid. `basis` makes it."""

    def __init__(self, analysis: list[Tensor], synthesis: list[Tensor], mean: int) -> None:
        self._analysis, self._synthesis = analysis, synthesis
        self.mean = mean  # the place of mode zero

    @cached_property
    @torch.inference_mode(False)
    def adjoint(self) -> "Basis":
        """Its `analyse` is the gradient of `synthesise`, and the other way round."""
        analysis, synthesis = ([matrix.T.contiguous() for matrix in side] for side in (self._synthesis, self._analysis))
        return Basis(analysis, synthesis, self.mean)

    def analyse(self, field: Tensor) -> Tensor:
        """The coefficients of a field."""
        (first, *others), (points, *_, batch, channels) = self._analysis, field.shape
        lines, modes = product(first, field.reshape(points, -1).T), len(first) // 2
        for matrix in others:  # each takes the real and imaginary lines of one axis to pairs for each of its modes
            lines = along(matrix, lines.view(modes, matrix.shape[1], -1), 1)
            modes *= len(matrix) // 2
        return lines.view(-1, 2, batch, channels)

    def synthesise(self, coefficients: Tensor, onto: Tensor | None = None) -> Tensor:
        """The field, added to `onto` if that is given."""
        (first, *others), (modes, _, batch, channels) = self._synthesis, coefficients.shape
        for matrix in reversed(others):
            modes //= matrix.shape[1] // 2
            coefficients = along(matrix, coefficients.reshape(modes, matrix.shape[1], -1), 1)
        onto = None if onto is None else onto.view(len(first), -1)
        field = product(first, coefficients.reshape(2 * modes, -1).T, None, onto)
        return field.view(len(first), *(len(matrix) // 2 for matrix in others), batch, channels)


@lru_cache(maxsize=256)
@torch.inference_mode(False)  # the matrices are shared with training
def basis(
    grid: tuple[int, ...], numbers: Numbers, periodic: tuple[bool, ...], dtype: torch.dtype, device: torch.device
) -> Basis:
    """Coefficients are amplitudes, so the same function has the same ones on every grid."""
    analysis, synthesis = [], []
    for axis, (points, kept, wraps) in enumerate(zip(grid, numbers, periodic, strict=True)):
        period = points if wraps else points * (1 + PADDING)
        k = torch.tensor(list(kept), dtype=torch.float64, device="cpu")[:, None]
        angle = 2 * math.pi / period * k * torch.arange(points, device="cpu")
        cos, sin = angle.cos(), angle.sin()
        if axis == 0:  # real to complex; on the way back, each mode but the mean also stands for its mirror
            waves = torch.stack([cos, -sin], 1)
            back = waves * torch.where(k == 0, 1, 2)[..., None]
        else:
            back = waves = torch.stack([torch.cat([cos, sin], 1), torch.cat([-sin, cos], 1)], 1)
        analysis.append((waves.flatten(0, 1) / period).to(device, dtype))
        synthesis.append(back.flatten(0, 1).T.contiguous().to(device, dtype))
    return Basis(analysis, synthesis, list(itertools.product(*numbers)).index((0,) * len(grid)))
