"""The skeleton of an FNO, in any dimension."""

from collections.abc import Callable, Iterable
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import gelu

from bench.accel.autograd import allows_own_kernels
from bench.core.problem import Problem
from bench.layers import fused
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
        activation: Callable[[Tensor], Tensor] = gelu,
        activate_last: bool = False,
        repeats: int = 1,  # of the activation
    ) -> None:
        super().__init__()
        self.lift, self.mixers, self.head = lift, nn.ModuleList(mixers), head
        self.skips = nn.ModuleList(Pointwise(width, width) for _ in self.mixers)
        self.activation = activation
        self.repeats = [repeats if activate_last or mixer is not self.mixers[-1] else 0 for mixer in self.mixers]

    def forward(self, field: Tensor, *context: Any) -> Tensor:
        conv = next(iter(self.mixers), None)
        if isinstance(conv, SpectralConv) and self.activation is gelu and allows_own_kernels(field):
            # The parts are looked at anew on each call, since a user may have replaced or hooked one.
            layers = fused.chain(self.lift, zip(self.mixers, self.skips, self.repeats, strict=True), self.head)
            if layers:
                return batch_first(fused.run(layers, conv, points_first(field)))
        return self.plain(field, *context)

    def plain(self, field: Tensor, *context: Any) -> Tensor:
        hidden = self.lift(points_first(field))
        for mixer, skip, repeats in zip(self.mixers, self.skips, self.repeats, strict=True):
            hidden = skip(hidden, mixer(hidden, *context))
            for _ in range(repeats):
                hidden = self.activation(hidden)
        return batch_first(self.head(hidden))


def spectral_convs(problem: Problem, width: int, modes: int, layers: int) -> list[SpectralConv]:
    return [SpectralConv(width, width, low_modes(modes, problem.grid), problem.periodic) for _ in range(layers)]
