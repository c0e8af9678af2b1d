"""A PDE on a grid: the classical solver behind the data, the `solver` row and physics losses."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.pde import PDE
from bench.numerics.etdrk4 import ETDRK4
from bench.numerics.grid import CPU, FourierGrid
from bench.numerics.norms import norms

MAX_REFINEMENT = 1024


class Solver:
    """States are spectra; `encode` and `decode` convert fields shaped (batch, channel, *grid)."""

    def __init__(
        self, pde: PDE, shape: tuple[int, ...], dtype: torch.dtype = torch.float64, device: torch.device = CPU
    ) -> None:
        self.pde = pde
        self.grid = FourierGrid(shape, (pde.length,) * pde.dims, pde.complex_field, dtype, device)
        self.linear = pde.linear(replace(self.grid, dtype=torch.float64))
        self.nonlinear = pde.nonlinear(self.grid)
        self.reach = 2 / 3 if pde.dealias else math.inf
        self.mask = self.grid.band(self.reach)
        self._integrators: dict[int, ETDRK4] = {}

    def encode(self, field: Tensor) -> Tensor:
        if self.pde.complex_field:
            field = torch.complex(field[:, :1], field[:, 1:])
        return self.grid.forward(field)

    def decode(self, state: Tensor) -> Tensor:
        field = self.grid.inverse(state)
        return torch.cat([field.real, field.imag], 1) if self.pde.complex_field else field

    def integrator(self, substeps: int) -> ETDRK4:
        """The scheme that takes `substeps` steps a frame."""
        if substeps not in self._integrators:
            h = self.pde.dt / substeps
            self._integrators[substeps] = ETDRK4(self.linear, self.nonlinear, h, self.mask, self.grid.dtype)
        return self._integrators[substeps]

    def advance(self, state: Tensor, substeps: int | None = None) -> Tensor:
        """The state one frame later."""
        substeps = substeps or self.pde.substeps
        return self.integrator(substeps).advance(state, substeps)

    def fill(self, out: Tensor, start: Tensor, tolerance: float | None = None) -> None:
        """Write `start` and the fields that follow it into `out`, shaped (batch, time, channel, *grid).

        With a tolerance, the first frame and every 25th are repeated at half the step. If that moves one by
        more, the step is halved and the frames since the last check are redone.
        """
        out[:, 0], frames = start, out.shape[1] - 1
        checked, done, substeps = self.encode(start), 0, self.pde.substeps
        while done < frames:
            end = min(frames, done + 25) if done else 1
            before = state = checked
            for frame in range(done + 1, end + 1):
                before, state = state, self.advance(state, substeps)
                out[:, frame] = self.decode(state)
            if tolerance is None or _agree(state, self.advance(before, 2 * substeps), tolerance):
                checked, done = state, end
            elif (substeps := 2 * substeps) > MAX_REFINEMENT * self.pde.substeps:
                raise UsageError(f"the solution blows up before frame {end}, however short the time step")


def _agree(coarse: Tensor, fine: Tensor, tolerance: float) -> bool:
    gap, size = (norms(torch.view_as_real(part).double()) for part in (coarse - fine, fine))
    return bool(((gap <= tolerance * size) & size.isfinite()).all())
