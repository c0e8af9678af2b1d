"""Allen–Cahn: u_t = ε u_xx + γ (u − u³)."""

from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.pde import PDE, Term
from bench.core.simulator import Points
from bench.numerics.grid import FourierGrid
from bench.numerics.random_fields import random_waves

from .weak import weaken


class AllenCahn(PDE):
    name = "allen-cahn"
    label = "1D-AC"
    version = 1
    conditioning = ("epsilon", "gamma")
    rank_step = 100

    first_fields = "epsilon gamma"

    epsilon: NonNegativeFloat = 1e-4
    gamma: NonNegativeFloat = 5.0
    length: PositiveFloat = 1.0
    dt: PositiveFloat = 0.01
    points: Points = 1024
    substeps: PositiveInt = 1
    # The reaction is pointwise, so collocation is stable; on 256 points, truncating it is 20 times less accurate.
    dealias: bool = False
    band: PositiveInt = 4  # the highest mode of an initial state

    def linear(self, grid: FourierGrid) -> Tensor:
        return self.gamma - self.epsilon * grid.k2

    def nonlinear(self, grid: FourierGrid) -> Term:
        return lambda u: grid.forward(grid.inverse(u).pow(3).mul_(-self.gamma))

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        return random_waves(grid, rng, modes=self.band)


class WeakAllenCahn(AllenCahn):
    """Allen–Cahn from an RMS of 7.5e-6, where it is linear."""

    name = "allen-cahn-weak"
    label = "1D-AC (weak)"
    version = 1

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        return weaken(super().initial(grid, rng))
