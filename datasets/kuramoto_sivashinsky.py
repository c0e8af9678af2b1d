"""Kuramoto–Sivashinsky: u_t + u u_x + u_xx + u_xxxx = 0."""

from numpy.random import Generator
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.pde import PDE, Term
from bench.core.simulator import Points
from bench.numerics.grid import FourierGrid
from bench.numerics.random_fields import random_waves

from .burgers import advection


class KuramotoSivashinsky(PDE):
    name = "ks"
    label = "1D-KS"
    version = 1
    conserved = (0,)
    rank_step = 100

    first_fields = ""

    length: PositiveFloat = 64.0
    dt: PositiveFloat = 0.1
    points: Points = 1024
    substeps: PositiveInt = 2
    warm_up: NonNegativeInt = 500  # to t = 50, on the chaotic attractor
    test_steps: PositiveInt = 300

    def linear(self, grid: FourierGrid) -> Tensor:
        return grid.k2 - grid.k2**2

    def nonlinear(self, grid: FourierGrid) -> Term:
        return advection(grid)

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        return random_waves(grid, rng, modes=8)
