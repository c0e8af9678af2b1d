"""Some trajectories of a simulator on their way through time."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.inputs import Inputs
from bench.core.trajectories import Split
from bench.solvers.seeding import global_state
from bench.solvers.solver import NO_INPUTS, Solver


class Flow:
    """The trajectories `rows` of a split, from their initial states. Frame 0 comes after the warm-up.

    It seeds the global generators, so use it within `globals_kept`.

    Attributes:
        state: the solver's state.
        inputs: on the solver's grid, with the forcing at the present frame alone, (batch, 1, field, *grid).
    """

    def __init__(self, solver: Solver, split: Split, rows: Sequence[int]) -> None:
        self.solver, self.split, self.rows, self.frame = solver, split, rows, -solver.simulator.warm_up
        names = solver.inputs
        self._draws = draws = [solver.draw(split, row) for row in rows]
        if any((draw.inputs.names, draw.inputs.forcing) != (names.names, names.forcing) for draw in draws):
            raise UsageError(f"{solver.name}.inputs must give every trajectory the same names, in the same order")
        solver.follow(split, rows[0])
        self.state, fixed = solver.begin(draws), [draw.inputs.fixed for draw in draws]
        mask, forcing = self._stacked(fixed, {"mask"} & names.fixed.keys()), [draw.forcing for draw in draws]
        self.inputs = replace(
            NO_INPUTS, static=self._stacked(fixed, names.static), mask=None if mask is None else mask > 0
        )
        self._set_forcing(forcing)
        self._random_state = global_state(), solver.random_state()

    def drew(self) -> bool:
        """Whether random numbers were drawn after the initial states. These trajectories then shared them."""
        return self._random_state != (global_state(), self.solver.random_state())

    def _stacked(self, fields: list[dict[str, Tensor]], names: Sequence[str] | set[str]) -> Tensor | None:
        if not names:
            return None
        return self.solver.cast(torch.stack([torch.stack([own[name] for name in names]) for own in fields]))

    def _set_forcing(self, fields: list[dict[str, Tensor]]) -> None:
        forcing = self._stacked(fields, self.solver.inputs.forcing)
        self.inputs = replace(self.inputs, forcing=None if forcing is None else forcing[:, None])

    def next_inputs(self) -> Inputs:
        """Move the clock on by a frame, and return the inputs of that step."""
        self.frame += 1
        if (before := self.inputs.forcing) is None:
            return self.inputs
        self._set_forcing([draw.inputs.at(self.frame * self.solver.simulator.dt) for draw in self._draws])
        assert self.inputs.forcing is not None
        return replace(self.inputs, forcing=torch.cat([before, self.inputs.forcing], 1))

    def advance(self, stop: int | None = None) -> None:
        """Go one frame on; or, for a trial, take only the first `stop` of its steps."""
        self.state = self.solver.advance(self.state, inputs=self.next_inputs(), stop=stop)

    def field(self) -> Tensor:
        """What the state shows, (batch, channel, *grid), with zero in the masked cells."""
        return self.inputs.masked(self.solver.decode(self.state))
