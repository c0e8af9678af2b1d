"""Maps that treat every Fourier mode of the grid on its own, and their least-squares fit."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from bench.core.problem import Problem

_UNSEEN = 1e-12  # a variance below this share of the largest is rounding, and says nothing


class Modes(nn.Module):
    """The orthonormal transform between fields (batch, channel, *grid) and spectra (batch, mode, channel).

    An axis that does not wrap is mirrored, so that it does.

    Attributes:
        waves: each mode's number of waves along the box, (axis, mode), without sign.
    """

    waves: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.grid, self.axes = problem.grid, tuple(range(-problem.dims, 0))
        self.walled = [axis for axis, wraps in zip(self.axes, problem.periodic, strict=True) if not wraps]
        self.shape = [self.grid[axis] * (2 if axis in self.walled else 1) for axis in self.axes]
        numbers = [torch.minimum(torch.arange(n), n - torch.arange(n)) for n in self.shape]
        waves = [k / (1 if wraps else 2) for k, wraps in zip(numbers, problem.periodic, strict=True)]
        waves[-1] = waves[-1][: self.shape[-1] // 2 + 1]
        self.register_buffer("waves", torch.stack(torch.meshgrid(waves, indexing="ij")).flatten(1), persistent=False)

    def __len__(self) -> int:
        return self.waves.shape[1]

    def forward(self, field: Tensor) -> Tensor:
        for axis in self.walled:
            field = torch.cat([field, field.flip(axis)], axis)
        field = field.to(torch.promote_types(field.dtype, torch.float32))  # FFTs take no bfloat16
        return torch.fft.rfftn(field, dim=self.axes, norm="ortho").flatten(2).mT

    def inverse(self, spectrum: Tensor) -> Tensor:
        field = torch.fft.irfftn(spectrum.mT.unflatten(2, (*self.shape[:-1], -1)), self.shape, self.axes, "ortho")
        return field[(..., *map(slice, self.grid))]


def fit_steps(pairs: Iterable[tuple[Tensor, Tensor]], offset: Tensor, frames: list[int]) -> tuple[Tensor, Tensor]:
    """For each mode, the W and b for which x W + b is nearest to the change to the next frame.

    A mode that never varies stays as it is, and one that would grow without bound is scaled so that it does not.

    Args:
        pairs: complex x, (batch, mode, input), and change, (batch, mode, channel).
        offset: (mode,), True where b may differ from zero.
        frames: where the channels of each frame start in x, from the newest frame back.

    Returns:
        W, (mode, input, channel), and b, (mode, channel).
    """
    count, sums = 0, [torch.zeros(())] * 4
    for x, y in pairs:
        x, y = (part.to(torch.complex128).transpose(0, 1) for part in (x, y))
        parts = x.sum(1, keepdim=True), y.sum(1, keepdim=True), x.mH @ x, x.mH @ y
        count, sums = count + x.shape[1], [total + part for total, part in zip(sums, parts, strict=True)]
    # Many small decompositions are quickest on the CPU.
    mean_x, mean_y, square, cross = (total.cpu() / count for total in sums)
    mean_x, mean_y = (torch.where(offset.cpu()[:, None, None], mean, 0) for mean in (mean_x, mean_y))
    variance = square - mean_x.mH @ mean_x
    floor = _UNSEEN * float(variance.diagonal(dim1=1, dim2=2).real.max())
    weight = torch.linalg.pinv(variance, atol=floor, rtol=_UNSEEN, hermitian=True) @ (cross - mean_x.mH @ mean_y)
    _stop_growth(weight, frames)
    return weight, (mean_y - mean_x @ weight)[:, 0]


def _stop_growth(weight: Tensor, frames: list[int]) -> None:
    """Divide the roots of each mode's recurrence by the largest, where that lies outside the unit circle."""
    modes, _, channels = weight.shape
    gains, identity = [weight[:, start : start + channels] for start in frames], torch.eye(channels)
    gains[0] += identity
    shift = torch.eye(len(frames) * channels, (len(frames) - 1) * channels).expand(modes, -1, -1)
    companion = torch.cat([torch.cat(gains, 1), shift], 2)
    growth = torch.linalg.eigvals(companion).abs().amax(1).clamp(min=1)[:, None, None]
    for age, gain in enumerate(gains, 1):
        gain /= growth**age
    gains[0] -= identity
