"""Incompressible Navier–Stokes for the vorticity: ω_t + (u, v)·∇ω = ν Δω + f.

Here −Δψ = ω, (u, v) = (ψ_y, −ψ_x) and f = forcing · (sin + cos)(2π (x + y) / L).
"""

import math
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from torch import Tensor

from bench.core.pde import PDE, Term
from bench.core.simulator import Points
from bench.numerics.grid import FourierGrid
from bench.numerics.random_fields import random_series


def vorticity_transport(grid: FourierGrid, force: Tensor) -> Term:
    """force − (u, v)·∇ω, for a force that is given on the grid."""
    dx, dy = grid.ik
    stream = torch.where(grid.k2 > 0, 1 / grid.k2, 0)
    velocity = torch.stack([dy * stream, -dx * stream])
    # (u, v)·∇ω = ∂x∂y (v² − u²) + (∂x² − ∂y²)(u v), which takes four transforms in place of five.
    mixed, split, source = -dx * dy, dy * dy - dx * dx, grid.forward(force)

    def term(vorticity: Tensor) -> Tensor:
        u, v = grid.inverse(vorticity * velocity).split(1, dim=1)
        squares, product = grid.forward((v * v).addcmul_(u, u, value=-1)), grid.forward(u * v)
        return torch.addcmul(source, mixed, squares).addcmul_(split, product)

    return term


class NavierStokes(PDE):
    name = "ns"
    label = "2D-NS"
    version = 1
    dims = 2
    channels = ("vorticity",)
    forced = True
    conserved = (0,)
    conditioning = ("nu",)
    rank_step = 20

    first_fields = "nu forcing"

    nu: NonNegativeFloat = 1e-3  # 1 / Re
    forcing: float = 0.1
    length: PositiveFloat = 1.0
    dt: PositiveFloat = 1.0
    points: Points = 64
    substeps: PositiveInt = 32
    train_steps: PositiveInt = 20

    @model_validator(mode="before")
    @classmethod
    def _resolve_thin_filaments(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Past Re = 2500, 64² no longer meets the convergence bound."""
        nu = given.get("nu")
        return {"points": 128, "substeps": 64} | given if isinstance(nu, int | float) and nu < 4e-4 else given

    def linear(self, grid: FourierGrid) -> Tensor:
        return -self.nu * grid.k2

    def nonlinear(self, grid: FourierGrid) -> Term:
        phase = 2 * math.pi / self.length * (grid.x[0] + grid.x[1])
        return vorticity_transport(grid, self.forcing * (phase.sin() + phase.cos()))

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        """The field of Li et al. (2021), N(0, 2·7³ (−Δ + 49)^−2.5), in the modes that 64² resolves."""

        def weight(m: np.ndarray) -> np.ndarray:
            return (m > 0) * math.sqrt(2) * 7**1.5 * (4 * math.pi**2 * m**2 + 49) ** -1.25

        return random_series(grid, rng, 21, weight).real[None]
