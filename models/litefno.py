"""LiteFNO: an FNO with CP-factorised weights, then made spatio-temporal. Rebuilt from descriptions."""

from functools import partial, reduce
from typing import Any

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn, view_as_complex

from bench.core.inputs import Inputs
from bench.core.model import Model
from bench.core.objectives import Batch, pushforward
from bench.core.problem import Problem
from bench.layers.basis import Numbers, low_modes
from bench.layers.spectral import SpectralLayer, complex_parameter, to_complex, to_pairs

from .fno import FNOOptions, fourier_network


class FactorisedConv(SpectralLayer):
    """W[k, ω, i, o] = Σ_r A[i, r] U[k, r] T[ω, r] B[r, o], where U is a product of one factor an axis."""

    def __init__(self, width: int, rank: int, frames: int, numbers: Numbers, periodic: tuple[bool, ...]) -> None:
        super().__init__(numbers, periodic)
        # The product starts with the variance of a dense layer's weights.
        self.into = complex_parameter(width, rank, spread=width**-0.5)
        self.out = complex_parameter(rank, width, spread=rank**-0.5)
        self.axes = nn.ParameterList(complex_parameter(len(kept), rank, spread=1) for kept in numbers)
        self.temporal = nn.Parameter(torch.stack([torch.ones(frames, rank), torch.zeros(frames, rank)], -1))

    def spatial(self) -> Tensor:
        """U, as (mode, rank)."""
        return reduce(lambda first, other: (first[:, None] * other).flatten(0, 1), map(view_as_complex, self.axes))

    def mix(self, coefficients: Tensor, *context: Any) -> Tensor:
        """The context is the number of frames that each sample has in the batch."""
        (frames,) = context
        ranks = (to_complex(coefficients) @ view_as_complex(self.into)) * self.spatial()[:, None]
        if frames > 1:
            waves = torch.fft.fft(ranks.unflatten(1, (-1, frames)), dim=2)
            ranks = torch.fft.ifft(waves * view_as_complex(self.temporal), dim=2).flatten(1, 2)
        return to_pairs(ranks @ view_as_complex(self.out))


class LiteFNOOptions(FNOOptions):
    first_fields = "rank frames spatial_share"

    layers: PositiveInt = 8
    rank: PositiveInt = 32
    frames: int = Field(3, ge=2)  # that the second stage sees at once
    spatial_share: float = Field(5 / 6, gt=0, lt=1)  # of the steps, for the first stage


def _masked(frames: Tensor, inputs: Inputs) -> Tensor:
    """A rollout cannot mask a state of several frames, and what is predicted for empty cells must not feed back."""
    return frames if inputs.mask is None else torch.where(inputs.mask[:, None], frames, 0)


class LiteFNO(Model):
    """An FNO with factorised weights, made spatio-temporal in a second stage.

    The state is the latest frames, (batch, time, channel, *grid). The spatial model makes the first few.
    """

    name = "litefno"
    label = "LiteFNO"
    version = 1
    rates = {"quick-1d": 3e-3, "quick-2d": 3e-3, "quick-3d": 3e-3}
    predicts = "state"
    role = "paper"
    presets = {
        "2d": {"modes": 12},
        "3d": {"width": 32, "modes": 8},
        "smoke": {"width": 8, "modes": 4, "layers": 2, "rank": 4, "spatial_share": 0.5},
        "quick": {"width": 32, "layers": 4},
        "quick-2d": {"width": 16},
        "quick-3d": {"width": 12, "modes": 6},
    }
    Options = LiteFNOOptions

    def __init__(self, problem: Problem, options: LiteFNOOptions) -> None:
        super().__init__(problem, options)
        self.stages = (options.spatial_share, 1.0)
        numbers = low_modes(options.modes, problem.grid)
        mixer = partial(FactorisedConv, options.width, options.rank, options.frames, numbers, problem.periodic)
        self.network = fourier_network(problem, self.inputs, options, mixer)

    def spatial(self, field: Tensor, params: Tensor) -> Tensor:
        """The next frame by the spatial model alone, as (batch, 1, channel, *grid)."""
        return self.next_frame(field, self.network(self.features(field, params), 1))[:, None]

    def encode(self, field: Tensor, params: Tensor) -> Tensor:
        return field[:, None]

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        frames = self.options.frames
        if state.shape[1] < frames:
            return torch.cat([state, self.spatial(state[:, -1], params)], 1)
        inputs = torch.stack([self.features(frame, params) for frame in state.unbind(1)], 1).flatten(0, 1)
        # Only the last slot is a prediction: the others can see the frames that follow them.
        following = self.network(inputs, frames).unflatten(0, (-1, frames))[:, -1]
        return torch.cat([state[:, 1:], self.next_frame(state[:, -1], following)[:, None]], 1)

    def step(self, state: Tensor, inputs: Inputs) -> Tensor:
        return _masked(self.advance(state, inputs.params), inputs)

    def decode(self, state: Tensor) -> Tensor:
        return state[:, -1]

    def loss(self, batch: Batch) -> Tensor:
        if batch.stage == 0:
            return pushforward(self, batch, lambda state, now: _masked(self.spatial(state[:, -1], now.params), now))
        return super().loss(batch)
