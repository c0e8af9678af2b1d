"""Trajectories generated from a simulator, and cached."""

import math
import time
from collections.abc import Generator, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.problem import Equation, Problem
from bench.core.registry import PDES, pde_of
from bench.core.rollout import fields_per_pass
from bench.core.simulator import Simulator
from bench.core.trajectories import Array, Split, Trajectories
from bench.data import hdf5
from bench.data.source import Source, describe_parameters
from bench.solvers import trials
from bench.solvers.flow import Flow
from bench.solvers.frames import frames
from bench.solvers.seeding import globals_kept
from bench.solvers.solver import Solver
from bench.solvers.symmetries import depends_on_position

VERSION = 1  # raise it when the same settings give other data
FILE = "h5"
BLOCK = 32  # frames that are written at a time
WORKING_COPIES = 24  # of its state that a solver holds during a step, about
GPU_POINTS = 1 << 22  # that are advanced at once. With fewer, a GPU waits for its kernels to be launched
DESCRIBED = 1 << 16  # the most trajectories whose parameters are looked at to scale them


class Simulation(Source):
    """Trajectory i takes the variants of the equations in turn, and its random numbers depend on i and the split."""

    equations: tuple[Equation, ...]
    points: int  # on the longest axis, as stored

    @property
    def identity(self) -> tuple[object, ...]:
        identity = VERSION, [equation.identity for equation in self.equations], self.points
        # The first release gave such a PDE's models no coordinates, so its runs must not be taken for today's.
        return (*identity, "position") if self._position_found() else identity

    def simulators(self) -> list[Simulator]:
        simulators = []
        for simulator in map(pde_of, self.equations):
            for changes in simulator.variants(self.split):
                if untold := changes.keys() - set(simulator.conditioning):
                    raise UsageError(f"{self.name}.variants changes {min(untold)}, which is not in its `conditioning`")
                simulators.append(simulator.replace(**changes))
        return simulators

    def _parameters(self, count: int) -> tuple[list[str], Array]:
        simulators = self.simulators()
        names = list(simulators[0].conditioning)
        rows = np.array([[getattr(simulator, name) for name in names] for simulator in simulators], dtype=float)
        return names, rows[np.arange(count) % len(simulators)]

    def _built_in(self) -> bool:
        return self.equations[0].reference in PDES.built_in

    def _position_found(self) -> bool:
        """Whether the dynamics depend on position although the class does not say so."""
        if self._built_in():
            return False
        unsaid = (each for each in self.simulators() if not each.forced and all(each.axis_periodic()))
        return any(map(depends_on_position, unsaid))

    def problem(self) -> Problem:
        simulator = pde_of(self.equations[0])
        problem = Problem(
            channels=len(simulator.channels),
            grid=simulator.grid_shape(self.points),
            lengths=simulator.axis_lengths(),
            periodic=simulator.axis_periodic(),
            dt=simulator.dt,
            forced=simulator.forced or self._position_found(),
            params=describe_parameters(*self._parameters(min(self.count, DESCRIBED))),
            equation=self.equations[0],
        )
        if not simulator.defines("inputs"):
            return problem
        inputs = trials.solver_for(simulator, trials.trial_shape(simulator)).inputs
        return problem.replace(static=inputs.static, forcing=inputs.forcing, mask="mask" in inputs.fixed)

    def open(self, cache: Path, device: torch.device) -> Trajectories:
        return hdf5.read(self.entry(cache).fetch(FILE, lambda path: self.write(path, device)))[1]

    def write(self, path: Path, device: torch.device) -> None:
        simulators, params = self.simulators(), self._parameters(self.count)[1]
        if not self._built_in():
            trials.check_draws(simulators[0], must_differ=self.split == "train" and len(simulators) == 1)
        with globals_kept(), torch.no_grad():
            pieces = self._pieces(simulators, device)
            hdf5.write(path, self.problem(), simulators[0].channels, self.split, params, self.steps + 1, pieces)

    def _pieces(self, simulators: list[Simulator], device: torch.device) -> Iterator[hdf5.Piece]:
        for offset, simulator in enumerate(simulators[: self.count]):
            solver, group = solver_and_group(simulator, device)
            waiting = range(offset, self.count, len(simulators))
            while waiting:
                if (yield from self._group(solver, waiting[:group])):
                    waiting = waiting[group:]
                else:
                    group = 1

    def _group(self, solver: Solver, rows: range) -> Generator[hdf5.Piece, None, bool]:
        """The pieces of some trajectories. Gives up, with False, if they share random numbers on their way."""
        flow = Flow(solver, self.split, rows)
        coming = frames(flow, self.steps, solver.simulator.grid_shape(self.points))
        for start in range(0, self.steps + 1, BLOCK):
            fields, inputs = zip(*islice(coming, BLOCK), strict=True)
            if len(rows) > 1 and flow.drew():
                return False
            fixed, forcing = inputs[0], [each.forcing for each in inputs if each.forcing is not None]
            yield hdf5.Piece(
                slice(rows.start, rows.stop, rows.step),
                start,
                torch.stack(fields, 1).cpu().numpy(),
                None if fixed.static is None or start else fixed.static.cpu().numpy(),
                torch.cat(forcing, 1).cpu().numpy() if forcing else None,
                None if fixed.mask is None or start else fixed.mask[:, 0].cpu().numpy(),
            )
        return True

    def bytes_to_make(self, device: torch.device) -> int:
        """About the peak memory of generating, by arithmetic alone. Hidden variables are not counted."""
        need = 0
        for simulator in map(pde_of, self.equations):
            cells, stored = math.prod(simulator.grid_shape()), math.prod(simulator.grid_shape(self.points))
            group = min(self.count, _group_size(simulator, device))
            working = 8 * WORKING_COPIES * cells + 2 * 4 * min(BLOCK, self.steps + 1) * stored
            need = max(need, group * len(simulator.channels) * working + 16 * self.count * len(simulator.conditioning))
        return need

    def seconds_to_make(self, device: torch.device) -> float:
        seconds, simulators = 0.0, self.simulators()
        for simulator in map(pde_of, self.equations):
            solver, group = solver_and_group(simulator, device)
            group, taken = min(group, math.ceil(self.count / len(simulators))), min(3, simulator.substeps)
            with globals_kept(), torch.no_grad():
                flow = Flow(solver, self.split, range(group))
                flow.advance(stop=1)
                flow.state.sum().item()
                began = time.perf_counter()
                flow.advance(stop=taken)
                flow.state.sum().item()  # reading a value waits for a GPU
            a_step = (time.perf_counter() - began) / (taken * group)
            seconds += a_step * simulator.substeps * (simulator.warm_up + self.steps)
        return seconds * self.count / len(self.equations)


def initial(simulator: Simulator, split: Split, index: int) -> Tensor:
    """The field (channel, *grid) that one trajectory starts from, on the solver's grid and before any warm-up."""
    solver = trials.solver_for(simulator, simulator.grid_shape())
    with globals_kept():
        return solver.observed(solver.packed([solver.draw(split, index)]))[0]


def solver_and_group(simulator: Simulator, device: torch.device) -> tuple[Solver, int]:
    """A double-precision solver, and the number of trajectories that it advances at once."""
    return trials.solver_for(simulator, simulator.grid_shape(), torch.float64, device), _group_size(simulator, device)


def _group_size(simulator: Simulator, device: torch.device) -> int:
    return fields_per_pass(simulator.grid_shape(), device, 65536, GPU_POINTS) if simulator.batched else 1
