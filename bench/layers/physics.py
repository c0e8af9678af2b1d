"""The true equation, for the models that are allowed to know it."""

from collections.abc import Callable

import torch
from torch import Tensor

from bench.core.errors import NotApplicable
from bench.core.problem import Problem
from bench.core.registry import pde_of
from bench.core.solver import Solver


class Physics:
    """Solvers of a problem's equation on one grid, one for each set of parameter values."""

    def __init__(self, problem: Problem, grid: tuple[int, ...]) -> None:
        if problem.equation is None:
            raise NotApplicable("it needs the equation, and only data was given")
        self.pde, self.grid = pde_of(problem.equation), grid
        self._typical = {parameter.name: parameter.value for parameter in problem.params}
        self._solvers: dict[object, Solver] = {}

    def solver(self, like: Tensor, values: tuple[float, ...] | None = None) -> Solver:
        """The solver for the precision and device of `like`; for the training values by default."""
        key = values, like.dtype.to_real(), like.device
        if key not in self._solvers:
            changes = dict(zip(self._typical, values or self._typical.values(), strict=True))
            self._solvers[key] = Solver(self.pde.replace(**changes), self.grid, *key[1:])
        return self._solvers[key]

    def apply(self, function: Callable[..., Tensor], params: Tensor, *fields: Tensor) -> Tensor:
        """function(solver, *fields), where each sample meets the solver of its own parameters."""
        groups: dict[tuple[float, ...], list[int]] = {}
        for row, values in enumerate(params.tolist()):
            groups.setdefault(tuple(values), []).append(row)
        if len(groups) == 1:
            return function(self.solver(fields[0], *groups), *fields)
        parts = [
            function(self.solver(fields[0], values), *(field[rows] for field in fields))
            for values, rows in groups.items()
        ]
        return torch.cat(parts)[torch.tensor([row for rows in groups.values() for row in rows]).argsort()]
