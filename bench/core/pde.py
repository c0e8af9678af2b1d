"""The contract of a PDE: u_t = L u + N(u) on a periodic box, with L diagonal in Fourier space."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, ClassVar

import torch
from numpy.random import Generator
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.settings import Settings
from bench.numerics.grid import FourierGrid

Term = Callable[[Tensor], Tensor]
Points = Annotated[int, Field(ge=4)]


class PDE(Settings):
    """Fields are coefficients and numerics, and their defaults are the protocol."""

    name: ClassVar[str]
    label: ClassVar[str]  # in tables; the name if not given
    version: ClassVar[int]  # raise it when the data changes; without it, any edit invalidates cached data
    dims: ClassVar[int] = 1
    channels: ClassVar[tuple[str, ...]] = ("u",)
    complex_field: ClassVar[bool] = False  # the two channels are one field's real and imaginary parts
    forced: ClassVar[bool] = False  # the equation depends on position
    conserved: ClassVar[tuple[int, ...]] = ()  # channels whose spatial mean stays constant
    conditioning: ClassVar[tuple[str, ...]] = ()  # coefficients that conditioned models are given

    first_fields = "length dt points substeps dealias warm_up train_steps test_steps"

    length: PositiveFloat
    dt: PositiveFloat  # between frames
    points: Points = 256  # per axis of the solver's grid
    substeps: PositiveInt = 4  # solver steps a frame
    dealias: bool = True  # by the 2/3 rule
    warm_up: NonNegativeInt = 0  # frames run and discarded before a trajectory starts
    train_steps: PositiveInt = 100
    test_steps: PositiveInt = 100

    @abstractmethod
    def linear(self, grid: FourierGrid) -> Tensor:
        """The symbol of L, broadcastable to a spectrum (channel, *modes)."""

    def nonlinear(self, grid: FourierGrid) -> Term:
        """N, as a function from a spectrum (batch, channel, *modes) to a new one. The solver dealiases it."""
        return torch.zeros_like

    @abstractmethod
    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        """One random initial state, (channel, *grid)."""
