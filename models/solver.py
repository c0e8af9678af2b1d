"""The control that knows the equation: the classical integrator, on the models' grid."""

import math

from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.settings import Settings
from bench.layers.physics import Physics
from bench.numerics.resample import resample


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
        self.physics = Physics(problem, tuple(max(4, points // options.coarsen) for points in problem.grid))
        self.substeps = math.ceil(self.physics.pde.substeps / options.stretch)

    def encode(self, field: Tensor, params: Tensor) -> Tensor:
        return self.physics.solver(field).encode(resample(field, self.physics.grid, self.problem.periodic))

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return self.physics.apply(lambda solver, part: solver.advance(part, self.substeps), params, state)

    def decode(self, state: Tensor) -> Tensor:
        return resample(self.physics.solver(state).decode(state), self.problem.grid, self.problem.periodic)
