"""Korteweg–de Vries: u_t + u u_x + u_xxx = 0."""

import math

import torch
from numpy.random import Generator
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.pde import PDE, Term
from bench.core.simulator import Points
from bench.numerics.grid import FourierGrid

from .burgers import advection


class KortewegDeVries(PDE):
    name = "kdv"
    label = "1D-KdV"
    version = 1
    conserved = (0,)
    rank_step = 100

    length: PositiveFloat = 128.0
    dt: PositiveFloat = 0.4
    points: Points = 512
    substeps: PositiveInt = 16
    warm_up: NonNegativeInt = 25  # to t = 10, when the waves have steepened and begin to break into solitons
    test_steps: PositiveInt = 200

    def linear(self, grid: FourierGrid) -> Tensor:
        return -(grid.ik[0] ** 3)

    def nonlinear(self, grid: FourierGrid) -> Term:
        return advection(grid)

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        """Ten sines of modes 1 to 3 with amplitudes U(−0.5, 0.5), scaled to a max abs of U(0.75, 1.25)."""
        amplitude, phase = (torch.from_numpy(rng.uniform(-bound, bound, (10, 1))) for bound in (0.5, math.pi))
        modes = torch.from_numpy(rng.integers(1, 4, (10, 1)))
        field = (amplitude * torch.sin(2 * math.pi / self.length * modes * grid.x[0] + phase)).sum(0, keepdim=True)
        return field * (rng.uniform(0.75, 1.25) / field.abs().max())
