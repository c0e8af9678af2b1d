"""The spectral case of a simulator: u_t = L u + N(u) on a periodic box, with L diagonal in Fourier space."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.simulator import Points, Simulator
from bench.numerics.grid import FourierGrid
from bench.numerics.resample import Coarsening

Term = Callable[..., Tensor]


class PDE(Simulator):
    """A subclass defines `linear`, `nonlinear` and `initial`, in torch, and is solved by ETDRK4 in one to three axes.

        class Burgers(bench.PDE):
            nu: float = 0.01
            length: float = 1.0
            dt: float = 0.01

            def linear(self, grid):
                return -self.nu * grid.k2

            def nonlinear(self, grid):
                return lambda spectrum: -0.5j * grid.k[0] * grid.forward(grid.inverse(spectrum) ** 2)

            def initial(self, grid, rng):
                return bench.random_waves(grid, rng, modes=4)  # (channel, *grid)

    `grid` also has the wavenumbers `k`, one broadcastable tensor an axis, and `k2` = |k|². `grid.forward` takes a
    field (..., *grid) to its spectrum (..., *modes), and `grid.inverse` takes it back.
    All else is as for a `Simulator`. Data that the solver's grid does not resolve is refused.
    """

    periodic = True
    batched = True
    coarsening: ClassVar[Coarsening | None] = "sample"
    complex_field: ClassVar[bool] = False  # the two channels are one field's real and imaginary parts
    max_tail: ClassVar[float] = 1e-2  # the most of a field's norm that may lie in the last tenth of the modes

    first_fields = "dealias"

    length: PositiveFloat
    points: Points = 256
    substeps: PositiveInt = 4
    dealias: bool = True  # by the 2/3 rule

    @abstractmethod
    def linear(self, grid: FourierGrid) -> Tensor:
        """The symbol of L, broadcastable to a spectrum (channel, *modes)."""

    def nonlinear(self, grid: FourierGrid) -> Term:
        """N, as a function from a spectrum (batch, channel, *modes) to a new one. The solver dealiases it.

        After the spectrum, the function may name any of `inputs`, and gets each as (batch, 1, *grid).
        """
        return lambda spectrum: torch.zeros_like(spectrum)

    def _check_scheme(self) -> None:
        if not all(self.axis_periodic()):
            raise ValueError("a bench.PDE is periodic; for walls, subclass bench.Simulator")
