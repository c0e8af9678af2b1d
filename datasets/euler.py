"""Compressible Euler: ρ_t + (ρu)_x = 0, (ρu)_t + (ρu² + p)_x = 0, E_t + (u (E + p))_x = 0.

Here E = p / (γ − 1) + ρu² / 2. The scheme is MUSCL–Hancock with the MC limiter and the HLLC flux, as in Toro's
"Riemann Solvers and Numerical Methods for Fluid Dynamics".
"""

from typing import Annotated

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.simulator import Points
from bench.numerics.grid import FourierGrid

from .stability import ScaledSteps


class Euler(ScaledSteps):
    name = "euler"
    label = "1D-Euler"
    version = 1
    channels = ("density", "momentum", "energy")
    periodic = True
    batched = True
    conserved = (0, 1, 2)
    conditioning = ("gamma",)
    rank_step = 50
    rank_metric = "mae"  # solutions with jumps converge in L1; a squared error sees little but where the shocks lie
    presets = {"smoke": {"points": 128}, "quick": {"points": 1024}}

    gamma: Annotated[float, Field(gt=1)] = 1.4
    length: PositiveFloat = 1.0
    dt: PositiveFloat = 0.005
    points: Points = 2048
    substeps: PositiveInt = 56  # stable for signals up to a speed of 5.5
    train_steps: PositiveInt = 50

    def initial(self, grid: FourierGrid, rng: Generator) -> Tensor:
        """The cell averages of two to four constant pieces, with ρ and p in U(0.3, 2) and u in U(−0.5, 0.5)."""
        count = rng.integers(2, 5)
        low, high = [[0.3], [-0.5], [0.3]], [[2.0], [0.5], [2.0]]
        density, velocity, pressure = torch.from_numpy(rng.uniform(low, high, (3, count)))
        pieces = torch.stack([density, density * velocity, self._energy(density, velocity, pressure)])
        cuts = torch.from_numpy(np.sort(rng.uniform(0, self.length, (count, 1)), axis=0))
        beyond = ((grid.x[0] - cuts) / grid.spacing[0] + 0.5).clamp(0, 1)  # the share of each cell past each cut
        return pieces[:, -1:] + (pieces - pieces.roll(1, 1)) @ beyond

    def _energy(self, density: Tensor, velocity: Tensor, pressure: Tensor) -> Tensor:
        return pressure / (self.gamma - 1) + 0.5 * density * velocity * velocity

    def step(self, state: Tensor, grid: FourierGrid, dt: float) -> Tensor:
        courant = dt / grid.spacing[0]
        density, momentum, energy = state.unbind(1)
        velocity = momentum / density
        pressure = (self.gamma - 1) * torch.addcmul(energy, momentum, velocity, value=-0.5)
        cells = torch.stack([density, velocity, pressure])
        half = _half_slopes(cells)
        # Half a step of the equations in ρ, u and p makes the values at the faces second order in time too.
        change = velocity * half
        change[0].addcmul_(density, half[1])
        change[1].addcdiv_(half[2], density)
        change[2].addcmul_(pressure, half[1], value=self.gamma)
        middle = torch.add(cells, change, alpha=-courant)
        # Near a vacuum a face's density or pressure could turn negative. Such a cell is taken as constant.
        positive = (middle[0] > half[0].abs()) & (middle[2] > half[2].abs())
        middle, half = torch.where(positive, middle, cells), half.mul_(positive)
        flux = self._flux(middle + half, (middle - half).roll(-1, -1))
        return state.add_(flux - flux.roll(1, -1), alpha=-courant)

    def _flux(self, left: Tensor, right: Tensor) -> Tensor:
        """HLLC: (batch, 3, face), from ρ, u and p on both sides of each face, (3, batch, face)."""
        sound_left, sound_right = ((self.gamma * side[2] / side[0]).sqrt_() for side in (left, right))
        slowest = torch.minimum(left[1] - sound_left, right[1] - sound_right)
        fastest = torch.maximum(left[1] + sound_left, right[1] + sound_right)
        mass_left, mass_right = left[0] * (slowest - left[1]), right[0] * (fastest - right[1])
        contact = (right[2] - left[2] + mass_left * left[1] - mass_right * right[1]) / (mass_left - mass_right)
        # The face lies on one side of the contact. Where that side's wave has not passed it, the flux is that side's.
        from_left = contact >= 0
        density, velocity, pressure = torch.where(from_left, left, right)
        wave = torch.where(from_left, slowest, fastest)
        contact = torch.where((slowest >= 0) | (fastest <= 0), velocity, contact)
        mass, gap = density * (wave - velocity), wave - contact
        star_pressure = torch.addcmul(pressure, mass, contact - velocity)
        work = star_pressure * contact
        star_energy = (self._energy(density, velocity, pressure) * (wave - velocity) - pressure * velocity + work) / gap
        carried = mass / gap * contact
        return torch.stack([carried, carried * contact + star_pressure, star_energy * contact + work], 1)


def _half_slopes(cells: Tensor) -> Tensor:
    """The change from the middle of each cell to its right face, by the monotonised central limiter."""
    behind = cells - cells.roll(1, -1)
    ahead = behind.roll(-1, -1)
    least, most = torch.maximum(behind, ahead).clamp_(max=0), torch.minimum(behind, ahead).clamp_(min=0)
    return (behind + ahead).mul_(0.25).clamp_(least, most)
