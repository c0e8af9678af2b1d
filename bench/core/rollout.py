"""The one way in which a model goes through time, in training, in evaluation and for users."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn.utils import parametrize

from bench.accel import graphs
from bench.core.errors import UsageError
from bench.core.inputs import Inputs

if TYPE_CHECKING:
    from bench.core.model import Model

Step = Callable[[Tensor, Inputs], Tensor]
WORTH_CAPTURING = 16  # steps of a rollout


def fields_per_pass(
    grid: Sequence[int], device: torch.device, cpu_points: int = 16384, gpu_points: int = 1 << 18
) -> int:
    """How many fields to treat at once: what stays in a CPU's cache, or what keeps a GPU busy."""
    points = cpu_points * torch.get_num_threads() if device.type == "cpu" else gpu_points
    return max(1, points // math.prod(grid))


def has_own_state(model: Model | type[Model]) -> bool:
    """Whether it carries something other than the field from step to step."""
    return model.latent or model.defines("decode")


class Rollout:
    """A model on its way from one frame. It gives each step its forcing and its history, and applies the mask.

    The model is handed copies, so one that works in place spoils neither the data nor an earlier frame.

    Args:
        field: the normalised input frame, (batch, channel, *grid).
        step: takes the place of `model.step`.
    """

    def __init__(self, model: Model, field: Tensor, inputs: Inputs, step: Step | None = None) -> None:
        self.model, self.inputs, self.frame = model, inputs, 0
        self._step, self._state_is_field = step or model.step, not has_own_state(model)
        self._has_fields, self._shape = len(inputs.tensors()) > 1, field.shape
        history = field[:, None].clone() if inputs.past is None else torch.cat([inputs.past, field[:, None]], 1)
        with model.given(now := self.now()):
            self.state = model.start(history, now)

    def now(self) -> Inputs:
        """The inputs of the coming step."""
        return self.inputs.during(self.frame).copy()

    def step(self) -> Tensor:
        """Go one frame on, and return the new state."""
        model, before, now = self.model, self.state, self.now()
        if now.past is not None and not model.latent:  # a latent state has to carry its own past
            self.inputs = self.inputs.after(self.field()[:, None])
        with model.given(now) if self._has_fields else nullcontext():
            state = self._step(_copy(before), now)
        # A loss would broadcast one channel over all, and train and score without a word.
        if self._state_is_field and getattr(state, "shape", None) != before.shape:
            raise misshapen(type(model).__name__, state, before.shape)
        self.state = self.inputs.masked(model.next_frame(before, state)) if self._state_is_field else state
        self.frame += 1
        return self.state

    def skip(self, steps: int) -> None:
        """Take so many steps without gradient."""
        with torch.no_grad(), parametrize.cached():
            for _ in range(steps):
                self.step()

    def field(self) -> Tensor:
        """The normalised field of the present frame."""
        field = self.model.decode(self.state)
        if not isinstance(field, Tensor) or field.shape[1:] != self._shape[1:]:
            raise misshapen(f"{type(self.model).__name__}.decode", field, self._shape)
        return self.inputs.masked(field)

    def partly(self, share: float) -> Tensor:
        """The state `share` of a frame on. The rollout stays where it is."""
        with self.model.given(now := self.now()):
            return self.model.advance_partly(_copy(self.state), now.params, share)


def misshapen(who: str, returned: object, frame: Sequence[int]) -> UsageError:
    got = f"shape {tuple(returned.shape)}" if isinstance(returned, Tensor) else f"a {type(returned).__name__}"
    return UsageError(f"{who} returned {got} for a frame {tuple(frame)}")


def _copy(state: Tensor) -> Tensor:
    return state.clone() if isinstance(state, Tensor) else state


def prepared_step(model: Model, inputs: Inputs, steps: float = math.inf) -> Step:
    """`model.step` for a rollout of so many steps that needs no gradient."""
    step: Step = model.step
    if model.defines("advancer") and not model.defines("step"):
        advance = model.advancer(inputs.params.clone())
        step = lambda state, now: advance(state)  # noqa: E731
    wanted = steps >= WORTH_CAPTURING and model.learns and graphs.wanted(model, inputs.params.device)
    # A CUDA graph replays kernels on fixed addresses, so it cannot serve weights that are computed anew.
    return _replayed(model, step) if wanted and not any(map(parametrize.is_parametrized, model.modules())) else step


def _replayed(model: Model, step: Step) -> Step:
    captured = graphs.Graphs()

    def replay(state: Tensor, now: Inputs) -> Tensor:
        def work(state: Tensor, *tensors: Tensor) -> Tensor:
            with model.given(given := now.holding(tensors)):
                return step(state, given)

        return captured.call((), work, state, *now.tensors().values())

    return replay


def _states(model: Model, start: Tensor, inputs: Inputs, positions: Sequence[float]) -> Iterator[Tensor]:
    field = inputs.masked(model.scaling.normalise(start))
    rollout = Rollout(model, field, inputs, prepared_step(model, inputs, positions[-1]))
    for position in positions:
        while rollout.frame + 1 <= position:
            rollout.step()
        # A copy, since a model may hand out the same buffer at every step.
        yield _copy(rollout.state) if position == rollout.frame else rollout.partly(position - rollout.frame)


@torch.no_grad()
def stream(model: Model, start: Tensor, inputs: Inputs, positions: Sequence[float], block: int) -> Iterator[Tensor]:
    """Predictions in physical units from the frame `start`, as (batch, time, channel, *grid) blocks.

    `positions` rise, and count frames after `start`. What masked cells hold means nothing.
    """
    states = _states(model, start, inputs, positions)
    # A decoder does not feed back, so it can take several frames as one batch.
    together = max(1, fields_per_pass(start.shape[2:], start.device) // len(start)) if model.latent else 1
    for _ in range(0, len(positions), block):
        fields, coming = [], islice(states, block)
        with parametrize.cached():
            while group := list(islice(coming, together)):
                for state in [torch.cat(group)] if len(group) > 1 and isinstance(group[0], Tensor) else group:
                    fields += model.decode(state).clone().split(len(start))
        yield model.scaling.restore(torch.stack(fields, 1), start.dtype)
