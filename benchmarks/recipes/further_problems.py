"""Problems outside the leaderboard, on which AFNO-G's forcing, walls, masks and parameters were developed."""

import math

import numpy as np

import bench


class Harvest(bench.Simulator):
    """Fisher's equation between a wall that is held at 1 and a closed one, under a moving harvest."""

    name = "harvest"
    version = 1
    batched = True
    points: int = 128
    dt: float = 0.02
    substeps: int = 4

    def inputs(self, grid, rng):
        speed, phase = rng.uniform(1, 4), rng.uniform(0, 2 * math.pi)
        return {"effort": lambda t: 6 * np.exp(-(((grid.x[0] - 0.5 - 0.4 * math.sin(speed * t + phase)) / 0.1) ** 2))}

    def initial(self, grid, rng):
        return 1 / (1 + np.exp(sum(rng.normal() * 2 * np.sin(math.pi * m * grid.x[0]) for m in range(1, 7))))

    def step(self, u, grid, dt, effort):
        padded = np.concatenate([2 - u[..., :1], u, u[..., -1:]], -1)
        return u + dt * (1e-3 * np.diff(padded, 2) / grid.spacing[0] ** 2 + u * (3 * (1 - u) - effort.reshape(u.shape)))


class CahnHilliard(bench.PDE):
    """u_t = (u³ − u − γ u_xx)_xx, tested at values of γ that training never saw."""

    name = "cahn-hilliard"
    version = 1
    conditioning = ("gamma",)
    gamma: float = 1.0
    length: float = 64.0
    dt: float = 0.2
    substeps: int = 8

    def variants(self, split):
        return [{"gamma": gamma} for gamma in ((0.6, 0.9, 1.3, 1.8) if split == "train" else (0.75, 1.5))]

    def linear(self, grid):
        return grid.k2 - self.gamma * grid.k2**2

    def nonlinear(self, grid):
        return lambda u: -grid.k2 * grid.forward(grid.inverse(u) ** 3)

    def initial(self, grid, rng):
        return 0.7 * bench.random_waves(grid, rng, modes=10)


class Islands(bench.Simulator):
    """A dye that drifts and spreads past round islands, which absorb it and are masked."""

    name = "islands"
    version = 1
    dims = 2
    periodic = True
    points: int = 32
    dt: float = 0.02
    substeps: int = 4
    train_steps: int = 20
    test_steps: int = 20

    def inputs(self, grid, rng):
        distances = [np.hypot(grid.x[0] - x, grid.x[1] - y) for x, y in rng.uniform(0.15, 0.85, (3, 2))]
        return {"mask": np.min(distances, 0) > 0.1}

    def initial(self, grid, rng, mask):
        (a, b), (x, y) = rng.uniform(0, 1, 2), grid.x
        return mask * (1 + np.sin(2 * math.pi * (x + a)) * np.cos(2 * math.pi * (y + b)))

    def step(self, u, grid, dt, mask):
        h, around = grid.spacing[0], sum(np.roll(u, shift, axis) for shift in (1, -1) for axis in (-1, -2))
        return mask * (u + dt * (0.005 * (around - 4 * u) / h**2 - 0.5 * (u - np.roll(u, 1, -1)) / h))
