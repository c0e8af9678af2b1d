"""APEBench's four 1D scenarios (arXiv 2411.00180, version 0.1.1), by its own time-stepping.

Each is u_t = a₂ u_xx + a₃ u_xxx + a₄ u_xxxx + b (u²)_x + c (u_x² − its mean), in units of cells and frames.
"""

import math
from collections.abc import Callable
from typing import ClassVar

import torch
from numpy.random import Generator
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.simulator import Points, Simulator
from bench.numerics.grid import FourierGrid

MODES = 5  # of the initial state
PROTOCOL = {"train": 50, "valid": 10, "test": 30, "steps": 10_000, "batch": 20}  # APEBench has no validation split


class _Scenario(Simulator):
    periodic = True
    batched = True
    coarsening = None  # the map is defined on these points, and is not a converged solution
    conserved = (0,)
    rank_step = 100
    presets = {"quick": PROTOCOL, "paper": PROTOCOL}
    derivatives: ClassVar[dict[int, float]]  # a, by the order of the derivative
    convection: ClassVar[float] = 0.0  # b
    gradient_norm: ClassVar[float] = 0.0  # c

    length: PositiveFloat = 160.0
    dt: PositiveFloat = 1.0
    points: Points = 160
    train_steps: PositiveInt = 50
    test_steps: PositiveInt = 200

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        amplitudes, phases = rng.uniform(-1, 1, MODES), rng.uniform(0, 2 * math.pi, MODES)
        angle = 2 * math.pi / self.length * grid.x[0]
        u = torch.stack([amplitudes[k] * torch.cos((k + 1) * angle + phases[k]) for k in range(MODES)]).sum(0)
        return (u / u.abs().max())[None]

    def stepper(self, grid: FourierGrid, dt: float) -> Callable[[Tensor], Tensor]:
        """One step of ETDRK2, which is exact where the equation is linear."""
        ik = 1j * grid.k[0].double()
        z = dt * torch.stack([a * ik**order for order, a in self.derivatives.items()]).sum(0)
        # The φ functions are means over a circle around z. APEBench keeps only their real parts, so where z is
        # complex, as for KdV, its data solves no such equation, and an accurate integrator cannot stand in.
        circle = z[:, None] + torch.exp(2j * math.pi / 16 * (torch.arange(16, device=z.device).double() + 0.5))
        phi1 = dt * ((circle.exp() - 1) / circle).mean(1).real.to(grid.dtype)
        phi2 = dt * ((circle.exp() - 1 - circle) / circle**2).mean(1).real.to(grid.dtype)
        carry, ik = z.exp().to(grid.dtype.to_complex()), ik.to(grid.dtype.to_complex())
        kept = grid.modes[0] <= 2 / 3 * (grid.shape[0] // 2) - 1  # of a product's factors; its result is not cut

        def nonlinear(spectrum: Tensor) -> Tensor:
            u, slope = grid.inverse(kept * spectrum), grid.inverse(kept * ik * spectrum)
            steepness = slope.square() - slope.square().mean(-1, keepdim=True)
            return self.convection * ik * grid.forward(u.square()) + self.gradient_norm * grid.forward(steepness)

        def step(u: Tensor) -> Tensor:
            spectrum = grid.forward(u)
            first = nonlinear(spectrum)
            guess = carry * spectrum + phi1 * first
            return grid.inverse(guess + phi2 * (nonlinear(guess) - first))

        return step


class Dispersion(_Scenario):
    """APEBench's diff_disp: u_t = u_xxx."""

    name = "apebench-dispersion"
    label = "APEBench dispersion"
    version = 1
    derivatives = {3: 1.0}


class Burgers(_Scenario):
    """APEBench's diff_burgers: u_t = 0.75 u_xx − 0.75 (u²)_x."""

    name = "apebench-burgers"
    label = "APEBench Burgers"
    version = 1
    derivatives = {2: 0.75}
    convection = -0.75


class KortewegDeVries(_Scenario):
    """APEBench's diff_kdv: its own step for u_t = −3.5 u_xxx − 1.125 u_xxxx − (u²)_x."""

    name = "apebench-kdv"
    label = "APEBench KdV"
    version = 1
    derivatives = {3: -3.5, 4: -1.125}
    convection = -1.0


class KuramotoSivashinsky(_Scenario):
    """APEBench's diff_ks: u_t = −0.6 u_xx − 1.875 u_xxxx − 3 (u_x² − its mean)."""

    name = "apebench-ks"
    label = "APEBench KS"
    version = 1
    derivatives = {2: -0.6, 4: -1.875}
    gradient_norm = -3.0

    warm_up: NonNegativeInt = 500
