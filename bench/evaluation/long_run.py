"""Runs far past the time at which pointwise errors say anything, judged by their statistics."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.utils import parametrize

from bench.core.model import Model
from bench.core.problem import Problem, Statistics
from bench.core.rollout import Rollout, fields_per_pass, prepared_step
from bench.core.trajectories import Trajectories
from bench.evaluation.batches import groups, rollout_start
from bench.evaluation.isolation import on_a_copy
from bench.evaluation.scorer import DIVERGENCE
from bench.evaluation.time_averages import Averager, Averages
from bench.system.randomness import keeping_random_state

VERSION = 1  # raise it when the same runs get other statistics
SPIN_UP = 6  # the first sixth of a run is left out, so that it forgets its start and its twin finds its direction
BLOCK = 16  # frames that are averaged at a time
LEAST_GROWTH = 1e-3  # in a step. Past this, the two runs differ by rounding alone, or not at all


class Runs(Protocol):
    """A batch of runs on their way, of a model or of the true solver."""

    def advance(self) -> Tensor:
        """Go one frame on, and return the field in physical units, (batch, channel, *grid)."""

    @property
    def state(self) -> list[Tensor]:
        """All that the next step depends on, each tensor with the batch first."""

    @state.setter
    def state(self, tensors: list[Tensor]) -> None: ...


@dataclass(frozen=True)
class LongRun:
    averages: Averages | None  # None if a run diverged
    lyapunov: float  # the leading exponent, per unit of time; NaN if it could not be measured
    time_to_divergence: float  # the mean over runs; one that lasts counts with its whole length
    diverged: float  # the share of the runs

    def scores(self, truth: "LongRun") -> dict[str, float]:
        """Its own figures, and its distances from other true runs. Those of runs that diverged are infinite."""
        assert truth.averages is not None
        own = {"time_to_divergence": self.time_to_divergence, "long_run_diverged": self.diverged}
        if self.averages is None:
            return dict.fromkeys([*truth.averages.distances(truth.averages), "lyapunov_error"], math.inf) | own
        own |= {"autocorrelation_time": self.averages.autocorrelation_time, "lyapunov": self.lyapunov}
        return self.averages.distances(truth.averages) | {"lyapunov_error": abs(self.lyapunov - truth.lyapunov)} | own


@torch.no_grad()
def follow(
    batches: Iterable[tuple[Runs, Runs | None]],
    problem: Problem,
    units: Statistics,
    steps: int,
    distance: float,
    device: torch.device,
) -> LongRun:
    """Run each batch for so many steps.

    The Lyapunov exponent is Benettin's: the mean rate at which a run and its twin part, where the twin is brought
    back to a fixed distance after every step. Both draw the same random numbers.

    Args:
        batches: runs, with a second set from the same start as their twins, or None.
        units: the mean and the spread by which fields are standardised.
        distance: the RMS difference at which a twin's standardised field is kept.
    """
    mean, std = (torch.tensor(v, device=device).double().view(-1, *[1] * problem.dims) for v in (units.mean, units.std))
    averager, skipped = Averager(problem, device), steps // SPIN_UP
    lasted, growth, finite = list[int](), 0.0, True
    for runs, twins in batches:
        if twins:
            twins.state = [tensor * (1 + distance) for tensor in twins.state]
        alive = length = logarithms = torch.zeros((), dtype=torch.float64, device=device)
        alive, block = alive == 0, []
        for step in range(1, steps + 1):
            with keeping_random_state(device):
                other = twins.advance() if twins else None
            field = runs.advance()
            block.append((field - mean) / std)
            alive = alive & (_rms(block[-1]) <= DIVERGENCE)
            length = length + alive
            if twins and other is not None:
                factor = (_rms((other - field) / std) / distance).clamp(min=LEAST_GROWTH)
                twins.state = [
                    _between(own, twin, 1 / factor) for own, twin in zip(runs.state, twins.state, strict=True)
                ]
                logarithms = logarithms + factor.log().sum() if step > skipped else logarithms
            if len(block) == BLOCK or step in (skipped, steps):
                if (finite := finite and bool(alive.all())) and step > skipped:
                    averager.add(torch.stack(block, 1))
                if not alive.any():
                    break
                block = []
        averager.end_series()
        lasted += length.long().tolist()
        growth += float(logarithms) if twins else math.nan
    exponent = growth / (len(lasted) * (steps - skipped) * problem.dt)
    time, diverged = problem.dt * sum(lasted) / len(lasted), sum(length < steps for length in lasted) / len(lasted)
    return LongRun(averager.averages() if finite else None, exponent, time, diverged)


def _rms(fields: Tensor) -> Tensor:
    return fields.flatten(1).square().mean(1).sqrt()


def _between(start: Tensor, end: Tensor, share: Tensor) -> Tensor:
    return start + share.to(start).view(-1, *[1] * (start.dim() - 1)) * (end - start)


class ModelRuns:
    """A model's `Runs`, from frame `start` of some test trajectories."""

    def __init__(self, model: Model, data: Trajectories, rows: range, start: int) -> None:
        frame, inputs = rollout_start(model, data, rows, start, 0)
        self._dtype, self._count = frame.dtype, len(rows)
        self._rollout = Rollout(model, model.scaling.normalise(frame), inputs, prepared_step(model, inputs))

    def advance(self) -> Tensor:
        self._rollout.step()
        return self._rollout.model.scaling.restore(self._rollout.field(), self._dtype)

    @property
    def can_be_moved(self) -> bool:
        """Whether the state is one tensor of real or complex numbers, with an entry for each run."""
        state = self._rollout.state
        numbers = isinstance(state, Tensor) and (state.is_floating_point() or state.is_complex())
        return numbers and state.shape[:1] == (self._count,)

    @property
    def state(self) -> list[Tensor]:
        return [tensor for tensor in (self._rollout.state, self._rollout.inputs.past) if tensor is not None]

    @state.setter
    def state(self, tensors: list[Tensor]) -> None:
        self._rollout.state, *past = tensors
        self._rollout.inputs = replace(self._rollout.inputs, past=past[0] if past else None)


def model_runs(model: Model, data: Trajectories, start: int, units: Statistics, steps: int, distance: float) -> LongRun:
    """`follow` a model from frame `start` of each trajectory of `data`."""
    device = model.scaling.increment.device
    # The twins get a model of their own, since some models keep a memory or a generator on themselves.
    group, second = fields_per_pass(model.problem.grid, device), on_a_copy(model, lambda copy: copy, None)

    def batches() -> Iterator[tuple[Runs, Runs | None]]:
        for rows in groups(data.count, group):
            with keeping_random_state(device):
                twins = None if second is None else ModelRuns(second, data, rows, start)
            yield ModelRuns(model, data, rows, start), twins if twins and twins.can_be_moved else None

    with parametrize.cached():
        return follow(batches(), model.problem, units, steps, distance, device)
