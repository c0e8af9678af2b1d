"""Incompressible Navier–Stokes in 3D, from a perturbed Taylor–Green vortex: u_t = u × ω − ∇P + ν Δu, ∇·u = 0."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.pde import PDE, Term
from bench.core.simulator import Points
from bench.numerics.grid import FourierGrid
from bench.numerics.random_fields import random_series

from .stability import ScaledSteps


def cross(first: Sequence[Tensor], second: Sequence[Tensor], dim: int) -> Tensor:
    """The cross product of two vectors that are given by their components, stacked along `dim`."""
    pairs = (1, 2), (2, 0), (0, 1)
    return torch.stack([(first[i] * second[j]).addcmul_(first[j], second[i], value=-1) for i, j in pairs], dim)


class NavierStokes3D(ScaledSteps, PDE):
    name = "ns-3d"
    label = "3D-NS"
    version = 1
    dims = 3
    channels = ("u", "v", "w")
    coarsening = "truncate"
    max_tail = 0.03  # the last modes are not stored
    conserved = (0, 1, 2)
    conditioning = ("nu",)
    rank_step = 20
    presets = {
        "smoke": {"points": 16, "nu": 0.1},
        "quick": {"points": 48, "grid": 24},
    }

    nu: NonNegativeFloat = 0.01
    perturbation: NonNegativeFloat = 0.5  # its RMS speed over that of the vortex
    length: PositiveFloat = 2 * math.pi
    dt: PositiveFloat = 0.25
    points: Points = 64
    substeps: PositiveInt = 4
    train_steps: PositiveInt = 20
    test_steps: PositiveInt = 40

    def linear(self, grid: FourierGrid) -> Tensor:
        return -self.nu * grid.k2

    def nonlinear(self, grid: FourierGrid) -> Term:
        ik = torch.stack(torch.broadcast_tensors(*grid.ik))
        gradient = ik * torch.where(grid.k2 > 0, 1 / grid.k2, 0)

        def term(velocity: Tensor) -> Tensor:
            vorticity = grid.inverse(cross(grid.ik, velocity.unbind(1), 1))
            force = grid.forward(cross(grid.inverse(velocity).unbind(1), vorticity.unbind(1), 1))
            divergence = (ik[0] * force[:, 0]).addcmul_(ik[1], force[:, 1]).addcmul_(ik[2], force[:, 2])
            return force.addcmul_(gradient, divergence[:, None])  # the pressure removes it

        return term

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        """(sin x cos y cos z, −cos x sin y cos z, 0), plus the curl of a random field with modes to ±2."""
        x, y, z = (2 * math.pi / self.length * axis for axis in grid.x)
        u, v = x.sin() * y.cos() * z.cos(), -x.cos() * y.sin() * z.cos()
        vortex = torch.stack([u, v, torch.zeros_like(u)])
        potential = [grid.forward(random_series(grid, rng, 2, lambda m: np.exp(-(m**2) / 2)).real) for _ in range(3)]
        swirl = grid.inverse(cross(grid.ik, potential, 0))
        return vortex + self.perturbation * vortex.norm() / swirl.norm() * swirl
