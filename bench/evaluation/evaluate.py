"""The one evaluator: one-step errors, rollouts, spectra and a sample to look at."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from bench.core.inputs import Inputs
from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.registry import pde_of
from bench.core.rollout import fields_per_pass, stream
from bench.core.trajectories import Array, Trajectories
from bench.evaluation import samples
from bench.evaluation.metrics import Geometry
from bench.evaluation.scorer import Scorer, typical_size

VERSION = 1  # raise it when the same predictions get other scores

# Blocks of a rollout of some trajectories: (trajectories, their first frames, frames a block) -> blocks.
Rollouts = Callable[[range, Tensor, int], Iterator[Tensor]]


@dataclass
class Evaluation:
    one_step: dict[str, float] = field(default_factory=dict)
    summary: dict[str, float] = field(default_factory=dict)
    curves: dict[str, Array] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)


def read(data: Trajectories, rows: range, start: int, end: int, device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack([data.read(row, start, end) for row in rows])).to(device)


def _scorer(problem: Problem, steps: int, device: torch.device) -> Scorer:
    conserved = pde_of(problem.equation).conserved if problem.equation else ()
    size = typical_size(problem.statistics.mean, problem.statistics.std) if problem.statistics else 0
    return Scorer(problem.grid, Geometry(problem.spacing, problem.periodic, conserved), steps, device, size)


def evaluate(model: Model, problem: Problem, data: Trajectories, window: int) -> Evaluation:
    """Score a model on all of `data`; `window` is the number of steps that it was trained on."""
    like = model.scaling.increment
    params = torch.as_tensor(data.params).to(like)

    def rollouts(rows: range, start: Tensor, block: int) -> Iterator[Tensor]:
        return stream(model, start, Inputs(params[rows.start : rows.stop]), range(1, data.frames), block)

    evaluation = score_rollouts(rollouts, problem, data, window, like.device)
    scorer, group = _scorer(problem, 1, like.device), fields_per_pass(problem.grid, like.device)
    for row in range(data.count):
        for first in range(0, window, group):
            frames = read(data, range(row, row + 1), first, min(first + group, window) + 1, like.device)[0]
            following = stream(model, frames[:-1], Inputs(params[row].expand(len(frames) - 1, -1)), [1], 1)
            scorer.add(zip(following, [frames[1:, None]], strict=True))
    evaluation.one_step = {key: float(values[0]) for key, values in scorer.curves().items()}
    return evaluation


def score_rollouts(
    rollouts: Rollouts, problem: Problem, data: Trajectories, window: int, device: torch.device
) -> Evaluation:
    steps, group = data.frames - 1, fields_per_pass(problem.grid, device)
    scorer = _scorer(problem, steps, device)
    shown = samples.shown_steps(steps, problem.dims)
    sample: list[Tensor] = []
    energy: list[Tensor] = []

    def blocks(rows: range) -> Iterator[tuple[Tensor, Tensor]]:
        start, step = read(data, rows, 0, 1, device), 1
        if rows.start == 0:
            sample.append(torch.stack([start[0, 0, 0]] * 2))
        for prediction in rollouts(rows, start[:, 0], scorer.frames_per_block(len(rows))):
            end = step + prediction.shape[1]
            truth = read(data, rows, step, end, device)
            if rows.start == 0:
                for at in shown[(step <= shown) & (shown < end)] - step:
                    sample.append(torch.stack([prediction[0, at, 0], truth[0, at, 0]]))
            if step <= window < end:
                both = torch.stack([prediction[:, window - step], truth[:, window - step]]).double()
                energy[:] = [sum(energy, scorer.spectra.by_shell(scorer.spectra.power(both)).sum((1, 2)))]
            yield prediction, truth
            step = end

    for first in range(0, data.count, group):
        scorer.add(blocks(range(first, min(first + group, data.count))))
    curves = scorer.curves()
    summary = {
        "frmse": float(curves["rmse"][window - 1]),
        "crmse": float(curves["rmse"][:window].sum()),
        "valid_steps": scorer.valid_steps,
        "diverged": float(curves["diverged"][-1]),
    }
    predicted, true = torch.stack(sample, 1).cpu().numpy()
    spectra = (energy[0] / data.count).cpu().numpy()
    arrays = {
        "spectrum_prediction": spectra[0],
        "spectrum_truth": spectra[1],
        samples.STEPS: shown,
        samples.TRUTH: samples.coarse(true),
        samples.ERROR: samples.coarse(predicted - true),
    }
    return Evaluation(summary=summary, curves=curves, arrays=arrays)
