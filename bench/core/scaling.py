"""Between physical units and what networks see."""

import math

import torch
from torch import Tensor, nn

from bench.core.problem import Problem, Statistics


class Scaling(nn.Module):
    """The problem's statistics and coordinates as tensors that follow a model to its device."""

    mean: Tensor
    std: Tensor
    increment: Tensor
    position: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.params = problem.params
        ones = (1.0,) * problem.channels
        statistics = problem.statistics or Statistics(mean=(0.0,) * problem.channels, std=ones, increment=ones)
        # Saved with the weights, so that those refuse to load into a model that lacks their normalisation.
        fitted = problem.statistics is not None
        for name, values in statistics:
            # float32 could not tell a mean of 1e6 from the data around it
            dtype = torch.get_default_dtype() if name == "increment" else torch.float64
            self.register_buffer(name, torch.tensor(values, dtype=dtype).view(-1, *[1] * problem.dims), fitted)
        axes = [torch.arange(points) / points for points in problem.grid]
        self.register_buffer("position", coordinates(torch.meshgrid(axes, indexing="ij"), problem.periodic), False)

    def normalise(self, field: Tensor) -> Tensor:
        dtype = torch.promote_types(field.dtype, self.increment.dtype)
        return ((field - self.mean.to(dtype)) / self.std.to(dtype)).to(self.increment.dtype)

    def restore(self, field: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        dtype = dtype or field.dtype
        return torch.addcmul(self.mean.to(dtype), field.to(dtype), self.std.to(dtype))

    def conditions(self, params: Tensor, varying_only: bool = False) -> list[Tensor]:
        """Each parameter as networks see it, shaped (batch,)."""
        return [
            ((values.log() if parameter.log else values) - parameter.shift) / parameter.scale
            for parameter, values in zip(self.params, params.unbind(1), strict=True)
            if parameter.varies or not varying_only
        ]


def coordinates(axes: tuple[Tensor, ...], periodic: tuple[bool, ...], harmonics: int = 1) -> Tensor:
    """Features of positions in [0, 1): sines and cosines on periodic axes, the position itself on others."""
    features = []
    for x, wraps in zip(axes, periodic, strict=True):
        waves = [wave(2 * math.pi * (n + 1) * x) for n in range(harmonics) for wave in (torch.sin, torch.cos)]
        features += waves if wraps else [2 * x - 1]
    return torch.stack(features)
