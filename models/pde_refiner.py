"""PDE-Refiner (arXiv 2308.05732): a U-Net predicts the change, then removes ever fainter noise from it."""

import math
from itertools import accumulate
from operator import mul

import torch
from pydantic import Field, PositiveInt
from torch import Tensor
from torch.nn.functional import mse_loss

from bench.core.inputs import Inputs
from bench.core.model import Model, spread
from bench.core.objectives import Batch
from bench.core.problem import Problem
from bench.layers.pointwise import mlp

from .unet import UNet, UNetOptions, UNetwork


class RefinerOptions(UNetOptions):
    refinements: PositiveInt = 3
    least_variance: float = Field(4e-7, gt=0, lt=1)  # of the noise in the last refinement


class PDERefiner(Model):
    """PDE-Refiner: a U-Net that predicts the change and then denoises it, as a sampler.

    It is a diffusion model of y, the change in units of the usual change.
    Level j has y_j = √ᾱ_j y + √(1 − ᾱ_j) ε, and the network predicts v = √ᾱ_j ε − √(1 − ᾱ_j) y.
    The top level has ᾱ = 0, so it is plain regression.
    """

    name = "pde-refiner"
    label = "PDE-Refiner"
    version = 1
    predicts = "increment"
    in_default_suites = False
    presets = UNet.presets
    Options = RefinerOptions

    shares: Tensor  # √ᾱ and √(1 − ᾱ), (level, 2)
    codes: Tensor  # the levels as sines and cosines, (level, feature)

    def __init__(self, problem: Problem, options: RefinerOptions) -> None:
        super().__init__(problem, options)
        top, width, waves = options.refinements, options.width, math.ceil(options.width / 2)
        self.betas = [options.least_variance ** (1 - level / top) for level in range(top + 1)]
        self.signals = list(accumulate((1 - beta for beta in self.betas), mul))  # ᾱ
        shares = torch.tensor([[math.sqrt(signal), math.sqrt(1 - signal)] for signal in self.signals])
        angles = torch.linspace(0, 1000, top + 1)[:, None] * 1e-4 ** (torch.arange(waves) / waves)
        self.register_buffer("shares", shares, persistent=False)
        self.register_buffer("codes", torch.cat([angles.cos(), angles.sin()], 1), persistent=False)
        self.embed = mlp(2 * waves, 4 * width, 4 * width)
        self.network = UNetwork(problem, self.inputs + problem.channels, options, 4 * width)

    def velocity(self, features: Tensor, noisy: Tensor, level: int | Tensor) -> Tensor:
        """v, at one level or at one for each sample."""
        return self.network(
            torch.cat([features, noisy], 1), self.embed(self.codes[level]).view(-1, 4 * self.options.width)
        )

    def step(self, state: Tensor, inputs: Inputs) -> Tensor:
        features, noisy = self.features(state, inputs.params), inputs.masked(torch.randn_like(state))
        for level in reversed(range(len(self.betas))):
            beta, signal = self.betas[level], self.signals[level]
            change = math.sqrt(signal) * noisy - math.sqrt(1 - signal) * self.velocity(features, noisy, level)
            if level:  # a draw of the next fainter level, given this one and the estimate
                before = self.signals[level - 1]
                mean = (math.sqrt(before) * beta * change + math.sqrt(1 - beta) * (1 - before) * noisy) / (1 - signal)
                noisy = inputs.masked(mean + math.sqrt(beta * (1 - before) / (1 - signal)) * torch.randn_like(state))
        return torch.addcmul(state, self.scaling.increment, change)

    def loss(self, batch: Batch) -> Tensor:
        """The error of v, for one true pair of frames and a random level."""
        inputs, state, unit = batch.inputs_at(batch.unroll), batch.frames[:, batch.unroll], self.scaling.increment
        change, noise = (batch.target - state) / unit.where(unit > 0, 1), inputs.masked(torch.randn_like(state))
        level = torch.randint(len(self.betas), (len(state),), device=state.device)
        clean, dirty = spread(self.shares[level], state).split(1, 1)
        with self.given(inputs):
            velocity = self.velocity(self.features(state, inputs.params), clean * change + dirty * noise, level)
        return self.problem.increment_rms**2 * mse_loss(inputs.masked(velocity), clean * noise - dirty * change)
