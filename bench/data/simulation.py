"""Trajectories generated from a PDE, and cached."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.pde import PDE
from bench.core.problem import Equation, Problem
from bench.core.registry import pde_of
from bench.core.rollout import fields_per_pass
from bench.core.solver import Solver
from bench.core.trajectories import Array, Split, Trajectories
from bench.data import hdf5
from bench.data.source import Source, describe_parameters
from bench.numerics.grid import FourierGrid
from bench.numerics.resample import resample

VERSION = 1  # raise it when the same settings give other data
FILE = "h5"
UNRESOLVED = 1e-2  # the share of a field's norm in the solver's last tenth of modes that counts as unresolved


class Simulation(Source):
    """Trajectory i solves equation i mod len(equations), from a start that depends on i and the split alone."""

    equations: tuple[Equation, ...]
    points: int  # per axis, as stored

    @property
    def identity(self) -> tuple[object, ...]:
        return VERSION, [equation.identity for equation in self.equations], self.points

    def _parameters(self) -> tuple[list[str], Array]:
        pdes = [pde_of(equation) for equation in self.equations]
        names = list(pdes[0].conditioning)
        rows = np.array([[getattr(pde, name) for name in names] for pde in pdes], dtype=float)
        return names, rows[np.arange(self.count) % len(pdes)]

    def problem(self) -> Problem:
        pde = pde_of(self.equations[0])
        return Problem(
            channels=len(pde.channels),
            grid=(self.points,) * pde.dims,
            lengths=(pde.length,) * pde.dims,
            periodic=(True,) * pde.dims,
            dt=pde.dt,
            forced=pde.forced,
            params=describe_parameters(*self._parameters()),
            equation=self.equations[0],
        )

    def open(self, cache: Path, device: torch.device) -> Trajectories:
        return hdf5.read(self.entry(cache).fetch(FILE, lambda path: self.write(path, device)))[1]

    def write(self, path: Path, device: torch.device) -> None:
        channels = pde_of(self.equations[0]).channels
        hdf5.write(
            path, self.problem(), channels, self.split, self._parameters()[1], self.steps + 1, self._pieces(device)
        )

    def _pieces(self, device: torch.device) -> Iterator[tuple[slice, int, Array]]:
        for offset, equation in enumerate(self.equations):
            pde = pde_of(equation)
            solver, group = _solver(pde, device)
            mine = range(offset, self.count, len(self.equations))
            for first in range(0, len(mine), group):
                rows = mine[first : first + group]
                frames = self._frames(solver, torch.stack([initial(pde, self.split, row) for row in rows]).to(device))
                for start in range(0, self.steps + 1, 32):
                    block = [next(frames) for _ in range(min(32, self.steps + 1 - start))]
                    yield slice(rows.start, rows.stop, rows.step), start, torch.stack(block, 1).cpu().numpy()

    def _frames(self, solver: Solver, start: Tensor) -> Iterator[Tensor]:
        pde, state, previous = solver.pde, solver.encode(start), None
        for _ in range(pde.warm_up):
            state = solver.advance(state)
        for step in range(self.steps + 1):
            state = solver.advance(state) if step else state
            frame = resample(solver.decode(state), (self.points,) * pde.dims, (True,) * pde.dims).float()
            if not frame.isfinite().all():
                raise UsageError(f"{self.name} blows up by frame {step}; try a larger {self.name}.substeps")
            if previous is not None and (frame == previous).flatten(1).all(1).any() and step <= pde.train_steps:
                raise UsageError(f"{self.name} does not change from frame {step - 1} to {step}; it is steady")
            if step and (step % 10 == 0 or step == self.steps) and _unresolved(solver, state):
                raise UsageError(
                    f"{self.name} is not resolved at frame {step}; raise {self.name}.points and {self.name}.substeps"
                )
            yield (previous := frame)

    def seconds_to_make(self, device: torch.device) -> float:
        seconds = 0.0
        for equation in self.equations:
            pde = pde_of(equation)
            solver, group = _solver(pde, device)
            group = min(group, self.count)
            state = solver.encode(initial(pde, self.split, 0).to(device)[None].repeat_interleave(group, 0))
            advance = solver.integrator(pde.substeps).advance
            advance(state, 1).sum().item()
            began = time.perf_counter()
            advance(state, 3).sum().item()  # reading a value waits for a GPU
            seconds += (time.perf_counter() - began) / (3 * group) * pde.substeps * (pde.warm_up + self.steps)
        return seconds * self.count / len(self.equations)


def initial(pde: PDE, split: Split, index: int) -> Tensor:
    """The start of one trajectory, before any warm-up. Each split has its own stream of seeds."""
    grid = FourierGrid((pde.points,) * pde.dims, (pde.length,) * pde.dims, pde.complex_field)
    field = torch.as_tensor(pde.initial(grid, np.random.default_rng([get_args(Split).index(split), index])))
    if field.shape != (expected := (len(pde.channels), *grid.shape)):
        raise UsageError(f"{pde.name}.initial returned shape {tuple(field.shape)}, not (channel, *grid) = {expected}")
    return field.double()


def _solver(pde: PDE, device: torch.device) -> tuple[Solver, int]:
    """A double-precision solver, and the number of trajectories that it advances at once."""
    shape = (pde.points,) * pde.dims
    return Solver(pde, shape, torch.float64, device), fields_per_pass(shape, device, cpu_points=65536)


def _unresolved(solver: Solver, state: Tensor) -> bool:
    energy = state.abs().square()
    tail = energy * ~solver.grid.band(0.9 * min(solver.reach, 1))
    return bool((tail.flatten(1).sum(1) > UNRESOLVED**2 * energy.flatten(1).sum(1)).any())
