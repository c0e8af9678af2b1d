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


class ResidualMLP(nn.Module):
    """A layer to `width`, then `depth` times h ← h + GELU(W h), then a linear layer to `outputs`."""

    def __init__(self, inputs: int, width: int, outputs: int, depth: int) -> None:
        super().__init__()
        self.first, self.last = Pointwise(inputs, width), Pointwise(width, outputs)
        self.hidden = nn.ModuleList(Pointwise(width, width) for _ in range(depth))

    def forward(self, points: Tensor) -> Tensor:
        points = nn.functional.gelu(self.first(points))
        for layer in self.hidden:
            points = points + nn.functional.gelu(layer(points))
        return self.last(points)
