"""Sound in a closed box of layered density: p_t + K ∇·u = 0, u_t + ∇p / ρ(x, y) = 0.

The scheme is leapfrog on a staggered grid. A state holds each cell's pressure, and the velocity through its far face
on each axis. The last face is a wall, where it is zero, and stands for the first wall too.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.simulator import Points
from bench.numerics.grid import FourierGrid

from .stability import ScaledSteps


class Acoustics(ScaledSteps):
    name = "acoustics"
    label = "2D-Acoustics"
    version = 1
    dims = 2
    channels = ("p", "u", "v")
    batched = True
    conserved = (0,)
    conditioning = ("modulus",)
    rank_step = 20
    presets = {"smoke": {"points": 32}}

    modulus: PositiveFloat = 4.0  # K
    length: PositiveFloat = 2.0
    dt: PositiveFloat = 0.03
    points: Points = 256
    substeps: PositiveInt = 12  # stable for a speed of sound up to 2.2
    train_steps: PositiveInt = 30
    test_steps: PositiveInt = 60

    def inputs(self, grid: FourierGrid, rng: Generator) -> dict[str, Tensor]:
        """Two to five parallel layers at a random angle, with densities U(1, 7)."""
        count, angle = rng.integers(2, 6), rng.uniform(0, math.pi)
        levels, cuts = rng.uniform(1, 7, count), np.sort(rng.uniform(-0.4, 0.4, count - 1)) * self.length
        x, y = (axis - self.length / 2 for axis in grid.x)
        depth = math.cos(angle) * x + math.sin(angle) * y
        density = torch.full_like(depth, levels[0])
        for jump, cut in zip(np.diff(levels), cuts, strict=True):
            density += jump * ((depth - cut) / grid.spacing[0] + 0.5).clamp(0, 1)  # by the share of a cell past the cut
        return {"density": density}

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        """At rest, with one to four Gaussian pulses of height ±U(0.5, 2) and deviation U(6, 12) % of the box."""
        state = torch.zeros(3, *grid.shape, dtype=grid.dtype)
        for _ in range(rng.integers(1, 5)):
            height, width = rng.choice([-1, 1]) * rng.uniform(0.5, 2), rng.uniform(0.06, 0.12)
            along_x, along_y = (
                torch.exp(-(((x / self.length - rng.uniform(0.2, 0.8)) / width) ** 2) / 2) for x in grid.x
            )
            state[0] += height * along_x * along_y
        return state

    def stepper(self, grid: FourierGrid, dt: float, density: Tensor) -> Callable[[Tensor], Tensor]:
        dx, dy = grid.spacing
        push_x = -2 * dt / dx / (density[:, 1:] + density[:, :-1])
        push_y = -2 * dt / dy / (density[:, :, 1:] + density[:, :, :-1])
        squeeze_x, squeeze_y = (self.modulus * dt / (2 * size) for size in grid.spacing)

        def compress(p: Tensor, u: Tensor, v: Tensor) -> None:
            """Half a step of the pressure."""
            p.sub_(u, alpha=squeeze_x).sub_(v, alpha=squeeze_y)
            p[:, 1:].add_(u[:, :-1], alpha=squeeze_x)
            p[:, :, 1:].add_(v[:, :, :-1], alpha=squeeze_y)

        def step(state: Tensor) -> Tensor:
            p, u, v = state.unbind(1)
            compress(p, u, v)
            u[:, :-1].addcmul_(push_x, p.diff(dim=1))
            v[:, :, :-1].addcmul_(push_y, p.diff(dim=2))
            compress(p, u, v)
            return state

        return step

    def observe(self, state: Tensor) -> Tensor:
        """With the velocity in the middle of the cells."""
        p, u, v = state.unbind(1)
        return torch.stack([p, (u + u.roll(1, 1)) / 2, (v + v.roll(1, 2)) / 2], 1)

    def state_from(self, field: Tensor) -> Tensor:
        p, u, v = field.unbind(1)
        u, v = (u + u.roll(-1, 1)) / 2, (v + v.roll(-1, 2)) / 2
        u[:, -1], v[:, :, -1] = 0, 0
        return torch.stack([p, u, v], 1)
