"""Viscous Burgers: u_t + u u_x = ν u_xx."""

import math

from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.pde import PDE, Term
from bench.core.simulator import Points
from bench.numerics.grid import FourierGrid
from bench.numerics.random_fields import random_waves

from .weak import weaken


def advection(grid: FourierGrid) -> Term:
    """−u u_x, as −(u²/2)_x."""
    slope = -0.5 * grid.ik[0]
    return lambda u: grid.forward(grid.inverse(u).square()).mul_(slope)


class Burgers(PDE):
    name = "burgers"
    label = "1D-Burgers"
    version = 1
    conserved = (0,)
    conditioning = ("nu",)
    rank_step = 100

    first_fields = "nu"

    nu: NonNegativeFloat = 0.01
    length: PositiveFloat = 2 * math.pi
    dt: PositiveFloat = 0.01
    points: Points = 1024
    substeps: PositiveInt = 2
    test_steps: PositiveInt = 600
    band: PositiveInt = 4  # the highest mode of an initial state

    def linear(self, grid: FourierGrid) -> Tensor:
        return -self.nu * grid.k2

    def nonlinear(self, grid: FourierGrid) -> Term:
        return advection(grid)

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        return random_waves(grid, rng, modes=self.band)


class WeakBurgers(Burgers):
    """Burgers from an RMS of 7.5e-6, where it is linear."""

    name = "burgers-weak"
    label = "1D-Burgers (weak)"
    version = 1

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        return weaken(super().initial(grid, rng))
