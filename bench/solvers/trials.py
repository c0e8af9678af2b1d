"""Choosing the solver of a simulator, and checking it, by trial steps."""

from functools import lru_cache

import torch
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.inputs import Inputs
from bench.core.pde import PDE
from bench.core.simulator import Simulator
from bench.core.trajectories import Split
from bench.numerics.grid import CPU
from bench.solvers.flow import Flow
from bench.solvers.seeding import globals_kept, seed_globals
from bench.solvers.solver import Solver
from bench.solvers.spectral import SpectralSolver
from bench.solvers.stepped import SteppedSolver

TRIAL_POINTS = {1: 4096, 2: 256, 3: 64}  # at most, so that a trial is cheap however fine the solver's grid is


def solver_for(
    simulator: Simulator, shape: tuple[int, ...], dtype: torch.dtype = torch.float64, device: torch.device = CPU
) -> Solver:
    """The solver of any simulator, on a grid of this shape."""
    if isinstance(simulator, PDE):
        return SpectralSolver(simulator, shape, dtype, device)
    return SteppedSolver(simulator, shape, dtype, device, _takes_numpy(Known(simulator)))


def trial_shape(simulator: Simulator) -> tuple[int, ...]:
    return simulator.replace(points=min(simulator.points, TRIAL_POINTS[simulator.dims])).grid_shape()


def first_step(solver: Solver, split: Split = "train", index: int = 0) -> Tensor:
    """All the values of one trajectory after one solver step: its state, its field and its inputs."""
    with globals_kept():
        flow = Flow(solver, split, [index])
        flow.advance(stop=1)
        parts = [solver.lower(flow.state), flow.field(), *flow.inputs.tensors().values()]
    return torch.cat([part.flatten().to(solver.grid.device, torch.complex128) for part in parts]).nan_to_num()


def trial_step(solver: Solver, state: Tensor, inputs: Inputs) -> Tensor:
    """One solver step, which always meets the same random numbers. Use it within `globals_kept`."""
    seed_globals("train", 0)
    solver.follow("train", 0)
    return solver.advance(state, inputs=inputs, stop=1)


class Known:
    """A simulator as the key of a cache, whatever types its settings have."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator, self._key = simulator, (type(simulator), repr(simulator))

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Known) and self._key == other._key


@lru_cache(maxsize=256)
def _takes_numpy(known: Known) -> bool:
    """Code for one state is tried on NumPy's arrays first, and batched code on tensors."""
    simulator, errors = known.simulator, {}
    for numpy in (not simulator.batched, simulator.batched):
        try:
            first_step(SteppedSolver(simulator, trial_shape(simulator), numpy=numpy))
        except UsageError as error:
            errors[numpy] = str(error)
        else:
            return numpy
    # The fault is the code's own. It comes up again in the real run, best on the arrays that the code is meant for.
    return "Tensor" not in errors[True] and not simulator.batched


def _mixes_trajectories(solver: Solver) -> bool:
    with globals_kept():
        alone, together = Flow(solver, "train", [0]), Flow(solver, "train", [0, 1])
        alone.advance(stop=1)
        together.advance(stop=1)
        first, second = alone.field()[0], together.field()[0]
        return not together.drew() and bool((first - second).norm() > 1e-6 * first.norm())


def check_draws(simulator: Simulator, must_differ: bool) -> None:
    """Refuse a simulator whose trajectories cannot be made again or depend on each other, or that has only one."""
    solver = solver_for(simulator, simulator.grid_shape())
    first = first_step(solver)
    if not torch.allclose(first, first_step(solver), rtol=1e-9, atol=1e-9 * float(first.abs().max())):
        raise UsageError(
            f"{solver.name} gives another trajectory each time; draw from the `rng` that its methods are given"
        )
    if simulator.batched and _mixes_trajectories(solver):
        raise UsageError(f"the step of {solver.name} mixes the trajectories of a batch, which lie along its first axis")
    if must_differ and all(torch.equal(first, first_step(solver, "train", index)) for index in range(1, 16)):
        raise UsageError(
            f"every trajectory of {solver.name} is the same, so models would be tested on their training data; "
            "draw the initial state from `rng`"
        )
