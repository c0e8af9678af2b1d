"""The one evaluator: one-step errors, rollouts, spectra and a sample to look at."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from bench.core.ensemble import stream_members
from bench.core.metric import Metric
from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.registry import pde_of
from bench.core.rollout import fields_per_pass
from bench.core.trajectories import Array, Trajectories
from bench.evaluation import samples
from bench.evaluation.batches import check_start, groups, read, read_mask, rollout_start, single_steps
from bench.evaluation.cells import Cells
from bench.evaluation.metrics import Geometry
from bench.evaluation.names import round_steps
from bench.evaluation.own_metrics import own_metrics
from bench.evaluation.scorer import Scorer, typical_size

VERSION = 1  # raise it when the same predictions get other scores
GMEAN_STEPS = 100

# (trajectories, frames a block) -> their rollout as (batch, member, time, channel, *grid) blocks
Rollouts = Callable[[range, int], Iterator[Tensor]]


@dataclass
class Evaluation:
    """The scores of one model on one test set.

    Attributes:
        one_step: each metric for a single step from a true frame, averaged over the training window.
        summary: the metrics of a whole rollout.
        curves: each metric by step, averaged over trajectories.
        arrays: spectra, a sample to look at, and each trajectory's own error at a few steps.
        higher_is_better: the names of those of the user's metrics that are scores, not errors.
        metric_failures: the cause, by name, for each of the user's metrics that failed. Its values are NaN.
    """

    one_step: dict[str, float] = field(default_factory=dict)
    summary: dict[str, float] = field(default_factory=dict)
    curves: dict[str, Array] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    higher_is_better: tuple[str, ...] = ()
    metric_failures: dict[str, str] = field(default_factory=dict)


def scorer_for(
    problem: Problem, steps: int, device: torch.device, metrics: Sequence[Metric] = (), marks: Sequence[int] = ()
) -> Scorer:
    conserved = pde_of(problem.equation).conserved if problem.equation else ()
    size = typical_size(problem.statistics.mean, problem.statistics.std) if problem.statistics else 0
    geometry = Geometry(problem.spacing, problem.periodic, conserved)
    return Scorer(problem.grid, geometry, steps, device, size, metrics, marks)


def evaluate(
    model: Model,
    problem: Problem,
    data: Trajectories,
    window: int,
    *,
    start: int = 0,
    members: int = 1,
    metrics: Sequence[str | Metric] = (),
    marks: Sequence[int] = (),
) -> Evaluation:
    """Score a model on all of `data`.

    Args:
        problem: that of the test data, with the statistics of the training data.
        window: the steps that the model was trained on, counted from `start`.
        start: the frame that rollouts start from. The model's history ends there, so models with different
            histories are scored on the same frames.
        members: the size of the ensemble.
        metrics: users' metrics, or references to them such as "my.py:name".
        marks: further steps at which each trajectory's own error is kept.
    """
    check_start(model, data, start)
    device, steps, own = model.scaling.increment.device, data.frames - 1 - start, own_metrics(metrics)

    def rollouts(rows: range, block: int) -> Iterator[Tensor]:
        frame, inputs = rollout_start(model, data, rows, start, steps)
        return stream_members(model, frame, inputs, range(1, steps + 1), block, members)

    evaluation = score_rollouts(
        rollouts, problem, data, window, device, start=start, members=members, metrics=own, marks=marks
    )
    scorer, group = scorer_for(problem, 1, device, own), max(1, fields_per_pass(problem.grid, device) // members)
    end = start + min(window, steps)
    for row in range(data.count):
        for first in range(start, end, group):
            frames, inputs, following = single_steps(model, data, row, first, min(first + group, end))
            predicted = stream_members(model, frames, inputs, [1], 1, members)
            scorer.add(zip(predicted, [following[:, None]], strict=True), read_mask(data, range(row, row + 1), device))
    evaluation.one_step = {key: float(values[0]) for key, values in scorer.curves().items()}
    evaluation.metric_failures |= scorer.failures
    return evaluation


def score_rollouts(
    rollouts: Rollouts,
    problem: Problem,
    data: Trajectories,
    window: int,
    device: torch.device,
    *,
    start: int = 0,
    members: int = 1,
    metrics: Sequence[Metric] = (),
    marks: Sequence[int] = (),
) -> Evaluation:
    """All of `evaluate` but the one-step errors, for rollouts that come from anywhere."""
    steps, group = data.frames - 1 - start, max(1, fields_per_pass(problem.grid, device) // members)
    window = min(window, steps)
    kept = sorted({*round_steps(steps), window, *(mark for mark in marks if 0 < mark <= steps)})
    scorer = scorer_for(problem, steps, device, metrics, kept)
    shown = samples.shown_steps(steps, problem.dims)
    sample: list[Tensor] = []
    energy: list[Tensor] = []

    def keep(prediction: Tensor, truth: Tensor, mask: Tensor | None) -> None:
        """Add a frame to the sample, from the first channel of the first trajectory."""
        both = torch.stack([prediction[0, :, 0].mean(0), truth[0, 0]])
        both = both if mask is None else torch.where(mask[0], both, math.nan)
        sample.append(samples.middle_slice(both, problem.dims).clone())

    def blocks(rows: range, mask: Tensor | None) -> Iterator[tuple[Tensor, Tensor]]:
        step = 1
        if rows.start == 0:
            first = read(data, range(1), start, start + 1, device)
            keep(first, first[:, 0], mask)
        for prediction in rollouts(rows, scorer.frames_per_block(len(rows) * members)):
            end = step + prediction.shape[2]
            truth = read(data, rows, start + step, start + end, device)
            if rows.start == 0:
                for at in shown[(step <= shown) & (shown < end)] - step:
                    keep(prediction[:, :, at], truth[:, at], mask)
            if step <= window < end:
                # The members' own spectra are averaged, since their mean field is smoother than any of them.
                fields = prediction[:, :, window - step], truth[:, None, window - step]
                both = [scorer.spectra.of(frames, Cells(mask)).mean(1).sum((0, 1)) for frames in fields]
                energy[:] = [sum(energy, torch.stack(both))]
            yield prediction, truth
            step = end

    for rows in groups(data.count, group):
        mask = read_mask(data, rows, device)
        scorer.add(blocks(rows, mask), mask)
    curves = scorer.curves()
    summary = {
        "frmse": float(curves["rmse"][window - 1]),
        "crmse": float(curves["rmse"][:window].sum()),
        "valid_steps": scorer.valid_steps,
        "diverged": float(curves["diverged"][-1]),
    }
    if steps >= GMEAN_STEPS:
        summary["gmean100"] = float(torch.from_numpy(curves["rel_l2"][:GMEAN_STEPS]).double().log().mean().exp())
    predicted, true = torch.stack(sample, 1).cpu().numpy()
    spectra = (energy[0] / data.count).cpu().numpy()
    arrays = {
        "spectrum_prediction": spectra[0],
        "spectrum_truth": spectra[1],
        "trajectory_rel_l2": scorer.by_trajectory(),
        "trajectory_steps": np.array(kept),
        samples.STEPS: shown,
        samples.TRUTH: samples.coarse(true),
        samples.ERROR: samples.coarse(predicted - true),
    }
    scores = tuple(metric.name for metric in metrics if metric.higher_is_better)
    return Evaluation({}, summary, curves, arrays, scores, scorer.failures)
