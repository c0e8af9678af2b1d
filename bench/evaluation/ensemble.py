"""Ensembles: several rollouts of a stochastic model from one start, and how well their spread matches their error."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from bench.core.inputs import Inputs
from bench.core.model import Model
from bench.core.rollout import stream
from bench.evaluation.cells import Cells
from bench.evaluation.metrics import ratio, worst_if_nan

INTERVAL = 0.9  # the central share of an ensemble whose coverage is scored


def stream_members(
    model: Model, start: Tensor, inputs: Inputs, positions: Sequence[float], block: int, members: int
) -> Iterator[Tensor]:
    """`rollout.stream` for so many members, as (batch, member, time, channel, *grid) blocks."""
    if members > 1 and _shares_noise(model, start, inputs):
        streams = [stream(model, start, inputs, positions, block) for _ in range(members)]
        return (torch.stack(blocks, 1) for blocks in zip(*streams, strict=True))
    if members > 1:
        rows = torch.arange(len(start), device=start.device).repeat_interleave(members)
        start, inputs = start[rows], inputs.rows(rows)
    return (fields.unflatten(0, (-1, members)) for fields in stream(model, start, inputs, positions, block))


def _shares_noise(model: Model, start: Tensor, inputs: Inputs) -> bool:
    """Whether the model draws once for a whole batch. Members in one batch would then all be the same."""
    twins = torch.zeros(2, dtype=torch.long, device=start.device)
    first, again = (next(stream(model, start[twins], inputs.rows(twins), [1], 1)) for _ in range(2))
    # Two rows of a batch can differ by rounding, so they are compared with the difference between two calls.
    return bool((first[0] - first[1]).abs().max() < 1e-3 * (first[0] - again[0]).abs().max())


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
