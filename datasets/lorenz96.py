"""Two-scale Lorenz 96, of which only the slow ring X is seen.

X_k′ = X_{k−1} (X_{k+1} − X_{k−2}) − X_k + F − h c Ȳ_k
Y_j′ / c = −b Y_{j+1} (Y_{j+2} − Y_{j−1}) − Y_j + (h / J) X_k

The fast variables Y form one ring, J of them to each X_k, and Ȳ_k is the mean of those J.
"""

from typing import Annotated

import torch
from numpy.random import Generator
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.simulator import Points, Simulator
from bench.numerics.grid import FourierGrid


class Lorenz96(Simulator):
    """Two-scale Lorenz 96, of which only the slow ring is seen.

    A state is (1 + J, K): X, and under each X_k its own fast variables.
    """

    name = "lorenz96"
    label = "Lorenz 96"
    version = 1
    channels = ("x",)
    periodic = True
    batched = True
    coarsening = None
    conditioning = ("drive", "coupling")
    rank_step = 10
    presets = {"smoke": {"warm_up": 10}}

    drive: float = 10.0  # F
    coupling: float = 1.0  # h
    amplitude_ratio: PositiveFloat = 10.0  # b
    speed_ratio: PositiveFloat = 10.0  # c
    fast: Annotated[int, Field(ge=2, le=1024)] = 10  # J
    length: PositiveFloat = 36.0
    dt: PositiveFloat = 0.1
    points: Points = 36  # K
    substeps: PositiveInt = 25
    warm_up: NonNegativeInt = 40

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        state = torch.from_numpy(rng.standard_normal((1 + self.fast, *grid.shape)))
        return torch.cat([2.5 + 3 * state[:1], 0.1 * state[1:]])

    def observe(self, state: Tensor) -> Tensor:
        return state[:, :1]

    def state_from(self, field: Tensor) -> Tensor:
        """The fast variables start from rest, and settle within a frame or two."""
        return torch.cat([field, field.new_zeros(len(field), self.fast, field.shape[2])], 1)

    def tendency(self, state: Tensor) -> Tensor:
        # Chaos magnifies any rounding, so nothing is fused or summed in an order that depends on the batch's size.
        x, y = state[:, :1], state[:, 1:]
        mean = sum(y.split(1, 1), torch.zeros_like(x)) / self.fast
        slow = x.roll(1, 2) * (x.roll(-1, 2) - x.roll(2, 2)) - x + self.drive - self.coupling * self.speed_ratio * mean
        ring = torch.cat([y[:, -1:].roll(1, 2), y, y[:, :2].roll(-1, 2)], 1)
        quick = (ring[:, :-3] - ring[:, 3:]).mul_(ring[:, 2:-1]).mul_(self.amplitude_ratio).sub_(y)
        return torch.cat([slow, quick.add_(self.coupling / self.fast * x).mul_(self.speed_ratio)], 1)

    def step(self, state: Tensor, dt: float) -> Tensor:
        """The classical Runge–Kutta step."""
        first = self.tendency(state)
        second = self.tendency((dt / 2 * first).add_(state))
        third = self.tendency((dt / 2 * second).add_(state))
        fourth = self.tendency((dt * third).add_(state))
        return second.add_(third).mul_(2).add_(first).add_(fourth).mul_(dt / 6).add_(state)
