"""What training minimises. An objective is a function of a model and a batch, so any model can take any."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from bench.core.inputs import Inputs
from bench.core.rollout import Rollout, Step

if TYPE_CHECKING:
    from bench.core.model import Model


@dataclass(frozen=True)
class Batch:
    """The training windows of one optimiser step.

    Attributes:
        frames: normalised, (batch, horizon + 1, channel, *grid). The first is the input, the others are targets.
        inputs: all else that the model is given, as of the first frame.
        stage: an index into `Model.stages`.
        unroll: cycles through 0 .. horizon − 1 from one optimiser step to the next.
    """

    frames: Tensor
    inputs: Inputs
    stage: int = 0
    unroll: int = 0

    @property
    def params(self) -> Tensor:
        """Physical values, (batch, parameter)."""
        return self.inputs.params

    @property
    def target(self) -> Tensor:
        """The frame that `pushforward` predicts."""
        return self.frames[:, self.unroll + 1]

    def inputs_at(self, frame: int) -> Inputs:
        """The inputs of the step that starts from this true frame."""
        return self.inputs.after(self.frames[:, :frame]).during(frame)

    def rollout(self, model: Model, step: Step | None = None) -> Rollout:
        """The model at the window's first frame, ready to step."""
        return Rollout(model, self.frames[:, 0], self.inputs, step)


Objective = Callable[["Model", Batch], Tensor]


def pushforward(model: Model, batch: Batch, step: Step | None = None) -> Tensor:
    """The mean squared error after `batch.unroll` steps without gradient and one with it."""
    rollout = batch.rollout(model, step)
    rollout.skip(batch.unroll)
    rollout.step()
    return mse_loss(rollout.field(), batch.target)


def one_step(model: Model, batch: Batch) -> Tensor:
    """The mean squared error of one step from a true frame."""
    return pushforward(model, Batch(batch.frames, batch.inputs, batch.stage))


def unrolled(model: Model, batch: Batch) -> Tensor:
    """The mean squared error of a rollout over the window, with gradient through all of it."""
    rollout, fields = batch.rollout(model), []
    for _ in range(batch.frames.shape[1] - 1):
        rollout.step()
        fields.append(rollout.field())
    return mse_loss(torch.stack(fields, 1), batch.frames[:, 1:])


def native(model: Model, batch: Batch) -> Tensor:
    """The objective that the model defines, which by default is pushforward."""
    with model.given(batch.inputs.during(0)):
        return model.loss(batch)


OBJECTIVES: dict[str, Objective] = {
    "native": native,
    "one-step": one_step,
    "pushforward": pushforward,
    "unrolled": unrolled,
}
