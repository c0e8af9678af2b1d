"""What a model costs: parameters, operations, memory and time."""

import math
import statistics
from collections import deque
from collections.abc import Callable

import torch
from torch import Tensor

from bench.accel.meter import Meter
from bench.core.inputs import Inputs
from bench.core.model import Model
from bench.core.rollout import Rollout, stream
from bench.core.trajectories import Trajectories
from bench.evaluation.batches import rollout_start
from bench.evaluation.isolation import on_a_copy
from bench.system.devices import seconds_for

LATENCY_STEPS = 100


def parameter_count(model: Model) -> int:
    """A complex weight counts as two."""
    return sum(weight.numel() * (1 + weight.is_complex()) for weight in model.parameters())


def metered(work: Callable[[], object]) -> Meter:
    with Meter() as meter:
        work()
    return meter


def step_flops(model: Model, data: Trajectories) -> float:
    """FLOPs for one more frame of one rollout that is under way; NaN if the model does not let them be counted."""

    @torch.no_grad()
    def count(model: Model) -> float:
        start, inputs = rollout_start(model, data, range(1), model.problem.history - 1, 4)
        with torch.nn.utils.parametrize.cached():
            rollout = Rollout(model, inputs.masked(model.scaling.normalise(start)), inputs)
            rollout.skip(3)  # a model with a memory fills it
            return metered(lambda: model.decode(rollout.step())).flops

    return on_a_copy(model, count, math.nan)


def latency(model: Model, data: Trajectories, repeats: int = 3) -> float:
    """Median seconds for a rollout of the first trajectory, warm; NaN if the model fails."""

    def measure(model: Model) -> float:
        start, inputs = rollout_start(model, data, range(1), model.problem.history - 1, LATENCY_STEPS)
        return rollout_seconds(model, start, inputs, LATENCY_STEPS, repeats)

    return on_a_copy(model, measure, math.nan)


def rollout_seconds(model: Model, start: Tensor, inputs: Inputs, steps: int, repeats: int = 1) -> float:
    """Median seconds for a rollout of a batch of frames in physical units, warm."""

    def roll(steps: int) -> None:
        deque(stream(model, start, inputs, range(1, steps + 1), 128), maxlen=0)

    roll(2)
    return statistics.median(seconds_for(lambda: roll(steps), start.device) for _ in range(repeats))
