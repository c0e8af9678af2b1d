"""Time and memory of training, measured on a few steps with made-up data."""

import copy
from functools import partial

import torch
from torch import Tensor

from bench.core.inputs import Inputs
from bench.core.model import Model
from bench.core.objectives import Batch
from bench.core.prediction import parameters
from bench.evaluation import cost
from bench.system.devices import seconds_for
from bench.training.step import Stepper, Training


def made_up_windows(model: Model, batch: int, horizon: int) -> tuple[Tensor, Tensor]:
    problem, like = model.problem, model.scaling.increment
    noise = torch.randn(batch, horizon + 1, problem.channels, *problem.grid, generator=torch.Generator().manual_seed(0))
    return 0.01 * noise.to(like), parameters(model, None, batch)


def _typical_batches(model: Model, training: Training) -> list[tuple[float, Batch]]:
    """For each stage, its share of the steps and a batch that unrolls as far as the mean one."""
    (frames, params), starts = made_up_windows(model, training.batch, training.horizon), (0.0, *model.stages)
    windows = frames, Inputs(params)
    return [
        (end - starts[stage], Batch(*windows, stage, (training.horizon - 1) // 2))
        for stage, end in enumerate(model.stages)
    ]


def time_training(model: Model, training: Training, repeats: int = 1) -> float:
    """Mean seconds a step over all stages, on a copy of the model."""
    stepper, seconds = Stepper(copy.deepcopy(model).train(), training), 0.0
    for share, batch in _typical_batches(model, training):
        times = [seconds_for(partial(stepper.descend, batch), stepper.device) for _ in range(1 + repeats)]
        seconds += share * min(times)
    return seconds


def training_bytes(model: Model, training: Training) -> int:
    """The most bytes of tensors alive in a training step: weights, Adam's moments, gradients and activations."""
    model, peak = copy.deepcopy(model).train(), 0
    for _, batch in _typical_batches(model, training):
        model.zero_grad()
        with cost.Meter() as meter:
            model.loss(batch).backward()
        peak = max(peak, meter.peak)
    return peak + 3 * sum(weight.nbytes for weight in model.parameters())
