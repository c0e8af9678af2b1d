"""The solver of a `PDE`: ETDRK4 on its Fourier modes."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.inputs import Inputs
from bench.core.pde import PDE
from bench.numerics.etdrk4 import ETDRK4
from bench.numerics.grid import CPU
from bench.solvers.calls import Call
from bench.solvers.solver import NO_INPUTS, Solver


class SpectralSolver(Solver):
    """States are spectra, (batch, channel, *modes)."""

    def __init__(
        self, pde: PDE, shape: tuple[int, ...], dtype: torch.dtype = torch.float64, device: torch.device = CPU
    ) -> None:
        super().__init__(pde, shape, dtype, device)
        self.pde = pde
        with self.preparing("linear"):
            self.linear = torch.as_tensor(pde.linear(replace(self.grid, dtype=torch.float64)), device=device)
        with self.preparing("nonlinear"):
            term = pde.nonlinear(self.grid)
            # Most terms take the spectrum alone, and some are torch's own functions, which have no signature.
            named = pde.defines("inputs") and Call(term, f"{self.name}.nonlinear", self.inputs.names, ("state",))
        self._fields: dict[str, Tensor] = {}  # the inputs of the step that is being taken
        self.nonlinear = (lambda spectrum: named(self._fields | {"state": spectrum})) if named else term
        self.reach = 2 / 3 if pde.dealias else math.inf
        self.mask = self.grid.band(self.reach)
        self._integrators: dict[int, ETDRK4] = {}

    def lift(self, packed: Tensor) -> Tensor:
        field = packed.reshape(len(packed), -1, *self.grid.shape)
        if self.pde.complex_field:
            field = torch.complex(field[:, :1], field[:, 1:])
        return self.grid.forward(field)

    def lower(self, state: Tensor) -> Tensor:
        field = self.grid.inverse(state)
        return (torch.cat([field.real, field.imag], 1) if self.pde.complex_field else field).flatten(1)

    def integrator(self, substeps: int) -> ETDRK4:
        """The scheme that takes `substeps` steps a frame."""
        if substeps not in self._integrators:
            h = self.pde.dt / substeps
            self._integrators[substeps] = ETDRK4(self.linear, self.nonlinear, h, self.mask, self.grid.dtype)
        return self._integrators[substeps]

    def advance(
        self, state: Tensor, substeps: int | None = None, inputs: Inputs = NO_INPUTS, stop: int | None = None
    ) -> Tensor:
        substeps, later = substeps or self.pde.substeps, state
        with self.blamed("linear or nonlinear"):
            scheme = self.integrator(substeps)
            for number in range(stop or substeps):
                fields = self.fixed(inputs) | self.forcing(inputs, (number + 0.5) / substeps)
                self._fields = {name: field[:, None] for name, field in fields.items()}
                later = scheme.advance(later, 1)
                if later.shape != state.shape:
                    shapes = f"{tuple(state.shape)} into one of shape {tuple(later.shape)}"
                    raise UsageError(f"linear and nonlinear of {self.name} turn a spectrum of shape {shapes}")
        return later

    def unresolved(self, state: Tensor) -> bool:
        energy = state.abs().square()
        tail = energy * ~self.grid.band(0.9 * min(self.reach, 1))
        return bool((tail.flatten(1).sum(1) > self.pde.max_tail**2 * energy.flatten(1).sum(1)).any())
