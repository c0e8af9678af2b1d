"""The contract of a model: encode once, advance a state frame by frame, decode to read out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn

from bench.core import rollout
from bench.core.errors import NotApplicable, UsageError
from bench.core.objectives import Batch, pushforward
from bench.core.problem import Problem
from bench.core.scaling import Scaling
from bench.core.settings import Settings

Role = Literal["paper", "extra", "control", "variant"]


class Model(nn.Module):
    """A subclass builds its networks in `__init__` and defines `advance`; the rest is optional.

    Its methods see normalised fields, (batch, channel, *grid), and parameters, (batch, parameter).
    """

    name: ClassVar[str]
    label: ClassVar[str]  # in tables; the name if not given
    version: ClassVar[int]  # raise it when the numbers change; without it, any edit invalidates cached runs
    role: ClassVar[Role] = "extra"  # variants run only where they are named
    learns: ClassVar[bool] = True
    latent: ClassVar[bool] = False  # the state is a code of the field, learned or fixed
    positional: ClassVar[bool] = False  # takes coordinates even where the problem is the same everywhere
    # Changes to the default options. They apply in the order "2d", scale, scale + "-2d".
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    rates: ClassVar[Mapping[str, float]] = {}  # learning rates that `bench tune` chose, as {"quick-1d": 3e-3}
    Options: ClassVar[type[Settings]] = Settings

    stages: Sequence[float] = (1.0,)  # the share of training at which each stage ends

    def __init__(self, problem: Problem, options: Any) -> None:
        super().__init__()
        self.problem, self.options = problem, options
        self.scaling = Scaling(problem)
        self._positioned = self.positional or problem.needs_position
        varying = sum(parameter.varies for parameter in problem.params)
        self.inputs = problem.channels + self._positioned * len(self.scaling.position) + varying

    @classmethod
    def preset(cls, scale: str, dims: int) -> dict[str, Any]:
        layers = (f"{dims}d", scale, f"{scale}-{dims}d")
        options = {key: value for layer in layers for key, value in cls.presets.get(layer, {}).items()}
        return options | ({"lr": cls.rates[layers[-1]]} if layers[-1] in cls.rates else {})

    def features(self, field: Tensor, params: Tensor) -> Tensor:
        """`self.inputs` channels: the field, coordinates if needed, and the parameters that vary."""
        if self.inputs == self.problem.channels:
            return field
        extra = [self.scaling.position.expand(len(field), -1, *field.shape[2:])] if self._positioned else []
        extra += [spread(values[:, None], field) for values in self.scaling.conditions(params, varying_only=True)]
        return torch.cat([field, *extra], 1)

    def encode(self, field: Tensor, params: Tensor) -> Tensor:
        return field

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        """The state one frame later."""
        raise NotImplementedError

    def advancer(self, params: Tensor) -> Callable[[Tensor], Tensor]:
        """`advance` for a whole rollout. A model can do here, once, the work that depends on the parameters alone."""
        return lambda state: self.advance(state, params)

    def advance_partly(self, state: Tensor, params: Tensor, share: float) -> Tensor:
        """The state `share` of a frame later, for a model that is continuous in time."""
        raise NotApplicable(f"{self.name} predicts whole frames only, at multiples of dt = {self.problem.dt:g}")

    def decode(self, state: Tensor) -> Tensor:
        return state

    def loss(self, batch: Batch) -> Tensor:
        state = pushforward(self.advance, self.encode(batch.frames[:, 0], batch.params), batch)
        return nn.functional.mse_loss(self.decode(state), batch.target)

    def calibrate(self, batch: Batch) -> None:
        """Sees several steps' training windows, without gradient, before each stage and after the last."""

    def provenance(self) -> dict[str, str]:
        """Anything about how the model ran that its results should record."""
        return {}

    def forward(self, field: Tensor, params: rollout.Params = None) -> Tensor:
        """The next frame, in physical units and with gradient."""
        if not isinstance(field, Tensor) or field.shape[1:] != (self.problem.channels, *self.problem.grid):
            raise UsageError("a model takes a tensor (batch, channel, *grid) on its own grid; `rollout` takes any")
        values = rollout.parameters(self, params, len(field))
        state = self.advance(self.encode(self.scaling.normalise(field), values), values)
        return self.scaling.restore(self.decode(state))

    def rollout(
        self,
        u0: Tensor,
        steps: int | None = None,
        params: rollout.Params = None,
        *,
        times: Sequence[float] | None = None,
    ) -> Tensor:
        """The next `steps` frames after u0, or the fields at `times`, as (batch, time, channel, *grid).

        Units are physical. u0 on another grid is brought to the model's, and the prediction brought back.
        """
        return rollout.predict(self, u0, steps, times, params)


def spread(values: Tensor, field: Tensor) -> Tensor:
    """(batch, channel) values as constant channels on the grid of `field`."""
    return values.view(*values.shape, *[1] * (field.dim() - 2)).expand(-1, -1, *field.shape[2:])
