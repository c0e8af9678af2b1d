"""The control that knows the equation: the problem's own solver, on the models' grid."""

import math

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.errors import NotApplicable, UsageError
from bench.core.inputs import Inputs
from bench.core.model import Model
from bench.core.pde import PDE
from bench.core.problem import Problem
from bench.core.settings import Settings
from bench.layers.physics import Physics
from bench.solvers.flow import Flow
from bench.solvers.frames import regrid, regrid_inputs
from bench.solvers.seeding import globals_kept
from bench.solvers.solver import Solver
from bench.solvers.symmetries import ignores_cell_size
from bench.solvers.trials import trial_step


class ClassicalSolver(Model):
    name = "solver"
    label = "Solver"
    version = 1
    role = "control"
    learns = False
    exact = True

    class Options(Settings):
        first_fields = "coarsen stretch"

        coarsen: PositiveInt = 1  # divides the points of each axis
        stretch: PositiveFloat = 1.0  # divides the steps a frame that made the data, down to one

    def __init__(self, problem: Problem, options: Options) -> None:
        super().__init__(problem, options)
        grid = tuple(max(min(4, points), points // options.coarsen) for points in problem.grid)
        self.physics = Physics(problem, grid)
        self.simulator = self.physics.simulator
        self.substeps = math.ceil(self.simulator.substeps / options.stretch)
        if not self.simulator.coarsening and grid != self.simulator.grid_shape():
            raise NotApplicable(f"{self.simulator.name} is a lattice, which has no coarser form")
        if not isinstance(self.simulator, PDE) or self.simulator.defines("observe") or problem.mask:
            self._check(self.physics.solver(torch.empty(0, dtype=torch.float64)))

    def _check(self, solver: Solver) -> None:
        """A simulator's own code may fit one grid only, and may need more to go on from than the data holds."""
        try:
            with globals_kept():
                flow = Flow(solver, "train", [0])
                inputs = flow.next_inputs()
                whole = _one_step(solver, solver.decode(flow.state), inputs)
                stored = _one_step(solver, flow.field(), regrid_inputs(self.simulator, inputs, self.physics.grid))
        except NotApplicable:
            raise
        except UsageError as error:
            raise NotApplicable(f"the solver does not run on the grid {self.physics.grid}: {error}") from error
        if inputs.mask is not None and not torch.allclose(whole, stored, atol=1e-12 * float(whole.abs().max())):
            raise NotApplicable(f"{solver.name}.step reads its masked cells, and the data holds nothing there")
        if self.physics.grid != self.simulator.grid_shape() and ignores_cell_size(self.simulator):
            raise NotApplicable(f"{solver.name}.step does not use the size of a cell, so it has no coarser form")
        if self.substeps != self.simulator.substeps and not solver.takes_dt:
            raise NotApplicable(f"{solver.name}.step does not take `dt`, so its steps cannot be stretched")

    def start(self, history: Tensor, inputs: Inputs) -> Tensor:
        self._params = inputs.params  # what a state shows may depend on them, and `decode` is not given them
        field = regrid(self.simulator, history[:, -1], self.physics.grid, inputs.mask)
        return self.physics.apply(lambda solver, part: solver.encode(part), inputs.params, field)

    def encode(self, field: Tensor, params: Tensor) -> Tensor:
        return self.start(field[:, None], Inputs(params))

    def step(self, state: Tensor, inputs: Inputs) -> Tensor:
        own = regrid_inputs(self.simulator, inputs, self.physics.grid)
        return self.physics.apply(
            lambda solver, part, rows: solver.advance(part, self.substeps, own.rows(rows)),
            inputs.params,
            state,
            torch.arange(len(state), device=state.device),
        )

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return self.step(state, Inputs(params))

    def decode(self, state: Tensor) -> Tensor:
        if self.simulator.defines("observe"):
            field = self.physics.apply(lambda solver, part: solver.decode(part), self._params, state)
        else:
            field = self.physics.solver(state).decode(state)
        return regrid(self.simulator, field, self.problem.grid)


def _one_step(solver: Solver, field: Tensor, inputs: Inputs) -> Tensor:
    return inputs.masked(solver.decode(trial_step(solver, solver.encode(field), inputs)))
