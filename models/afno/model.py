"""AFNO as the paper prints it: z = Enc(u) once, z ← z + Δt · v(z, b), and u = Dec(z) only to read out."""

from typing import Annotated, ClassVar, Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import mse_loss

from bench.core.inputs import Inputs
from bench.core.model import Model, Role, spread
from bench.core.objectives import Batch
from bench.core.problem import Problem
from bench.core.settings import Settings
from bench.layers.pointwise import batch_first, mlp
from bench.numerics.differences import gradient

from .networks import network

Share = Annotated[float, Field(ge=0, lt=1)]
Weights = tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]  # of reconstruction, flow and rollout


class AFNOOptions(Settings):
    first_fields = "latent width modes layers embedding h1 pretrain weights autoencoder field euler"

    latent: PositiveInt = 16
    width: PositiveInt = 64
    modes: PositiveInt = 4
    layers: PositiveInt = 4  # in each of the three networks
    embedding: PositiveInt = 16
    h1: NonNegativeFloat = 1e-4
    pretrain: Share = 0.3  # share of the steps that train reconstruction alone
    weights: Weights = (0.0, 0.5, 0.1)  # in the second stage
    autoencoder: Literal["fourier", "resnet"] = "fourier"
    field: Literal["fourier", "conv", "pointwise"] = "fourier"
    euler: bool = True  # otherwise the field is a discrete map z ← g(z, b), with no flow loss


class AFNO(Model):
    name = "afno"
    label = "AFNO"
    version = 1
    rates = {"quick-1d": 1e-2, "quick-2d": 1e-3, "quick-3d": 1e-3}
    predicts = "increment"
    role: ClassVar[Role] = "paper"
    latent = True
    presets = {
        "3d": {"width": 32},
        "smoke": {"width": 8, "layers": 1},
        "quick": {"width": 32, "layers": 2},
        "quick-2d": {"width": 16},
        "quick-3d": {"width": 12},
    }
    Options = AFNOOptions

    def __init__(self, problem: Problem, options: AFNOOptions) -> None:
        super().__init__(problem, options)
        self.stages = (options.pretrain, 1.0)
        size = options.width, options.modes, options.layers
        self.encoder = network(options.autoencoder, problem, self.inputs, options.latent, *size)
        self.decoder = network(options.autoencoder, problem, options.latent, problem.channels, *size)
        self.embed = mlp(len(problem.params) + 1, options.embedding, options.embedding)
        positions = len(self.scaling.position) if problem.needs_position else 0
        given = options.embedding + positions + problem.input_channels
        self.field = network(options.field, problem, options.latent + given, options.latent, *size)
        self.step_size, self.spacing = problem.dt, problem.spacing
        if problem.statistics and not problem.equation:
            # The paper's weights suit its own units. A data file's are arbitrary, and must not decide the result.
            self.step_size, self.spacing = problem.increment_rms, tuple(1 / points for points in problem.grid)

    def encode(self, field: Tensor, params: Tensor) -> Tensor:
        return self.encoder(self.features(field, params))

    def decode(self, state: Tensor) -> Tensor:
        return self.decoder(state)

    def velocity(self, state: Tensor, params: Tensor) -> Tensor:
        """v(z, b), with b = MLP(ν, Δt) as further channels (Eqs. 28 and 29)."""
        conditions = [*self.scaling.conditions(params), params.new_full((params.shape[0],), self.step_size)]
        channels = [state, spread(self.embed(torch.stack(conditions, 1)), state)]
        if self.problem.needs_position:
            channels.append(self.scaling.position_on(state).expand(state.shape[0], -1, *state.shape[2:]))
        channels += self.context()
        # Joined in the points-first layout that the state already has, which saves two transposes a step.
        return self.field(batch_first(torch.cat([part.movedim((0, 1), (-2, -1)) for part in channels], -1)))

    def _step(self, state: Tensor, velocity: Tensor) -> Tensor:
        return state.add(velocity, alpha=self.step_size) if self.options.euler else velocity

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return self._step(state, self.velocity(state, params))

    def advance_partly(self, state: Tensor, params: Tensor, share: float) -> Tensor:
        if not self.options.euler:
            return super().advance_partly(state, params, share)
        return self._step(state, share * self.velocity(state, params))

    def reconstruction_loss(self, error: Tensor) -> Tensor:
        """Eq. 31, from the decoded field minus the true one."""
        slopes = gradient(error, self.spacing, self.problem.periodic)
        return error.square().mean() + self.options.h1 * sum(slope.square().mean() for slope in slopes)

    def flow_loss(self, velocity: Tensor, change: Tensor, frames: Tensor) -> Tensor:
        """Eq. 27. `change` is the latent's, between the first two of `frames`."""
        return mse_loss(velocity, change / self.step_size)

    def loss(self, batch: Batch) -> Tensor:
        frames, last = batch.frames, batch.frames.shape[1] - 1

        def encoded(frame: int) -> Tensor:
            with self.given(batch.inputs_at(frame)):
                return self.encode(frames[:, frame], batch.params)

        def reconstruction_loss(state: Tensor, frame: int) -> Tensor:
            return self.reconstruction_loss(batch.inputs.masked(self.decode(state)) - frames[:, frame])

        if batch.stage == 0:  # both ends of the window, so that the first and the last frames are seen
            return torch.stack([reconstruction_loss(encoded(end), end) for end in (0, last)]).mean()
        (reconstruction, flow, rollout_weight), velocities, errors = self.options.weights, [], []

        def step(state: Tensor, inputs: Inputs) -> Tensor:
            velocities.append(self.velocity(state, inputs.params))
            return self._step(state, velocities[-1])

        rollout = batch.rollout(self, step)
        start = rollout.state
        for target in frames[:, 1:].unbind(1):
            rollout.step()
            errors.append(mse_loss(rollout.field(), target))
        total = rollout_weight * torch.stack(errors).sum()  # Eq. 33
        if flow and self.options.euler:
            total = total + flow * self.flow_loss(velocities[0], encoded(1) - start, frames)
        if reconstruction:
            total = total + reconstruction * reconstruction_loss(start, 0)
        return total
