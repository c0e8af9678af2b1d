"""Scoring predictions that are already made, from tensors or from files."""

from collections.abc import Callable, Iterator

import pandas as pd
import torch
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.problem import Problem
from bench.evaluation.metrics import Geometry
from bench.evaluation.scorer import Scorer

Reader = Callable[[range, int, int], tuple[Tensor, Tensor]]  # (trajectories, first step, end) -> prediction, truth
_BLOCKS_A_READ = 8


def errors_by_step(
    read: Reader, problem: Problem, count: int, steps: int, device: torch.device, name: str = "the truth"
) -> pd.DataFrame:
    """A row a step and a column a metric. `frmse` and `crmse` are those of the rollout up to that step."""
    scorer = Scorer(problem.grid, Geometry(problem.spacing, problem.periodic), steps, device)

    def blocks(rows: range) -> Iterator[tuple[Tensor, Tensor]]:
        block = scorer.frames_per_block(len(rows))
        for start in range(0, steps, _BLOCKS_A_READ * block):
            prediction, truth = read(rows, start, min(start + _BLOCKS_A_READ * block, steps))
            if not truth.isfinite().all():
                raise UsageError(f"{name} holds NaN or infinite values")
            yield from zip(prediction[:, None].split(block, 2), truth.split(block, 1), strict=True)

    group = scorer.frames_per_block(steps)
    for first in range(0, count, group):
        scorer.add(blocks(range(first, min(first + group, count))))
    errors = pd.DataFrame(scorer.curves(), index=pd.RangeIndex(1, steps + 1, name="step"))
    return errors.assign(frmse=errors["rmse"], crmse=errors["rmse"].cumsum())
