"""Several rollouts of a stochastic model from one start."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from bench.core.inputs import Inputs
from bench.core.rollout import stream

if TYPE_CHECKING:
    from bench.core.model import Model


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
