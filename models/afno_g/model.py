"""AFNO-G: encode by the Fourier transform, integrate a learned vector field, and decode to read a frame."""

from collections.abc import Callable, Iterator
from typing import Annotated

import torch
from pydantic import Field as Bounds
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from bench.core.model import Model
from bench.core.objectives import Batch
from bench.core.problem import Problem
from bench.core.rollout import Rollout
from bench.core.settings import Settings
from bench.numerics.etdrk4 import ETDRK4

from .box import Box
from .field import Field, Term

NOISE_DECADES = 2  # below the change from frame to frame, over which the size of the noise is drawn
REFLECTION_RATE = 3  # a reflection may have to go from 1 to −1, which is further than other weights go


class AFNOGOptions(Settings):
    features: PositiveInt = 16  # that the pointwise network sees
    width: PositiveInt = 32
    outputs: PositiveInt = 8  # of the pointwise network
    gates: NonNegativeInt = 1
    substeps: PositiveInt = 1  # of the integrator, a frame
    noisy_share: Annotated[float, Bounds(ge=0, le=1)] = 0.5  # of the training inputs


class AFNOG(Model):
    """This project's general autoregression-free model: one continuous-time field, learned from the frames alone.

    The code is the field's spectrum, which loses nothing. So the state between frames is held as the field itself,
    and masks, walls and earlier frames need no second treatment.
    """

    name = "afno-g"
    label = "AFNO-G"
    version = 1
    rates = {f"{scale}-{dims}d": 7e-3 for scale in ("quick", "paper") for dims in (1, 2, 3)}
    predicts = "increment"
    loss_frames = 1
    in_default_suites = False
    presets = {
        "quick-2d": {"features": 12, "width": 24, "outputs": 6},
        "quick-3d": {"features": 12, "width": 24, "outputs": 6},
        "smoke": {"features": 4, "width": 4, "outputs": 2},
    }
    Options = AFNOGOptions

    def __init__(self, problem: Problem, options: AFNOGOptions) -> None:
        super().__init__(problem, options)
        self._context = (problem.history - 1) * problem.channels + problem.input_channels
        self.box = Box(problem)
        sizes = options.features, options.width, options.outputs, options.gates
        self.field = Field(problem, self.box, self._context, *sizes)
        walls = len(self.box.walled)
        self.reflection = nn.Parameter(torch.zeros(walls, 2, problem.channels)) if walls else None

    def _others(self, field: Tensor, params: Tensor) -> Tensor | None:
        """The spectrum of the earlier frames, the static fields, the forcing and the mask."""
        return self.box(self.box.extended(self.features(field, params)[:, -self._context :])) if self._context else None

    def fit(self, pairs: Iterator[Batch]) -> None:
        power, count = torch.zeros(()), 0
        for pair in pairs:
            with self.given(pair.inputs.during(0)):
                others = self._others(field := pair.frames[:, 0], pair.params)
            own = self.box(self.box.extended(field))
            power = power + (own if others is None else torch.cat([own, others], 1)).abs().square().sum(0)
            count += len(field)
        self.field.symbols.measure(self.box, power / count)

    def advancer(self, params: Tensor, frames: float = 1.0) -> Callable[[Tensor], Tensor]:
        box, increment, steps = self.box, self.scaling.increment.flatten(), self.options.substeps
        varying = self.scaling.conditions(params, varying_only=True)
        conditions = torch.stack(varying, 1) if varying else params[:, :0]
        rate, during = self.field.linear(conditions, increment), self.field.nonlinear(box, conditions, increment)
        reflection = None if self.reflection is None else 1 + REFLECTION_RATE * self.reflection
        # The integrator's weights serve the whole rollout, while the term follows each step's inputs.
        terms: list[Term] = []
        scheme = ETDRK4(
            rate.to(torch.complex128),
            lambda z: terms[0](z),
            frames / steps,
            self.field.symbols.seen,
            increment.dtype,
            rough=True,
        )

        def advance(field: Tensor) -> Tensor:
            terms[:] = [during(self._others(field, params))]
            before = box(box.extended(field, reflection))
            return field + box.cropped(box.inverse(scheme.advance(before, steps) - before))

        return advance

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return self.advancer(params)(state)

    def advance_partly(self, state: Tensor, params: Tensor, share: float) -> Tensor:
        return self.advancer(params, share)(state)

    def loss(self, batch: Batch) -> Tensor:
        """The mean size of each sample's error after one frame, from inputs of which some are noisy.

        The data's weakest modes follow its strongest, so clean frames do not show whether a disturbance of them dies
        away, and without noise they grow in a rollout. Taking each sample's norm keeps the noisy ones from drowning
        the clean ones.
        """
        start, target, inputs = batch.frames[:, 0], batch.frames[:, 1], batch.inputs
        chosen, decades = torch.rand(2, len(start), *[1] * (start.dim() - 1), device=start.device)
        size = (chosen < self.options.noisy_share) * 10 ** (-NOISE_DECADES * decades) * self.scaling.increment
        miss = Rollout(self, inputs.masked(start + size * torch.randn_like(start)), inputs).step() - target
        # Other losses are squares, so this one is given their unit.
        return self.problem.increment_rms * miss.flatten(1).norm(dim=1).mean() / miss[0].numel() ** 0.5
