"""Gray–Scott: A_t = 2D ΔA − AB² + f (1 − A), B_t = D ΔB + AB² − (f + k) B."""

from itertools import product

import torch
from numpy.random import Generator
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.pde import PDE, Term
from bench.core.simulator import Points
from bench.core.trajectories import Split
from bench.numerics.grid import FourierGrid

# Patterns form in a narrow band of the (f, k) plane. These are places along it and across it, from −1 to 1.
# No two splits share a place, and the held-out places lie between those of training.
PLACES: dict[Split, list[tuple[float, float]]] = {
    "train": [(along, across) for across, along in product((0, -1, 1), (-1, 1, -1 / 3, 1 / 3))],
    "valid": [(-0.5, 0.4), (0.5, -0.4), (-0.15, -0.6), (0.85, 0.6)],
    "test": [(-0.7, -0.5), (0.7, 0.5), (0, 0.5), (0.15, -0.5)],
}
HALF_LENGTH, SLOPE, HALF_WIDTH = 0.008, 0.4, 0.002  # of the band: in f, as dk / df, and in k


class GrayScott(PDE):
    name = "gray-scott"
    label = "2D-Gray–Scott"
    version = 1
    dims = 2
    channels = ("a", "b")
    conditioning = ("feed", "kill")
    rank_step = 50
    rank_metric = "vrmse"  # A is mostly its mean, and B is much smaller, so each is measured by its own spread

    feed: PositiveFloat = 0.032  # f and k in the middle of the band
    kill: NonNegativeFloat = 0.06
    spread: NonNegativeFloat = 1.0  # how much of the band the trajectories cover; 0 gives all the same f and k
    diffusivity: NonNegativeFloat = 1e-5
    length: PositiveFloat = 0.64
    dt: PositiveFloat = 5.0
    points: Points = 64
    substeps: PositiveInt = 2
    dealias: bool = False  # the reaction is pointwise, as in Allen–Cahn
    warm_up: NonNegativeInt = 10
    train_steps: PositiveInt = 50
    test_steps: PositiveInt = 50

    def variants(self, split: Split) -> list[dict[str, float]]:
        return [
            {
                "feed": self.feed + self.spread * HALF_LENGTH * along,
                "kill": self.kill + self.spread * (SLOPE * HALF_LENGTH * along + HALF_WIDTH * across),
            }
            for along, across in PLACES[split]
        ]

    def linear(self, grid: FourierGrid) -> Tensor:
        diffusion = self.diffusivity * grid.k2
        return -torch.stack([2 * diffusion + self.feed, diffusion + self.feed + self.kill])

    def nonlinear(self, grid: FourierGrid) -> Term:
        supply = grid.forward(torch.full(grid.shape, self.feed, dtype=grid.dtype, device=grid.device))

        def term(spectrum: Tensor) -> Tensor:
            a, b = grid.inverse(spectrum).unbind(1)
            reaction = grid.forward((b * b).mul_(a))
            return torch.stack([supply - reaction, reaction], 1)

        return term

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        """Three to eight round patches of (A, B) = (0.5, 0.25) in (1, 0), with radii U(0.03, 0.07)."""
        outside = torch.ones(grid.shape, dtype=grid.dtype)
        for _ in range(rng.integers(3, 9)):
            radius = rng.uniform(0.03, 0.07)
            x, y = (self.length / torch.pi * torch.sin(torch.pi * (x / self.length - rng.uniform())) for x in grid.x)
            outside *= 1 - torch.exp(-(((x**2 + y**2) / radius**2) ** 2))
        return torch.stack([0.5 + 0.5 * outside, 0.25 * (1 - outside)])
