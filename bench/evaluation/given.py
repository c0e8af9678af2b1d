"""Scoring predictions that are already made, from tensors or from files."""

import functools
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.metric import Metric
from bench.core.problem import Problem
from bench.core.trajectories import Array
from bench.evaluation.batches import groups
from bench.evaluation.cells import Cells
from bench.evaluation.evaluate import scorer_for

# (trajectories, first step, end) -> prediction (batch, member, time, channel, *grid), truth without the member axis
Reader = Callable[[range, int, int], tuple[Tensor, Tensor]]
Masks = Callable[[range], Tensor | None]  # trajectories -> True where a cell holds data, (batch, *grid)
_BLOCKS_A_READ = 8


def score_given(
    read: Reader,
    masks: Masks,
    problem: Problem,
    shape: tuple[int, int, int],
    device: torch.device,
    metrics: Sequence[Metric] = (),
    name: str = "the truth",
) -> tuple[dict[str, Array], dict[str, str]]:
    """Each metric by step, and the cause for each of the user's metrics that failed.

    Args:
        shape: the trajectories, members and steps of the prediction.
        name: what errors call the truth.
    """
    count, members, steps = shape
    scorer = scorer_for(problem, steps, device, metrics)

    def blocks(rows: range, cells: Cells) -> Iterator[tuple[Tensor, Tensor]]:
        block = scorer.frames_per_block(len(rows) * members)
        for start in range(0, steps, _BLOCKS_A_READ * block):
            prediction, truth = read(rows, start, min(start + _BLOCKS_A_READ * block, steps))
            if not cells.filled(truth).isfinite().all():
                raise UsageError(f"{name} holds NaN or infinite values, other than in cells that are masked throughout")
            yield from zip(prediction.split(block, 2), truth.split(block, 1), strict=True)

    for rows in groups(count, scorer.frames_per_block(steps * members)):
        mask = masks(rows)
        if mask is not None and not mask.flatten(1).any(1).all():
            raise UsageError(f"{name} has a trajectory in which every cell is NaN or masked")
        scorer.add(blocks(rows, Cells(mask)), mask)
    return scorer.curves(), scorer.failures


def by_step(curves: dict[str, Array]) -> pd.DataFrame:
    """A row a step and a column a metric. `frmse` and `crmse` are those of the rollout up to that step."""
    errors = pd.DataFrame(curves, index=pd.RangeIndex(1, len(curves["rmse"]) + 1, name="step"))
    return errors.assign(frmse=errors["rmse"], crmse=errors["rmse"].cumsum())


def as_field(values: Any) -> Tensor:
    """A real tensor, with NaN in the cells that a NumPy masked array hides."""
    field = torch.as_tensor(values).detach()
    if field.is_complex():
        raise UsageError("give a complex field as two channels, real and imaginary")
    return field.masked_fill(torch.as_tensor(values.mask), math.nan) if np.ma.is_masked(values) else field


def score_tensors(
    members: Tensor, truth: Tensor, mask: Tensor | None, problem: Problem, metrics: Sequence[Metric]
) -> pd.DataFrame:
    """`bench.score`, for a prediction with a member axis."""
    valid = ~truth[:, 0].isnan().any(1)
    if not valid.all():  # a NaN that goes away again is a fault in the data, which `score_given` refuses
        valid = ~functools.reduce(torch.logical_and, (frame.isnan().any(1) for frame in truth.unbind(1)))
    if mask is not None:
        if (mask := torch.as_tensor(mask)).shape not in (problem.grid, (1, *problem.grid), valid.shape):
            raise UsageError(f"mask must be shaped {problem.grid} or {tuple(valid.shape)}, not {tuple(mask.shape)}")
        valid &= mask.to(valid)

    def read(rows: range, start: int, end: int) -> tuple[Tensor, Tensor]:
        return members[rows.start : rows.stop, :, start:end], truth[rows.start : rows.stop, start:end]

    def masks(rows: range) -> Tensor | None:
        return None if (part := valid[rows.start : rows.stop]).all() else part

    shape = len(truth), members.shape[1], truth.shape[1]
    curves, failures = score_given(read, masks, problem, shape, members.device, metrics)
    for name, cause in failures.items():
        warnings.warn(f"the metric {name} failed: {cause}", stacklevel=3)
    return by_step(curves)
