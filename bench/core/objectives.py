"""How a model is trained, apart from what it is."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

Advance = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Batch:
    frames: Tensor  # normalised windows, (batch, horizon + 1, channel, *grid)
    params: Tensor  # physical values, (batch, parameter)
    stage: int = 0  # index into Model.stages
    unroll: int = 0  # cycles through 0 .. horizon − 1 from step to step

    @property
    def target(self) -> Tensor:
        """The frame that `pushforward` predicts."""
        return self.frames[:, self.unroll + 1]


def pushforward(advance: Advance, state: Tensor, batch: Batch) -> Tensor:
    """Advance `batch.unroll` times without gradient, then once with it."""
    return advance(pushed(advance, state, batch), batch.params)


@torch.no_grad()
def pushed(advance: Advance, state: Tensor, batch: Batch) -> Tensor:
    """The input of pushforward's last step."""
    with parametrize.cached():
        for _ in range(batch.unroll):
            state = advance(state, batch.params)
    return state


def unrolled_error(advance: Advance, batch: Batch) -> Tensor:
    """The mean squared error of a rollout over the window, with gradient through all of it."""
    states = [batch.frames[:, 0]]
    for _ in range(batch.frames.shape[1] - 1):
        states.append(advance(states[-1], batch.params))
    return nn.functional.mse_loss(torch.stack(states[1:], 1), batch.frames[:, 1:])
