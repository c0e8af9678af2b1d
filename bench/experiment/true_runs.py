"""Long runs of the true solver, of which only the statistics are kept."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.problem import Statistics
from bench.core.registry import pde_of
from bench.data import statistics
from bench.data.simulation import Simulation, solver_and_group
from bench.evaluation import long_run
from bench.evaluation.long_run import LongRun, Runs
from bench.evaluation.time_averages import Averages
from bench.solvers.flow import Flow
from bench.solvers.frames import regrid
from bench.solvers.seeding import globals_kept

FILE = "npz"
# How far a twin is kept from its run, as a share of the data's spread. At the small distance, hidden fast variables
# would set the exponent, and no model of the seen ones could have it.
CLOSE, APART = 1e-3, 0.1


class SolverRuns:
    """The solver's `Runs`, from the end of their warm-up, as seen on the models' grid."""

    def __init__(self, flow: Flow, grid: tuple[int, ...]) -> None:
        self.flow, self.grid = flow, grid
        while flow.frame < 0:
            flow.advance()

    def advance(self) -> Tensor:
        self.flow.advance()
        return regrid(self.flow.solver.simulator, self.flow.field(), self.grid).float()

    @property
    def state(self) -> list[Tensor]:
        return [self.flow.state]

    @state.setter
    def state(self, tensors: list[Tensor]) -> None:
        (self.flow.state,) = tensors


class TrueRuns(Simulation):
    """The equations of the test set `test`, run for `steps` steps from the initial states of `split`."""

    test: Simulation

    @classmethod
    def of(cls, test: Simulation, steps: int) -> tuple["TrueRuns", "TrueRuns"]:
        """The runs that everything is compared with; and those from the models' own starts, which give the floor."""
        values: dict[str, Any] = dict(test) | {"steps": steps, "test": test}
        return cls(**values).replace(split="valid" if test.split == "test" else "train"), cls(**values)

    @property
    def identity(self) -> tuple[object, ...]:
        return "long run", long_run.VERSION, self.test.key

    @property
    def twin_distance(self) -> float:
        return APART if pde_of(self.equations[0]).defines("observe") else CLOSE

    def seconds_to_make(self, device: torch.device) -> float:
        return 2 * super().seconds_to_make(device)

    def prepare(self, cache: Path, device: torch.device) -> None:
        self.measured(cache, device)

    def measured(self, cache: Path, device: torch.device) -> tuple[LongRun, Statistics]:
        """The statistics of these runs, and the units in which they were taken."""
        units = statistics.measure(self.test.open(cache, device))

        def write(path: Path) -> None:
            with globals_kept():
                found = long_run.follow(
                    self._batches(device), self.problem(), units, self.steps, self.twin_distance, device
                )
            if found.averages is None or not found.averages.spread.any():
                raise UsageError(f"{self.name} grows without bound or is constant, so it has no long-run statistics")
            with path.open("wb") as file:
                np.savez(file, lyapunov=found.lyapunov, **asdict(found.averages))

        with np.load(self.entry(cache).fetch(FILE, write)) as file:
            values: dict[str, Any] = {name: array if array.ndim else float(array) for name, array in file.items()}
        exponent = values.pop("lyapunov")
        return LongRun(Averages(**values), exponent, self.steps * self.problem().dt, 0.0), units

    def _batches(self, device: torch.device) -> Iterator[tuple[Runs, Runs]]:
        simulators, grid = self.test.simulators(), self.problem().grid

        def started(offset: int, rows: range) -> SolverRuns:
            return SolverRuns(Flow(solver_and_group(simulators[offset], device)[0], self.split, rows), grid)

        for offset, simulator in enumerate(simulators[: self.count]):
            rows, group = range(offset, self.count, len(simulators)), solver_and_group(simulator, device)[1]
            for first in range(0, len(rows), group):
                yield started(offset, rows[first : first + group]), started(offset, rows[first : first + group])
