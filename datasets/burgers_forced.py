"""Burgers under a random force that changes in time: u_t + u u_x = ν u_xx + f(x, t)."""

import math
from collections.abc import Callable

import torch
from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.pde import PDE, Term
from bench.core.simulator import Points
from bench.numerics.grid import FourierGrid
from bench.numerics.random_fields import random_waves

from .burgers import advection
from .stability import ScaledSteps


class ForcedBurgers(ScaledSteps, PDE):
    name = "burgers-forced"
    label = "1D-Burgers (forced)"
    version = 1
    conserved = (0,)
    conditioning = ("nu",)
    rank_step = 100

    nu: NonNegativeFloat = 0.04
    length: PositiveFloat = 2 * math.pi
    dt: PositiveFloat = 0.05
    points: Points = 512
    substeps: PositiveInt = 6
    test_steps: PositiveInt = 200
    observation_noise: NonNegativeFloat = 0.02

    def inputs(self, grid: FourierGrid, rng: Generator) -> dict[str, Callable[[float], Tensor]]:
        """Twelve travelling sines of modes 1 to 4, with amplitudes U(−0.5, 0.5) and frequencies U(−4, 4)."""
        amplitude, frequency, phase = (torch.from_numpy(rng.uniform(-bound, bound, 12)) for bound in (0.5, 4, math.pi))
        angle = 2 * math.pi / self.length * torch.from_numpy(rng.integers(1, 5, 12)) * grid.x[0][:, None] + phase
        sine, cosine = amplitude * angle.sin(), amplitude * angle.cos()
        return {"force": lambda t: sine @ (frequency * t).cos() + cosine @ (frequency * t).sin()}

    def linear(self, grid: FourierGrid) -> Tensor:
        return -self.nu * grid.k2

    def nonlinear(self, grid: FourierGrid) -> Term:
        transport = advection(grid)
        return lambda u, force: transport(u).add_(grid.forward(force))

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        return random_waves(grid, rng, modes=4)
