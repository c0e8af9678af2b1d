"""FreqMoE: an FNO on the lowest modes, then gated low-rank experts for the higher bands."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn, view_as_complex

from bench.core.errors import NotApplicable
from bench.core.model import Model
from bench.core.objectives import Batch, pushforward
from bench.core.problem import Problem
from bench.layers.basis import Numbers
from bench.layers.spectral import SpectralLayer, complex_parameter, to_complex, to_pairs

from .fno import FNOOptions, fourier_network


class FreqMoEOptions(FNOOptions):
    first_fields = "band rank active sparsity dense_share"

    modes: PositiveInt = 32  # with the experts
    band: PositiveInt = 4  # modes an axis of the first stage's FNO, and of each expert's tile
    rank: PositiveInt = 4
    active: float = Field(1.0, gt=0, le=1)  # share of the experts that a prediction uses
    sparsity: NonNegativeFloat = 0.01
    dense_share: float = Field(0.5, gt=0, lt=1)  # of the steps, for the first stage


@dataclass
class Routing:
    """Passed to the layers to bring the experts in; they leave their gates in it."""

    gates: list[Tensor] = field(default_factory=list)


def _tiled_modes(tiles: list[int], band: int) -> Numbers:
    """Mode numbers tile by tile. Later axes have a positive and a negative corner, each from its lowest tile."""
    positive = [tuple(range(count * band)) for count in tiles]
    return positive[0], *((*axis, *(k % band - (k // band + 1) * band for k in axis)) for axis in positive[1:])


class Experts(SpectralLayer):
    """The lowest tile has the dense weights W. Each other has sigmoid(gate) · (W + 0.1 A B), gated by its own modes."""

    def __init__(self, problem: Problem, options: FreqMoEOptions) -> None:
        band = min(options.band, min(problem.grid) // 4)
        self.tiles = [min(options.modes, points // 2) // max(band, 1) for points in problem.grid]
        if band < 1 or max(self.tiles) < 2:
            raise NotApplicable("it needs a grid and `modes` that hold at least two bands")
        super().__init__(_tiled_modes(self.tiles, band), problem.periodic)
        self.lowest = _tiled_modes([1] * problem.dims, band)
        self.band, corners, width, rank = band, 2 ** (problem.dims - 1), options.width, options.rank
        places, experts = band**problem.dims, math.prod(self.tiles) - 1
        self.active = max(1, round(options.active * experts))
        self.dense = complex_parameter(corners, places, width, width, spread=width**-0.5)
        self.down = complex_parameter(corners, experts, width, rank, spread=0.02)
        self.up = complex_parameter(corners, experts, places, rank, width, spread=0.02)
        self.gate = nn.Parameter(torch.zeros(corners, experts, places, width, 2))
        self.gate_bias = nn.Parameter(torch.zeros(corners, experts, 1))

    def kept(self, *context: Any) -> Numbers:
        return self.numbers if context else self.lowest

    def mix(self, coefficients: Tensor, *context: Any) -> Tensor:
        tiles = self.tiles if context else [1] * len(self.tiles)
        # The modes of each axis run over its corners, their tiles, and the places in a tile.
        shape = [size for axis, count in enumerate(tiles) for size in (2 if axis else 1, count, self.band)]
        order = tuple(index for kind in range(3) for index in range(kind, len(shape), 3))
        split = to_complex(coefficients).unflatten(0, shape).movedim(order, tuple(range(len(shape))))
        # x is (corner, tile, place, batch, channel).
        x = split.reshape(len(self.dense), math.prod(tiles), -1, *split.shape[-2:])
        y = torch.einsum("ctpbi,cpio->ctpbo", x, view_as_complex(self.dense))
        if context:
            higher = x[:, 1:]
            low_rank = torch.einsum("ctpbi,ctir->ctpbr", higher, view_as_complex(self.down)) @ view_as_complex(self.up)
            gates = self._gates(higher)
            context[0].gates.append(gates)
            y = torch.cat([y[:, :1], gates[:, :, None, :, None] * (y[:, 1:] + 0.1 * low_rank)], 1)
        return to_pairs(y.reshape(split.shape).movedim(tuple(range(len(shape))), order).flatten(0, -3))

    def _gates(self, tiles: Tensor) -> Tensor:
        """(corner, expert, batch). Training uses every expert; a prediction uses each sample's highest."""
        scores = (torch.view_as_real(tiles) * self.gate[:, :, :, None]).sum((2, 4, 5))
        gates = torch.sigmoid(scores + self.gate_bias)
        if self.training or self.active == gates.shape[1]:
            return gates
        best = gates.topk(self.active, dim=1)
        return torch.zeros_like(gates).scatter(1, best.indices, best.values)


class FreqMoE(Model):
    name = "freqmoe"
    label = "FreqMoE"
    version = 1
    rates = {"quick-1d": 1e-2, "quick-2d": 1e-2, "quick-3d": 1e-2}
    predicts = "state"
    role = "paper"
    presets = {
        "3d": {"width": 20, "modes": 8, "band": 2},
        "smoke": {"width": 8, "layers": 2, "modes": 4, "band": 2},
        "quick": {"width": 32},
        "quick-2d": {"width": 16, "modes": 12},
        "quick-3d": {"width": 12, "modes": 6},
    }
    Options = FreqMoEOptions

    def __init__(self, problem: Problem, options: FreqMoEOptions) -> None:
        super().__init__(problem, options)
        self.stages = (options.dense_share, 1.0)
        self.network = fourier_network(problem, self.inputs, options, partial(Experts, problem, options))

    def dense(self, state: Tensor, params: Tensor) -> Tensor:
        return self.network(self.features(state, params))

    def advance(self, state: Tensor, params: Tensor, routing: Routing | None = None) -> Tensor:
        return self.network(self.features(state, params), routing or Routing())

    def loss(self, batch: Batch) -> Tensor:
        routing = Routing()
        advance = partial(self.advance, routing=routing) if batch.stage else self.dense
        error = pushforward(self, batch, lambda state, inputs: advance(state, inputs.params))
        openness = sum(gates.mean((1, 2)).sum() for gates in routing.gates[-self.options.layers :])
        # In units of persistence's error: at its printed weight alone, the penalty swamps the small error of one frame.
        return error + self.options.sparsity * self.problem.increment_rms**2 * openness
