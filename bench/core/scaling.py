"""Between physical units and what networks see."""

import math

import torch
from torch import Tensor, nn

from bench.core.inputs import Inputs
from bench.core.problem import Problem


class Scaling(nn.Module):
    """The problem's statistics and coordinates as tensors that follow a model to its device."""

    mean: Tensor
    std: Tensor
    increment: Tensor
    position: Tensor
    input_mean: Tensor
    input_std: Tensor

    def __init__(self, problem: Problem, keep_precision: bool = False) -> None:
        super().__init__()
        self.problem, self.keep_precision = problem, keep_precision
        ones, fields = (1.0,) * problem.channels, len(problem.static) + len(problem.forcing)
        neutral = {"mean": (0.0,) * problem.channels, "std": ones, "increment": ones}
        neutral |= {"input_mean": (0.0,) * fields, "input_std": (1.0,) * fields}
        for name, values in neutral.items():
            measured = getattr(problem.statistics, name, ())
            # float32 could not tell a mean of 1e6 from the data around it
            dtype = torch.get_default_dtype() if name == "increment" else torch.float64
            column = torch.tensor(measured or values, dtype=dtype).view(len(values), *[1] * problem.dims)
            # Saved with the weights, so that those refuse to load into a model that lacks their normalisation.
            self.register_buffer(name, column, persistent=bool(measured))
        self.register_buffer("position", self._coordinates(problem.grid), persistent=False)

    def _coordinates(self, grid: tuple[int, ...]) -> Tensor:
        axes = [torch.arange(points) / points for points in grid]
        return coordinates(torch.meshgrid(axes, indexing="ij"), self.problem.periodic)

    def position_on(self, field: Tensor) -> Tensor:
        """The coordinates on the grid of a field (batch, channel, *grid), which may be finer than the problem's."""
        grid = tuple(field.shape[2:])
        return self.position if grid == self.problem.grid else self._coordinates(grid).to(self.position)

    def _standardise(self, field: Tensor, mean: Tensor, std: Tensor) -> Tensor:
        dtype = torch.promote_types(field.dtype, self.increment.dtype)
        standard = (field - mean.to(dtype)) / std.to(dtype)
        return standard if self.keep_precision else standard.to(self.increment.dtype)

    def normalise(self, field: Tensor) -> Tensor:
        return self._standardise(field, self.mean, self.std)

    def inputs(
        self,
        params: Tensor,
        static: Tensor | None = None,
        forcing: Tensor | None = None,
        mask: Tensor | None = None,
        past: Tensor | None = None,
    ) -> Inputs:
        """Inputs as models see them, from physical ones of the same shapes. Only the mask is (batch, *grid)."""
        fixed, cells = len(self.problem.static), None if mask is None else mask[:, None]

        def seen(field: Tensor | None, mean: Tensor, std: Tensor) -> Tensor | None:
            if field is None:
                return None
            field = self._standardise(field, mean, std)
            if cells is None:
                return field
            return torch.where(cells if field.dim() == cells.dim() else cells[:, None], field, 0)

        return Inputs(
            params.to(self.increment),
            seen(static, self.input_mean[:fixed], self.input_std[:fixed]),
            seen(forcing, self.input_mean[fixed:], self.input_std[fixed:]),
            cells,
            seen(past, self.mean, self.std),
        )

    def restore(self, field: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        dtype = dtype or field.dtype
        return torch.addcmul(self.mean.to(dtype), field.to(dtype), self.std.to(dtype))

    def conditions(self, params: Tensor, varying_only: bool = False) -> list[Tensor]:
        """Each parameter as networks see it, shaped (batch,)."""
        return [
            ((values.log() if parameter.log else values) - parameter.shift) / parameter.scale
            for parameter, values in zip(self.problem.params, params.unbind(1), strict=True)
            if parameter.varies or not varying_only
        ]


def coordinates(axes: tuple[Tensor, ...], periodic: tuple[bool, ...], harmonics: int = 1) -> Tensor:
    """Features of positions in [0, 1): sines and cosines on periodic axes, the position itself on others."""
    features = []
    for x, wraps in zip(axes, periodic, strict=True):
        waves = [wave(2 * math.pi * (n + 1) * x) for n in range(harmonics) for wave in (torch.sin, torch.cos)]
        features += waves if wraps else [2 * x - 1]
    return torch.stack(features)
