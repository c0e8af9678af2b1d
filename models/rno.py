"""The recurrent neural operator (arXiv 2505.20721): u ← u + Δt G(u), trained through its own rollout.

It is rebuilt from descriptions. G is MgNO, or an FNO.
"""

from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from bench.core.model import Model
from bench.core.objectives import Batch, unrolled
from bench.core.problem import Problem
from bench.layers.convolution import LocalConv, UpConv, projection

from .fno import FNOOptions, fourier_network


class Level(nn.Module):
    """A multigrid V-cycle from this grid down: smooth u += S(f − A u), correct from the coarser grid, normalise."""

    def __init__(self, inputs: int, width: int, periodic: tuple[bool, ...], sweeps: list[int]) -> None:
        super().__init__()

        def conv(first: int, last: int, stride: int = 1) -> LocalConv:
            return LocalConv(first, last, periodic, stride, bias=False)

        self.operators = nn.ModuleList(conv(width, inputs) for _ in range(sweeps[0]))
        self.smoothers = nn.ModuleList(conv(inputs, width) for _ in range(sweeps[0]))
        self.coarser = Level(inputs, width, periodic, sweeps[1:]) if sweeps[1:] else None
        if self.coarser:
            self.restrict_u, self.restrict_f = conv(width, width, 2), conv(inputs, inputs, 2)
            self.prolong, self.norm = UpConv(width, width, periodic, bias=False), nn.GroupNorm(1, width)

    def forward(self, u: Tensor, f: Tensor) -> Tensor:
        for operator, smoother in zip(self.operators, self.smoothers, strict=True):
            u = u + smoother(f - operator(u))
        if not self.coarser:
            return u
        correction = self.coarser(self.restrict_u(u), self.restrict_f(f))
        return self.norm(u + self.prolong(correction, u.shape[2:]))


class MultigridLayer(nn.Module):
    def __init__(self, inputs: int, width: int, periodic: tuple[bool, ...], levels: int) -> None:
        super().__init__()
        self.start = LocalConv(inputs, width, periodic, bias=False)  # the first sweep, from u = 0
        self.cycle = Level(inputs, width, periodic, [0, 1, 1, *[2] * levels][:levels])

    def forward(self, f: Tensor) -> Tensor:
        return nn.functional.gelu(self.cycle(self.start(f), f))


class RNOOptions(FNOOptions):
    first_fields = "backbone levels"

    backbone: Literal["mgno", "fno"] = "mgno"
    width: PositiveInt = 32
    layers: PositiveInt = 5
    levels: PositiveInt = 5  # of MgNO's cycle


class RNO(Model):
    name = "rno"
    label = "RNO"
    version = 1
    rates = {"quick-1d": 3e-3, "quick-2d": 1e-2, "quick-3d": 1e-2}
    predicts = "increment"
    role = "paper"
    presets = {
        "smoke": {"width": 4, "layers": 1, "levels": 2, "modes": 4},
        "quick": {"width": 16, "layers": 2, "levels": 3},
        "quick-2d": {"width": 8, "levels": 4},
        "quick-3d": {"width": 6, "levels": 3},
    }
    Options = RNOOptions

    def __init__(self, problem: Problem, options: RNOOptions) -> None:
        super().__init__(problem, options)
        self.rate: nn.Module
        if options.backbone == "fno":
            self.rate = fourier_network(problem, self.inputs, options)
        else:
            inputs = [self.inputs] + [options.width] * (options.layers - 1)
            layers = [MultigridLayer(size, options.width, problem.periodic, options.levels) for size in inputs]
            self.rate = nn.Sequential(*layers, projection(options.width, problem.channels, problem.dims))

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        # G counts in units of the data's typical rate, so Δt · G is of the increments' size at any Δt.
        return torch.addcmul(state, self.scaling.increment, self.rate(self.features(state, params)))

    def loss(self, batch: Batch) -> Tensor:
        return unrolled(self, batch)
