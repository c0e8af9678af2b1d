"""Diffusion with Freundlich sorption: (u + a uⁿ)_t = D u_xx, with u = 1 at the left wall and no flux at the right.

The coefficients are PDEBench's. The scheme is explicit, on cells, for u_t = D u_xx / (1 + a n uⁿ⁻¹).
"""

from typing import Annotated

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.simulator import Points
from bench.numerics.grid import FourierGrid

from .stability import ScaledSteps

FLOOR = 1e-6  # added to u, since the retardation is infinite at zero


class Sorption(ScaledSteps):
    name = "sorption"
    label = "1D-Sorption"
    version = 1
    batched = True
    conditioning = ("diffusivity", "capacity", "exponent")
    step_power = 2
    rank_step = 100
    presets = {"smoke": {"points": 64}}

    diffusivity: PositiveFloat = 5e-4
    capacity: NonNegativeFloat = 2.4679  # a
    exponent: Annotated[float, Field(gt=0, le=1)] = 0.874  # n
    length: PositiveFloat = 1.0
    dt: PositiveFloat = 1.0
    points: Points = 512
    substeps: PositiveInt = 128
    test_steps: PositiveInt = 200

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        """Patches between 0 and 1: the logistic function of a random series of 16 cosines."""
        modes = torch.arange(1, 17, dtype=grid.dtype)[:, None]
        weights = torch.from_numpy(rng.standard_normal((16, 1))) / modes.sqrt()
        return torch.sigmoid(2 * (weights * torch.cos(np.pi / self.length * modes * grid.x[0])).sum(0) - 1)

    def step(self, u: Tensor, grid: FourierGrid, dt: float) -> Tensor:
        curvature = torch.cat([2 - u[:, :1], u, u[:, -1:]], 1).diff(n=2)
        # exp and log are several times quicker than pow.
        power = (u + FLOOR).log_().mul_(self.exponent - 1).exp_()
        retardation = power.mul_(self.capacity * self.exponent).add_(1)
        return u.addcdiv_(curvature, retardation, value=self.diffusivity * dt / grid.spacing[0] ** 2)
