"""The solver of a simulator that brings its own step."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.inputs import Inputs
from bench.solvers.calls import Call
from bench.solvers.solver import NO_INPUTS, Solver
from bench.solvers.states import handed


class SteppedSolver(Solver):
    """States are the simulator's own, packed as (batch, value)."""

    @cached_property
    def _stepper(self) -> Call:
        offered = ("grid", "dt", *self.inputs.fixed) if self.simulator.defines("stepper") else ()
        return Call(self.simulator.stepper, f"{self.name}.stepper", offered)

    @cached_property
    def _steps(self) -> dict[float, Call]:
        return {}

    def _step(self, values: Mapping[str, Any]) -> Call:
        """The step of this length. It is made anew only if it is built from a trajectory's own fields."""
        if values["dt"] not in self._steps or self.inputs.fixed.keys() & self._stepper.names:
            with self.preparing("stepper"):
                step = self._stepper(values)
            if not callable(step):
                raise UsageError(f"{self.name}.stepper must return a function from one state to the next")
            offered = ("grid", "dt", "rng", *self.inputs.names)
            self._steps[values["dt"]] = call = Call(step, f"{self.name}.step", offered, ("state",))
            self.takes_dt = "dt" in (*call.names, *self._stepper.names)
        return self._steps[values["dt"]]

    def advance(
        self, state: Tensor, substeps: int | None = None, inputs: Inputs = NO_INPUTS, stop: int | None = None
    ) -> Tensor:
        substeps, ends = substeps or self.simulator.substeps, []
        shared = {"grid": self.given_grid, "dt": self.simulator.dt / substeps, "rng": self.step_rng}
        for rows, batch in self.groups(len(state)):
            own = inputs.rows(rows)
            values = shared | self._handed(self.fixed(own))
            step = self._step(values)
            now = self.layout.unpack(state[rows], self.simulator.batched, self.numpy)
            with self.blamed("step"):
                for number in range(stop or substeps):
                    forcing = self._handed(self.forcing(own, (number + 0.5) / substeps))
                    later = step(values | forcing | {"state": now})
                    now = now if later is None else later
                    if number == 0 < (stop or substeps) - 1:  # a wrong shape would only confuse the next step
                        self.layout.pack(now, step.who, batch)
                ends.append(self.cast(self.layout.pack(now, step.who, batch)))
        return torch.cat(ends)

    def _handed(self, fields: dict[str, Tensor]) -> dict[str, Any]:
        return {
            name: handed(field if self.simulator.batched else field[0], self.numpy) for name, field in fields.items()
        }
