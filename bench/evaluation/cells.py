"""Means, extremes and slopes over the cells that hold data."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from bench.numerics.differences import gradient


class Cells:
    """The cells of a batch that are scored. Fields are (batch, time, channel, *grid).

    Args:
        mask: True where a cell holds data, (batch, *grid); None if all do.
    """

    def __init__(self, mask: Tensor | None = None) -> None:
        self.valid = None if mask is None else mask[:, None, None]
        self.share = None if self.valid is None else self.valid.double().flatten(3).mean(3)  # (batch, 1, 1)

    def filled(self, field: Tensor, value: float = 0) -> Tensor:
        """The field with `value` in the masked cells."""
        return field if self.valid is None else torch.where(self.valid, field, value)

    def mean(self, field: Tensor) -> Tensor:
        """The mean over the grid, as (batch, time, channel), of a field that is zero in the masked cells."""
        mean = field.flatten(3).mean(3)
        return mean if self.share is None else mean / self.share

    def centred(self, field: Tensor) -> Tensor:
        """The field less its mean. It is zero in the masked cells, before and after."""
        return self.filled(field - self.mean(field)[(..., *[None] * (field.dim() - 3))])

    def extremes(self, field: Tensor) -> tuple[Tensor, Tensor]:
        """The lowest and the highest value, each (batch, time, channel)."""
        return self.filled(field, math.inf).flatten(3).amin(3), self.filled(field, -math.inf).flatten(3).amax(3)

    def gradient(self, field: Tensor, spacing: Sequence[float], periodic: Sequence[bool]) -> list[Tensor]:
        """Central differences. Beside a masked cell they are one-sided, as at a wall, and between two they are zero."""
        if self.valid is None:
            return gradient(field, spacing, periodic)
        slopes = []
        for axis, dx, wraps in zip(range(-len(spacing), 0), spacing, periodic, strict=True):
            linked = self.valid & self.valid.roll(-1, axis)  # whether a cell and the next both hold data
            if not wraps:
                linked.select(axis, -1).fill_(False)
            forward = torch.where(linked, field.roll(-1, axis) - field, 0) / dx
            sides = linked.double() + linked.roll(1, axis)
            slopes.append((forward + forward.roll(1, axis)) / sides.clamp(min=1))
        return slopes
