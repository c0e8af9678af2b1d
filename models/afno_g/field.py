"""The vector field dz/dt = Λ z + K z + S + B F[g(F⁻¹[A z], x)], with time in frames."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from bench.core.problem import Problem
from bench.layers.pointwise import Pointwise

from .box import Box
from .symbols import Symbols

BOUND = 8.0  # of a product of features. Far from the data, the field then grows no faster than its state
SOURCE_MODES = 4  # waves along an axis

Term = Callable[[Tensor], Tensor]


def _mixed(multipliers: tuple[Tensor, ...], spectrum: Tensor, total: Tensor | None = None) -> Tensor:
    """The sum over channels of each one's multipliers (output, mode) times its spectrum, added to `total`."""
    for matrix, channel in zip(multipliers, spectrum.split(1, 1), strict=True):
        total = channel * matrix if total is None else torch.addcmul(total, channel, matrix)
    assert total is not None
    return total


class Products(nn.Module):
    """g: products of two linear maps of the features at a point, then gated layers."""

    def __init__(self, features: int, width: int, outputs: int, gates: int, given: int) -> None:
        super().__init__()
        self.factors = nn.ModuleList(Pointwise(features, width) for _ in range(2))
        self.values, self.gates = (nn.ModuleList(Pointwise(width, width) for _ in range(gates)) for _ in range(2))
        self.last = Pointwise(width, outputs)
        # Position and parameters count for nothing until training finds a use for them.
        self.offsets = nn.Parameter(torch.zeros(2, given, width)) if given else None

    def forward(self, features: Tensor, offsets: tuple[Tensor, ...]) -> Tensor:
        left, right = (factor(features, *offsets[side : side + 1]) for side, factor in enumerate(self.factors))
        hidden = nn.functional.hardtanh(left * right, -BOUND, BOUND)
        for value, gate in zip(self.values, self.gates, strict=True):
            hidden = torch.addcmul(hidden, value(hidden), gate(hidden).tanh())
        return self.last(hidden)


class Field(nn.Module):
    """Λ, K, A and B are Fourier multipliers, and g acts on each point alone.

    Λ keeps the channels apart and may be stiff, since the integrator takes it exactly. K couples the channels.
    S is a steady source on the longest waves, for a problem that is not the same everywhere.
    """

    _sourced: Tensor

    def __init__(self, problem: Problem, box: Box, context: int, features: int, width: int, outputs: int, gates: int):
        super().__init__()
        self.channels, inputs = problem.channels, problem.channels + context
        self.symbols = symbols = Symbols(problem, box, inputs)
        conditions = sum(parameter.varies for parameter in problem.params)
        self.rate = nn.Parameter(torch.zeros(1 + conditions, problem.channels, symbols.all))
        self.views = nn.Parameter(torch.randn(features, inputs, symbols.gentle) / math.sqrt(inputs * symbols.gentle))
        self.outlets = nn.Parameter(torch.zeros(problem.channels, outputs, symbols.gentle))
        self.coupling = nn.Parameter(torch.zeros(problem.channels, inputs, symbols.gentle)) if inputs > 1 else None
        longest = (box.angles.abs() * torch.tensor(box.shape)[:, None] < 2 * math.pi * (SOURCE_MODES + 0.5)).all(0)
        self.register_buffer("_sourced", longest.nonzero()[:, 0], persistent=False)
        self.source = (
            nn.Parameter(torch.zeros(self.channels, len(self._sourced), 2)) if problem.needs_position else None
        )
        self.products = Products(features, width, outputs, gates, box.position.shape[1] + conditions)

    def linear(self, conditions: Tensor, increment: Tensor) -> Tensor:
        """Λ, which never lets a mode grow faster than the data changes."""
        weights = self.rate[0]
        if len(self.rate) > 1:
            weights = weights + (conditions[:, :, None, None] * self.rate[1:]).sum(1)
        size, seen = increment[:, None], self.symbols.seen
        rate = self.symbols(weights, self.symbols.scales[: self.channels])
        growth = torch.where(rate.real > 0, rate.real.tanh(), rate.real)
        return torch.complex(size * growth * seen - (1 - seen), size * rate.imag)

    def nonlinear(self, box: Box, conditions: Tensor, increment: Tensor) -> Callable[[Tensor | None], Term]:
        """Takes the spectrum of a step's other inputs to the rest of the field, as a function of z."""
        symbols, channels, size = self.symbols, self.channels, increment[:, None, None]
        scales = symbols.scales
        views = symbols(self.views, scales).unbind(1)
        outlets = symbols(self.outlets * size, scales[:channels].pow(-2).mean(0).rsqrt())
        coupling = () if self.coupling is None else symbols(self.coupling * size, scales).unbind(1)
        source = None
        if self.source is not None:
            empty = self.source.new_zeros(channels, len(symbols.seen), 2)
            source = torch.view_as_complex(empty.index_copy(1, self._sourced, self.source * size))
        offsets: tuple[Tensor, ...] = ()
        if self.products.offsets is not None:
            batch, points = conditions.shape[0], len(box.position)
            given = torch.cat([box.position.expand(batch, -1, -1), conditions[:, None].expand(-1, points, -1)], 2)
            offsets = tuple(given @ weight for weight in self.products.offsets)

        def during(context: Tensor | None) -> Term:
            viewed, driven = None, source
            if context is not None:
                viewed, driven = _mixed(views[channels:], context), _mixed(coupling[channels:], context, source)

            def term(z: Tensor) -> Tensor:
                features = box.inverse(_mixed(views[:channels], z, viewed)).flatten(2).mT.contiguous()
                outputs = box(self.products(features, offsets).mT.unflatten(2, box.shape))
                change = (outputs[:, None] * outlets).sum(2)
                change = change if driven is None else change + driven
                return _mixed(coupling[:channels], z, change) if coupling else change

            return term

        return during
