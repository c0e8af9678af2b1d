"""Complex Ginzburg–Landau: A_t = A + (1 + ib) ΔA − (1 + ic) |A|² A."""

import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.pde import PDE, Term
from bench.core.simulator import Points
from bench.numerics.grid import FourierGrid
from bench.numerics.random_fields import random_series


class GinzburgLandau(PDE):
    name = "cgl"
    label = "2D-CGL"
    version = 1
    dims = 2
    channels = ("re", "im")
    complex_field = True
    conditioning = ("b", "c")
    rank_step = 20

    first_fields = "b c"

    b: float = 2.0
    c: float = -2.0
    length: PositiveFloat = 32.0
    dt: PositiveFloat = 0.1
    points: Points = 128
    substeps: PositiveInt = 5
    train_steps: PositiveInt = 20

    def linear(self, grid: FourierGrid) -> Tensor:
        return 1 - (1 + 1j * self.b) * grid.k2

    def nonlinear(self, grid: FourierGrid) -> Term:
        def term(spectrum: Tensor) -> Tensor:
            field = grid.inverse(spectrum)
            return grid.forward(field.conj_physical().mul_(field).mul_(field).mul_(-1 - 1j * self.c))

        return term

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        field = random_series(grid, rng, 6, lambda m: np.exp(-(m**2) / 18))
        field *= 0.7 / field.abs().square().mean().sqrt()
        return torch.stack([field.real, field.imag])
