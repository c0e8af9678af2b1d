"""AFNO-X, the control that fits a sparse polynomial equation to the frames and integrates it."""

import math
from collections.abc import Callable
from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.model import Model
from bench.core.objectives import Batch
from bench.core.problem import Problem
from bench.core.settings import Settings
from bench.numerics.etdrk4 import ETDRK4, trapezoid
from bench.numerics.norms import norms

from .coefficients import PowerLaw
from .linear import LinearPart
from .nonlinear import NonlinearPart, Term
from .spectrum import Spectrum

Share = Annotated[float, Field(gt=0, le=1)]
REACH = 2.8  # the largest |eigenvalue| × step at which RK4 is stable
MOST_SUBSTEPS = 128


class AFNOXOptions(Settings):
    first_fields = "width modes band flow_share sparsity whiten margin"

    width: PositiveInt = 8  # products
    modes: PositiveInt = 6  # of the steady source
    band: Share = 1.0  # of the modes, that products may feed
    flow_share: Share = 0.6  # of the steps, before the rollout loss takes over
    sparsity: NonNegativeFloat = 1e-3  # weight of the L1 penalty, beside the rollout loss
    whiten: bool = True  # the inputs of the products
    margin: PositiveFloat = 2.0  # a rollout's steps stay stable at so many times the gain seen in training


class AFNOX(Model):
    """The control that fits a sparse polynomial equation to the frames, and integrates it.

    The state is the field's spectrum as real pairs, (batch, channel, 1, *mode, 2). It sees the last frame and the
    parameters, and ignores earlier frames, static fields and forcing.
    """

    name = "afno-x"
    label = "AFNO-X"
    version = 1
    rates = {"quick-1d": 1e-2, "quick-2d": 1e-2, "quick-3d": 1e-2}
    predicts = "increment"
    role = "control"
    latent = True
    presets = {"2d": {"band": 2 / 3}, "3d": {"band": 2 / 3}, "smoke": {"width": 4, "modes": 3}}
    Options = AFNOXOptions

    def __init__(self, problem: Problem, options: AFNOXOptions) -> None:
        super().__init__(problem, options)
        self.stages = (options.flow_share, 1.0)
        conditions = sum(parameter.varies for parameter in problem.params)
        self.spectrum, self.linear = Spectrum(problem, options.band), LinearPart(problem, conditions)
        self.nonlinear = NonlinearPart(problem, self.spectrum, conditions, options.width, options.modes)
        self.gain = 0.0  # N's fastest rate, per frame. A plain number, so that reading it never waits for a GPU.

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.gain, dtype=torch.float64)

    def set_extra_state(self, state: Tensor) -> None:
        self.gain = float(state)

    def encode(self, field: Tensor, params: Tensor) -> Tensor:
        return torch.view_as_real(self.spectrum(field[:, :, None]))

    def decode(self, state: Tensor) -> Tensor:
        return self.spectrum.inverse(torch.view_as_complex(state))[:, :, 0]

    def vector_field(self, params: Tensor) -> tuple[Tensor, Term]:
        """Λ and N at these parameters."""
        varying = self.scaling.conditions(params, varying_only=True)
        conditions = torch.stack(varying, 1) if varying else params
        return self.linear(self.spectrum, conditions), self.nonlinear(self.spectrum, conditions, self.scaling.increment)

    def _flow(self, rate: Tensor, term: Term, frames: float, margin: float) -> Term:
        """The map that carries a spectrum over so many frames."""
        substeps = max(1, math.ceil(frames * min(margin * self.gain / REACH, MOST_SUBSTEPS)))
        integrator = ETDRK4(rate, term, frames / substeps, self.spectrum.kept, rate.dtype)
        return lambda spectrum: integrator.advance(spectrum, substeps)

    def advancer(self, params: Tensor, frames: float = 1.0) -> Callable[[Tensor], Tensor]:
        flow = self._flow(*self.vector_field(params), frames, self.options.margin)
        return lambda state: torch.view_as_real(flow(torch.view_as_complex(state)))

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return self.advancer(params)(state)

    def advance_partly(self, state: Tensor, params: Tensor, share: float) -> Tensor:
        return self.advancer(params, share)(state)

    def calibrate(self, batch: Batch) -> None:
        if batch.stage == 0:
            states = self.spectrum(batch.frames.transpose(1, 2))
            self.spectrum.measure(states)
            self.nonlinear.measure(self.spectrum, states, self.options.whiten)
        else:
            self.gain = self._fastest_rate(self.spectrum(batch.frames[:, -1, :, None]), batch.params)

    def _fastest_rate(self, states: Tensor, params: Tensor, iterations: int = 16) -> float:
        """The spectral radius of N's Jacobian at the worst of these states, by power iteration."""
        spectrum, term = self.spectrum, self.vector_field(params)[1]
        noise = torch.randn(spectrum.inverse(states).shape, generator=torch.Generator().manual_seed(0))
        direction, nudge, growth = spectrum(noise.to(spectrum.kept)), 1e-2 * norms(states), []
        for _ in range(iterations):
            direction = direction * (nudge / norms(direction))
            direction = spectrum.kept * (term(states + direction) - term(states - direction)) / 2
            growth.append(norms(direction) / nudge)
        # Waves pass their energy to and fro, so growth alternates, and the last few are averaged.
        return float(torch.stack(growth[-4:]).log().mean(0).exp().nan_to_num(0).max())

    def loss(self, batch: Batch) -> Tensor:
        with torch.autocast("cpu" if batch.frames.is_cpu else "cuda", enabled=False):  # FFTs take no bfloat16
            miss = self._miss(batch).flatten(1)
            sizes = miss.norm(dim=1) / (miss.shape[1] ** 0.5 * self.problem.increment_rms)
            # Norms, unlike their squares, keep their gradient as they fall. At first the worst samples lead;
            # later all count alike, so that a front which the grid cannot hold biases nothing.
            if batch.stage == 0:
                return self.problem.increment_rms**2 * sizes.norm() / len(sizes) ** 0.5
            laws = sum(law.size() for law in self.modules() if isinstance(law, PowerLaw))
            return self.problem.increment_rms**2 * (
                sizes.mean() + self.options.sparsity * (self.nonlinear.size() + laws)
            )

    def _miss(self, batch: Batch) -> Tensor:
        """How far the field misses over one frame of the window."""
        states = self.spectrum(batch.frames[:, batch.unroll : batch.unroll + 2].transpose(1, 2))
        (rate, term), (before, after) = self.vector_field(batch.params), states.split(1, 2)
        # The flow loss: N is taken at the two true frames, so nothing is integrated step by step.
        carry, *ends = trapezoid(rate)
        reached = carry * before + (self.spectrum.kept * torch.cat(ends, 2) * term(states)).sum(2, keepdim=True)
        if batch.stage:
            # The rollout loss: the integrator's own miss, with the flow loss's gradient, which is far cheaper.
            with torch.no_grad():
                correction = self._flow(rate, term, 1.0, 1.0)(before) - reached
                correction = correction.where(norms(correction) <= norms(states), 0)  # unless the integrator blew up
            reached = reached + correction
        return batch.inputs.masked(self.spectrum.inverse(reached - after)[:, :, 0])
