"""SGNO as its authors now release it: a fitted linear map of every mode, corrected by the network of `sgno`."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from bench.core.inputs import Inputs
from bench.core.objectives import Batch
from bench.core.problem import Problem
from bench.layers.modal import Modes, fit_steps

from .sgno import SGNO

CONSERVED = 1e-3  # a channel keeps its mean if that moves by less than this share of what the channel moves


def _mean(field: Tensor, inputs: Inputs) -> Tensor:
    """Over the cells that hold data."""
    axes = tuple(range(2, field.dim()))
    if inputs.mask is None:
        return field.mean(axes, keepdim=True)
    return inputs.masked(field).sum(axes, keepdim=True) / inputs.mask.sum(axes, keepdim=True).clamp(min=1)


class FittedSGNO(SGNO):
    """SGNO's current design: a fitted linear map of every mode, and a learned correction.

    The next spectrum is g û + b + α · filter · network(u), with g = exp(−ρ² + iω), and b on the network's modes.
    """

    name = "sgno-v2"
    label = "SGNO v2"
    version = 1
    rates = {}
    in_default_suites = False

    conserved: Tensor  # 1 for each channel whose mean the training data keeps
    _low: Tensor  # the places of the network's modes
    _high: Tensor  # 1 for the others
    _frequency: Tensor  # squared, in units of the Nyquist mode, (axis, mode)

    def __init__(self, problem: Problem, options: SGNO.Options) -> None:
        super().__init__(problem, options)
        self.transform = Modes(problem)
        waves, channels = self.transform.waves, problem.channels
        low = (waves < options.modes).all(0)
        self.register_buffer("conserved", torch.zeros(channels, *[1] * problem.dims))
        self.register_buffer("_low", low.nonzero()[:, 0], persistent=False)
        self.register_buffer("_high", 1.0 - low[:, None].to(waves), persistent=False)
        self.register_buffer("_frequency", (2 * waves / torch.tensor(problem.grid)[:, None]) ** 2, persistent=False)
        self.damping, self.phase = (nn.Parameter(torch.zeros(len(self.transform), channels)) for _ in range(2))
        self.source = nn.Parameter(torch.zeros(len(self._low), channels, 2))
        self.strength = nn.Parameter(torch.ones(()))
        self.fading, self.smoothing = nn.Parameter(torch.tensor(0.01)), nn.Parameter(torch.full((problem.dims,), 0.1))
        # The model starts as its linear map, and the network's layers with little mixing between channels.
        for name, weight in self.network.named_parameters():
            if name.startswith("head.2."):
                nn.init.zeros_(weight)
            elif name.endswith("mixing.original"):
                nn.init.uniform_(weight, 0, options.width**-2)

    @torch.no_grad()
    def fit(self, pairs: Iterator[Batch]) -> None:
        moves = torch.zeros(2, self.problem.channels, dtype=torch.float64, device=self.conserved.device)

        def spectra(pair: Batch) -> tuple[Tensor, Tensor]:
            """Each channel is fitted alone, so the channels count as further modes."""
            before, after = pair.frames.double().unbind(1)
            change = after - before
            for total, part in zip(moves, (_mean(change, pair.inputs), change), strict=True):
                total += part.square().flatten(2).mean(2).sum(0)
            return self.transform(before).flatten(1)[..., None], self.transform(change).flatten(1)[..., None]

        low = (self._high == 0).expand_as(self.phase).flatten()
        change, source = (part.reshape(self.phase.shape) for part in fit_steps(map(spectra, pairs), low, [0]))
        self.damping.copy_((1 + change).abs().clamp(1e-12, 1).log().abs().sqrt())
        self.phase.copy_((1 + change).angle())
        self.source.copy_(torch.view_as_real(source[self._low.cpu()]))
        self.conserved.copy_((moves[0] <= CONSERVED**2 * moves[1]).view_as(self.conserved))

    def correction(self, field: Tensor, params: Tensor) -> Tensor:
        """The network's spectrum, filtered, and without the fine detail that it makes from the coordinates alone."""
        features = self.features(field, params)
        spectrum = self.transform(self.scaling.increment * self.network(features))
        if self.problem.needs_position:
            position, first = self.scaling.position, self.problem.channels
            empty = torch.zeros_like(features[:1])
            empty[0, first : first + len(position)] = position
            spectrum = spectrum - self._high * self.transform(self.scaling.increment * self.network(empty))
        damping = self.fading.square() + (self.smoothing.square()[:, None] * self._frequency).sum(0)
        return spectrum * (self.strength * damping.neg().exp())[:, None]

    def step(self, state: Tensor, inputs: Inputs) -> Tensor:
        gain = torch.complex(-self.damping.square(), self.phase).exp()
        source = self.source.new_zeros(*gain.shape, 2).index_copy(0, self._low, self.source)
        spectrum = (gain - 1) * self.transform(state) + torch.view_as_complex(source)
        change = self.transform.inverse(spectrum + self.correction(state, inputs.params))
        return state + change - self.conserved * _mean(change, inputs)
