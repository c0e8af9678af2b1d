"""The contract of a model: start once, step a state frame by frame, and decode it to read out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn

from bench.core import prediction
from bench.core.errors import NotApplicable
from bench.core.inputs import Inputs
from bench.core.objectives import Batch, pushforward
from bench.core.problem import Problem
from bench.core.scaling import Scaling
from bench.core.settings import Settings

Role = Literal["paper", "extra", "control", "variant"]
Output = Literal["state", "increment"]


class Model(nn.Module):
    """A learned time-stepper. A subclass builds its networks in `__init__` and defines `advance`.

    Its methods see normalised fields, (batch, channel, *grid), and physical parameters, (batch, parameter).
    `features` adds all else that the problem gives, so this model takes history, forcing and masks too:

        class Local(bench.Model):
            def __init__(self, problem, options):
                super().__init__(problem, options)
                self.conv = nn.Conv1d(self.inputs, problem.channels, 3, padding=1)

            def advance(self, state, params):
                return state + self.conv(self.features(state, params))

    A model with a latent state also defines `encode` and `decode`. One that treats its inputs in a way of its
    own defines `start` and `step` in place of `encode` and `advance`.

    Args:
        problem: the grid, the channels, the inputs and the statistics of the training data.
        options: an instance of the class's `Options`, whose fields `--set` can change.
    """

    name: ClassVar[str]
    label: ClassVar[str]  # in tables; the name if not given
    version: ClassVar[int]  # raise it when the numbers change; without it, any edit invalidates cached runs
    role: ClassVar[Role] = "extra"  # variants run only where they are named
    in_default_suites: ClassVar[bool] = True  # runs in the suites that list no models
    learns: ClassVar[bool] = True
    latent: ClassVar[bool] = False  # the state is a code of the field, learned or fixed
    positional: ClassVar[bool] = False  # takes coordinates even where the problem is the same everywhere
    exact: ClassVar[bool] = False  # has no weights, and computes in the precision of the data
    # What the network puts out: the whole next "state", or an "increment" that the model adds itself.
    predicts: ClassVar[Output | None] = None
    # Changes to the default options. They apply in the order "2d", scale, scale + "-2d".
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    rates: ClassVar[Mapping[str, float]] = {}  # learning rates under the `paper` recipe, as {"quick-1d": 3e-3}
    loss_frames: ClassVar[int | None] = None  # the most target frames that its own `loss` uses
    Options: ClassVar[type[Settings]] = Settings

    stages: Sequence[float] = (1.0,)  # the share of training at which each stage ends
    as_increment: bool = False  # the recipe reads the network's output as the change from frame to frame

    def __init__(self, problem: Problem, options: Any) -> None:
        super().__init__()
        self.problem, self.options = problem, options
        self.scaling = Scaling(problem, self.exact)
        self._positioned = self.positional or problem.needs_position
        self._given: Inputs | None = None
        varying = sum(parameter.varies for parameter in problem.params)
        coordinates = len(self.scaling.position) if self._positioned else 0
        self.inputs = problem.history * problem.channels + coordinates + varying + problem.input_channels

    @classmethod
    def preset(cls, scale: str, dims: int) -> dict[str, Any]:
        """The options that differ from their defaults at this scale and number of axes."""
        layers = (f"{dims}d", scale, f"{scale}-{dims}d")
        return {key: value for layer in layers for key, value in cls.presets.get(layer, {}).items()}

    @contextmanager
    def given(self, inputs: Inputs) -> Iterator[None]:
        """Within this block, `features` and `context` draw on these inputs. A `Rollout` does this at each step."""
        before, self._given = self._given, inputs
        try:
            yield
        finally:
            self._given = before

    def context(self) -> list[Tensor]:
        """This step's static fields, forcing and mask: `problem.input_channels` channels in all."""
        return self._given.channels() if self._given else []

    def features(self, field: Tensor, params: Tensor) -> Tensor:
        """A network's input, with `self.inputs` channels.

        They are the field, coordinates if position matters, the parameters that vary, the earlier frames from
        the newest back, the static fields, the forcing at the start and the end of the step, and the mask.
        """
        if self.inputs == self.problem.channels:
            return field
        batch, _, *grid = field.shape  # len() would fix the batch's size in an exported graph
        extra = [self.scaling.position_on(field).expand(batch, -1, *grid)] if self._positioned else []
        extra += [spread(values[:, None], field) for values in self.scaling.conditions(params, varying_only=True)]
        if self._given and self._given.past is not None:
            extra.append(self._given.past.flip(1).flatten(1, 2))
        return torch.cat([field, *extra, *self.context()], 1)

    def start(self, history: Tensor, inputs: Inputs) -> Tensor:
        """The first state, from the last frames, (batch, problem.history, channel, *grid)."""
        return self.encode(history[:, -1], inputs.params)

    def step(self, state: Tensor, inputs: Inputs) -> Tensor:
        """The state one frame later, given the inputs of this step."""
        return self.advance(state, inputs.params)

    def encode(self, field: Tensor, params: Tensor) -> Tensor:
        """The state that stands for a field. By default it is the field."""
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
        """The normalised field that a state stands for."""
        return state

    def next_frame(self, field: Tensor, output: Tensor) -> Tensor:
        """The frame after `field`, from the network's output in the form that the recipe asks for."""
        return torch.addcmul(field, self.scaling.increment, output) if self.as_increment else output

    @classmethod
    def defines(cls, method: str) -> bool:
        """Whether this class, or one that it builds on, replaces a method of `Model`."""
        return getattr(cls, method) is not getattr(Model, method)

    def loss(self, batch: Batch) -> Tensor:
        """The model's own objective. Take steps with `batch.rollout(self)`, which gives each its inputs."""
        return pushforward(self, batch)

    def fit(self, pairs: Iterator[Batch]) -> None:
        """Sees every training frame with the next, once and without gradient, before the first optimiser step."""

    def calibrate(self, batch: Batch) -> None:
        """Sees several steps' training windows, without gradient, before each stage and after the last."""

    def provenance(self) -> dict[str, str]:
        """Anything about how the model ran that its results should record."""
        return {}

    def forward(self, field: Tensor, params: prediction.Params = None, **fields: Tensor) -> Tensor:
        """The next frame, in physical units and with gradient. `fields` are the inputs that `rollout` takes."""
        return prediction.next_frame(self, field, params, **fields)

    def rollout(
        self,
        u0: Tensor,
        steps: int | None = None,
        params: prediction.Params = None,
        *,
        times: Sequence[float] | None = None,
        static: Tensor | None = None,
        forcing: Tensor | None = None,
        mask: Tensor | None = None,
        members: int | None = None,
    ) -> Tensor:
        """The next `steps` frames after u0, or the fields at `times`, as (batch, time, channel, *grid).

        Units are physical. Fields on another grid are resampled to the model's, and the prediction is resampled
        back, so this says nothing about how the network itself behaves on that grid.

        Args:
            u0: (batch, channel, *grid); for a model with a history, (batch, history, channel, *grid).
            params: by name, as {"nu": 0.01}; those left out keep their training value.
            static: (batch, field, *grid), in the order of `problem.static`. A batch of one serves all.
            forcing: (batch, steps + 1, field, *grid), at the time of u0's last frame and of each one after it.
            mask: (batch, *grid), True where a cell holds data; by default, where u0 is not NaN.
                The prediction is NaN in the other cells.
            members: for an ensemble of a stochastic model, shaped (batch, member, time, channel, *grid).
        """
        return prediction.predict(self, u0, steps, times, params, members, static=static, forcing=forcing, mask=mask)


def spread(values: Tensor, field: Tensor) -> Tensor:
    """(batch, channel) values as constant channels on the grid of `field`."""
    return values.view(*values.shape, *[1] * (field.dim() - 2)).expand(-1, -1, *field.shape[2:])
