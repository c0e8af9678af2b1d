"""Kolmogorov flow for the vorticity: ω_t + (u, v)·∇ω = ν Δω − drag · ω − 4 cos 4y, seen through its large scales.

The velocity is pushed along x by sin 4y.
"""

import math

import numpy as np
import torch
from numpy.random import Generator
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.pde import PDE, Term
from bench.core.simulator import Points
from bench.numerics.grid import FourierGrid
from bench.numerics.random_fields import random_series

from .navier_stokes import vorticity_transport
from .stability import ScaledSteps


class Kolmogorov(ScaledSteps, PDE):
    name = "kolmogorov"
    label = "2D-Kolmogorov"
    version = 1
    dims = 2
    channels = ("vorticity",)
    coarsening = "truncate"
    max_tail = 0.03  # only modes far below the last ones are stored
    forced = True
    conserved = (0,)
    conditioning = ("nu", "drag")
    rank_step = 10
    presets = {
        "smoke": {"points": 64, "nu": 0.03, "warm_up": 5},
        "quick": {"points": 128, "grid": 32, "train": 32, "valid": 4, "test": 8},
        "paper": {"train": 256, "valid": 32, "test": 64},
    }

    nu: NonNegativeFloat = 5e-3
    drag: NonNegativeFloat = 0.1
    length: PositiveFloat = 2 * math.pi
    dt: PositiveFloat = 0.1
    points: Points = 256
    substeps: PositiveInt = 20
    warm_up: NonNegativeInt = 100

    def linear(self, grid: FourierGrid) -> Tensor:
        return -self.nu * grid.k2 - self.drag

    def nonlinear(self, grid: FourierGrid) -> Term:
        k = 8 * math.pi / self.length
        return vorticity_transport(grid, -k * torch.cos(k * grid.x[1]).expand(grid.shape))

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        """Normal modes to ±8 with weight |m| exp(−|m|² / 8), at about the RMS of the developed flow."""
        field = random_series(grid, rng, 8, lambda m: m * np.exp(-(m**2) / 8)).real
        return (4 * field / field.square().mean().sqrt())[None]
