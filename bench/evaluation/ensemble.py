"""How well the spread of an ensemble matches its error."""

import math

import torch
from torch import Tensor

from bench.evaluation.cells import Cells
from bench.evaluation.metrics import ratio, worst_if_nan

INTERVAL = 0.9  # the central share of an ensemble whose coverage is scored


def terms(members: Tensor, truth: Tensor, cells: Cells) -> Tensor:
    """What is averaged over trajectories, as (batch, time, term): CRPS, variance, and the share inside the interval.

    Args:
        members: (batch, member, time, channel, *grid), at least two.
        truth: (batch, time, channel, *grid).
    """
    count = members.shape[1]
    errors = (members - truth[:, None]).movedim(1, -1).sort(-1).values
    # Of sorted values, the sum of |x_m − x_n| over all pairs is a weighted sum.
    weights = torch.arange(1 - count, count, 2).to(errors) / (count * (count - 1))
    crps = errors.abs().mean(-1) - errors @ weights
    # A further draw falls under the i-th of M members with probability i / (M + 1).
    rank = max(0.0, (1 - INTERVAL) / 2 * (count + 1) - 1)
    outer, part = math.floor(rank), rank % 1
    low = torch.lerp(errors[..., outer], errors[..., outer + 1], part)
    high = torch.lerp(errors[..., -1 - outer], errors[..., -2 - outer], part)
    by_cell = crps, errors.var(-1) * (count + 1) / count, ((low <= 0) & (high >= 0)).double()
    return torch.stack([cells.mean(cells.filled(values)).mean(2) for values in by_cell], -1)


def metrics(means: Tensor, mse: Tensor) -> dict[str, Tensor]:
    """The metrics by step, from the means over trajectories of `terms` and of the ensemble mean's squared error."""
    crps, variance, covered = means.unbind(-1)
    return {"crps": worst_if_nan(crps), "spread_skill": worst_if_nan(ratio(variance, mse).sqrt()), "coverage": covered}
