"""N(z), the rest of the vector field: sources and fluxes made of products of views of the field."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from bench.core.problem import Problem
from bench.layers.basis import basis, count, low_modes
from bench.layers.pointwise import batch_first

from .coefficients import PowerLaw, Weights
from .spectrum import Spectrum

Term = Callable[[Tensor], Tensor]  # on complex spectra, shaped (batch, channel, time, *mode)
_CUBIC = 0.3  # slows the third factor, so that what a quadratic term can explain is left to it
_RIDGE = 0.01  # views that repeat others are magnified tenfold at most


class NonlinearPart(nn.Module):
    """Inputs are ordered (places, view × channel) with the gradients last; outputs (channel × source or flux).

    N is of first order, since a term with two derivatives is stiff at modes that smooth data cannot constrain.
    So half the products may hold one gradient and feed no flux, and the others hold none.
    """

    spread: Tensor  # the RMS of each input
    whitening: Tensor  # lower triangular, so that it mixes no gradient into another input
    _places: Tensor
    _sees: Tensor
    _feeds: Tensor
    _couples: Tensor

    def __init__(self, problem: Problem, spectrum: Spectrum, conditions: int, width: int, modes: int) -> None:
        super().__init__()
        self.problem = problem
        places, channels, dims = _places(problem), problem.channels, problem.dims
        largest = spectrum.views.abs().flatten(1).amax(1).clamp(min=1).repeat_interleave(channels)
        self.register_buffer("spread", pad(largest, (len(places), 0), value=1))
        inputs, outputs = len(self.spread), channels * (1 + dims)
        self.register_buffer("whitening", torch.eye(inputs))
        sees, feeds = torch.ones(3, width, inputs), torch.ones(channels, 1 + dims, width)
        sees[..., -channels * dims :] = 0
        sees[1, : width // 2], feeds[:, 1:, : width // 2] = 1, 0
        couples = pad(_couplings(channels, dims), (len(places), 0), value=1)
        for name, values in {
            "_places": places,
            "_sees": sees,
            "_feeds": feeds.flatten(0, 1),
            "_couples": couples,
        }.items():
            self.register_buffer(name, values, persistent=False)

        starts = torch.tensor([0.5, 0.5, 0.05])[:, None, None] / inputs**0.5
        self.factors, self.gates = Weights(starts * torch.randn(3, width, inputs)), Weights(torch.ones(width, 1))
        self.products, self.products_law = Weights(0.01 * torch.randn(outputs, width)), PowerLaw((1, width), conditions)
        self.couplings, self.couplings_law = (
            Weights(torch.zeros(outputs, inputs)),
            PowerLaw((outputs, inputs), conditions),
        )
        # Where the problem is the same everywhere, the source is a constant; normalising a field brings one in.
        self._numbers = low_modes(modes if problem.needs_position else 1, problem.grid)
        self.source = Weights(1e-3 * torch.randn(count(self._numbers), 2, channels), sparse=True)
        self.source_law = PowerLaw((1, 1, channels), conditions)

    def _inputs(self, spectrum: Spectrum, states: Tensor) -> Tensor:
        """(batch, input, time × point)."""
        views = spectrum.inverse(states[:, None] * spectrum.views[:, None, None]).flatten(1, 2).flatten(2)
        if not spectrum.open:
            return views
        return torch.cat([self._places.repeat(1, states.shape[2]).expand(len(states), -1, -1), views], 1)

    def measure(self, spectrum: Spectrum, states: Tensor, whiten: bool) -> None:
        """Bring the inputs to order one, and with `whiten` make them uncorrelated for the products.

        A large flow's advection is a small difference of large products, which correlated inputs hide.
        """
        samples = (self._inputs(spectrum, state)[0] for state in states.split(1))
        moments = torch.stack([x @ x.T / x.shape[1] for x in samples]).mean(0)
        spread = moments.diagonal().sqrt()
        self.spread.copy_(spread.where(spread > 1e-4 * spread.max(), 1))  # a constant channel has only rounding
        if whiten:
            ridge = _RIDGE * torch.eye(len(spread), device=spread.device)
            correlation = moments / self.spread.outer(self.spread)
            self.whitening.copy_(torch.linalg.cholesky(correlation + ridge).inverse().tril())

    def _factors(self) -> Tensor:
        return (self._sees * self.factors()) @ self.whitening

    def forward(self, spectrum: Spectrum, conditions: Tensor, increment: Tensor) -> Term:
        """N at these conditions, before its high modes are dropped. `increment` is each channel's usual change."""
        problem, gates, outlets = self.problem, self.gates(), spectrum.outlets[:, None]
        unit = (increment.view(-1, 1) * pad(1 / spectrum.typical.expand(problem.dims), (1, 0), value=1)).view(-1, 1)
        products = self.products_law(unit * self._feeds * self.products(), conditions)
        couplings = self.couplings_law(unit * self._couples * self.couplings(), conditions)
        weights = torch.cat([self._factors().flatten(0, 1).expand(len(couplings), -1, -1), couplings], 1) / self.spread
        waves = basis(problem.grid, self._numbers, problem.periodic, increment.dtype, increment.device)
        source = batch_first(waves.synthesise(self.source_law(self.source(), conditions).movedim(0, 2) / 2))
        source, sizes = spectrum((increment * source)[:, :, None]), [len(gates)] * 3 + [len(unit)]

        def term(states: Tensor) -> Tensor:
            batch, channels, times = states.shape[:3]
            p, q, r, coupled = torch.bmm(weights.expand(batch, -1, -1), self._inputs(spectrum, states)).split(sizes, 1)
            out = torch.baddbmm(coupled, products.expand(batch, -1, -1), p * q * torch.add(gates, r, alpha=_CUBIC))
            out = spectrum(out.view(batch, channels, -1, times, *problem.grid), fluxes_at=2)
            return (out * outlets).sum(2) + source

        return term

    def size(self) -> Tensor:
        """The sum of the weights' magnitudes."""
        weights = self._factors(), self.gates(), self.products(), self.couplings(), self.source()
        return torch.cat([part.flatten() for part in weights]).abs().sum()


def _couplings(channels: int, dims: int) -> Tensor:
    """Which views may feed which outputs directly: reaction, transport, and diffusion between channels.

    No term can be reached in two ways, or the two could grow large and cancel. A channel's own diffusion is Λ's.
    """
    allowed = torch.zeros(channels, 1 + dims, 1 + 2 * dims, channels)
    allowed[:, :, 0] = 1
    for axis in range(1, 1 + dims):
        allowed[:, axis, dims + axis] = 1 - torch.eye(channels)
    return allowed.flatten(2).flatten(0, 1)


def _places(problem: Problem) -> Tensor:
    """For each open axis, the position and a mark on either end, as (input, point)."""
    indices = torch.meshgrid([torch.arange(points) for points in problem.grid], indexing="ij")
    places = [torch.empty(0, math.prod(problem.grid))]
    for index, points, wraps in zip(indices, problem.grid, problem.periodic, strict=True):
        if not wraps:
            places.append(torch.stack([2 * index / points - 1, index == 0, index == points - 1]).flatten(1))
    return torch.cat(places)
