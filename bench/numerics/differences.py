"""Finite differences, for the H1 norm in metrics and losses."""

from collections.abc import Sequence

import torch
from torch import Tensor


def gradient(field: Tensor, spacing: Sequence[float], periodic: Sequence[bool]) -> list[Tensor]:
    """Central differences along each trailing axis; one-sided at the ends of an axis that does not wrap."""
    return [
        field.roll(-1, axis).sub_(field.roll(1, axis)).div_(2 * dx)
        if wraps
        else torch.gradient(field, spacing=dx, dim=axis)[0]
        for axis, dx, wraps in zip(range(-len(spacing), 0), spacing, periodic, strict=True)
    ]
