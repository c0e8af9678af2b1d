"""The skeleton of an FNO, in any dimension."""

from collections.abc import Callable, Iterable
from typing import Any

from torch import Tensor, nn

from bench.core.problem import Problem
from bench.layers.basis import low_modes
from bench.layers.pointwise import Pointwise, batch_first, points_first
from bench.layers.spectral import SpectralConv


class FourierStack(nn.Module):
    """`lift`, then h ← activation(mixer(h) + P h) for each mixer, then `head`.

    It takes and returns (batch, channel, *grid). Further arguments go to the mixers.
    """

    def __init__(
        self,
        lift: nn.Module,
        mixers: Iterable[nn.Module],
        head: nn.Module,
        width: int,
        activation: Callable[[Tensor], Tensor] = nn.functional.gelu,
        activate_last: bool = False,
    ) -> None:
        super().__init__()
        self.lift, self.mixers, self.head = lift, nn.ModuleList(mixers), head
        self.skips = nn.ModuleList(Pointwise(width, width) for _ in self.mixers)
        self.activation = activation
        self.activated = len(self.mixers) - (not activate_last)

    def forward(self, field: Tensor, *context: Any) -> Tensor:
        hidden = self.lift(points_first(field))
        for depth, (mixer, skip) in enumerate(zip(self.mixers, self.skips, strict=True)):
            hidden = skip(hidden, mixer(hidden, *context))
            if depth < self.activated:
                hidden = self.activation(hidden)
        return batch_first(self.head(hidden))


def spectral_convs(problem: Problem, width: int, modes: int, layers: int) -> list[SpectralConv]:
    return [SpectralConv(width, width, low_modes(modes, problem.grid), problem.periodic) for _ in range(layers)]
