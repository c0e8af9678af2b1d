"""Shallow water: h_t + ∇·(h u) = 0, u_t + (u·∇) u + g ∇h = 0."""

import math

import torch
from numpy.random import Generator
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.pde import PDE, Term
from bench.core.simulator import Points
from bench.numerics.grid import FourierGrid


class ShallowWater(PDE):
    name = "swe"
    label = "2D-SWE"
    version = 1
    dims = 2
    channels = ("h", "u", "v")
    conserved = (0,)
    conditioning = ("g",)
    rank_step = 20
    rank_metric = "vrmse"  # the depth at rest would fill the norm of rel_l2, and hide the waves

    first_fields = "g"

    g: PositiveFloat = 1.0
    length: PositiveFloat = 2 * math.pi
    dt: PositiveFloat = 0.1
    points: Points = 64
    substeps: PositiveInt = 4
    train_steps: PositiveInt = 20

    def linear(self, grid: FourierGrid) -> Tensor:
        # Gravity waves couple the channels, so they belong to the other term and the scheme is plain RK4.
        return torch.zeros_like(grid.k2)

    def nonlinear(self, grid: FourierGrid) -> Term:
        dx, dy = (-ik for ik in grid.ik)

        def term(state: Tensor) -> Tensor:
            # Rotational form: u_t = ζ (v, −u) − ∇(g h + |u|² / 2), with vorticity ζ.
            h, u, v = grid.inverse(state).unbind(1)
            curl = grid.inverse((dy * state[:, 1]).addcmul_(dx, state[:, 2], value=-1))
            head = grid.forward((self.g * h).addcmul_(u, u, value=0.5).addcmul_(v, v, value=0.5))
            mass = grid.forward(h * u).mul_(dx).addcmul_(dy, grid.forward(h * v))
            along_x = grid.forward(curl * v).addcmul_(dx, head)
            along_y = (dy * head).sub_(grid.forward(curl * u))
            return torch.stack([mass, along_x, along_y], 1)

        return term

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        """At rest, with four periodic Gaussian bumps on a depth of 1."""
        state = torch.zeros(3, *grid.shape, dtype=grid.dtype)
        state[0] = 1
        images = self.length * torch.arange(-2, 3, dtype=grid.dtype)
        for _ in range(4):
            height, width = rng.uniform(0.025, 0.1), rng.uniform(0.5, 1)
            along_x, along_y = (
                torch.exp(-((x[..., None] - rng.uniform(0, self.length) + images) ** 2) / (2 * width**2)).sum(-1)
                for x in grid.x
            )
            state[0] += height * along_x * along_y
        return state
