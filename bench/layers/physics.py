"""The true equation, for the models that are allowed to know it."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from bench.core.errors import NotApplicable
from bench.core.pde import PDE
from bench.core.problem import Problem
from bench.core.registry import pde_of
from bench.solvers.solver import Solver
from bench.solvers.trials import solver_for


class Physics:
    """Solvers of a problem's simulator on one grid, one for each set of parameter values."""

    def __init__(self, problem: Problem, grid: tuple[int, ...]) -> None:
        if problem.equation is None:
            raise NotApplicable("it needs the equation, and only data was given")
        self.simulator, self.grid = pde_of(problem.equation), grid
        self._typical = {parameter.name: parameter.value for parameter in problem.params}
        self._solvers: dict[object, Solver] = {}

    def require_spectral(self) -> None:
        """For a model that works with the terms L and N of the equation itself."""
        if not isinstance(self.simulator, PDE):
            raise NotApplicable(f"it needs a spectral equation, and {self.simulator.name} brings its own solver")
        if self.simulator.defines("inputs") or self.simulator.defines("observe"):
            raise NotApplicable(f"it needs an equation in the fields alone, and that of {self.simulator.name} has more")

    def solver(self, like: Tensor, values: tuple[float, ...] | None = None) -> Any:
        """The solver for the precision and device of `like`; for the training values by default."""
        key = values, like.dtype.to_real(), like.device
        if key not in self._solvers:
            changes = dict(zip(self._typical, values or self._typical.values(), strict=True))
            # Parameters travel as floats, and a setting that counts something must be whole again.
            changes |= {name: round(v) for name, v in changes.items() if self._is_whole(name)}
            self._solvers[key] = solver_for(self.simulator.replace(**changes), self.grid, *key[1:])
        return self._solvers[key]

    def _is_whole(self, name: str) -> bool:
        field = type(self.simulator).model_fields.get(name)
        return field is not None and field.annotation is int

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
