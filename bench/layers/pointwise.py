"""The points-first layout, and layers that act on each point alone.

With the grid first and the channel last, a transform along the grid, a product per mode and a pointwise
layer are each one matrix product on contiguous memory, and nothing is transposed between them.
"""

from collections.abc import Callable
from itertools import pairwise

from torch import Tensor, nn

from bench.layers.product import product


def points_first(field: Tensor) -> Tensor:
    """(batch, channel, *grid) to (*grid, batch, channel)."""
    return field.movedim((0, 1), (-2, -1)).contiguous()


def batch_first(field: Tensor) -> Tensor:
    """(*grid, batch, channel) to (batch, channel, *grid), as a view."""
    return field.movedim((-2, -1), (0, 1))


class Pointwise(nn.Linear):
    """A linear layer on the last axis, added to `onto` if that is given."""

    def forward(self, input: Tensor, onto: Tensor | None = None) -> Tensor:
        onto = None if onto is None else onto.reshape(-1, self.out_features)
        rows = product(input.reshape(-1, self.in_features), self.weight, self.bias, onto)
        return rows.view(*input.shape[:-1], self.out_features)


def mlp(*widths: int, activation: Callable[[], nn.Module] = nn.GELU) -> nn.Sequential:
    """Pointwise layers through the given widths, with an activation between them."""
    layers = [layer for pair in pairwise(widths) for layer in (Pointwise(*pair), activation())]
    return nn.Sequential(*layers[:-1])
