"""What a simulator does not have to declare, found out by one step on a small grid."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import UsageError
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
    return SteppedSolver(simulator, shape, dtype, device, _takes_numpy(_Known(simulator)))


def trial_shape(simulator: Simulator) -> tuple[int, ...]:
    return simulator.replace(points=min(simulator.points, TRIAL_POINTS[simulator.dims])).grid_shape()


def first_step(solver: Solver, split: Split = "train", index: int = 0) -> Tensor:
    """All the values of one trajectory after one solver step: its state, its field and its inputs."""
    with globals_kept():
        flow = Flow(solver, split, [index])
        flow.advance(stop=1)
        parts = [solver.lower(flow.state), flow.field(), *flow.inputs.tensors().values()]
    return torch.cat([part.flatten().to(solver.grid.device, torch.complex128) for part in parts]).nan_to_num()


class _Known:
    """A simulator as the key of a cache, whatever types its settings have."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator, self._key = simulator, (type(simulator), repr(simulator))

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Known) and self._key == other._key


@lru_cache(maxsize=256)
def _takes_numpy(known: _Known) -> bool:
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


def depends_on_position(simulator: Simulator) -> bool:
    """Whether a step from a shifted state, with its inputs shifted too, gives anything but the shifted answer."""
    return _depends_on_position(_Known(simulator))


@lru_cache(maxsize=256)
def _depends_on_position(known: _Known) -> bool:
    try:
        with globals_kept():
            return _shift_shows(solver_for(known.simulator, trial_shape(known.simulator)))
    except UsageError:
        return True  # coordinates do no harm where they are not needed


def _shift_shows(solver: Solver) -> bool:
    shape, axes = solver.grid.shape, solver.grid.axes
    if any(part[-len(shape) :] not in (shape, ()) for part in solver.layout.shapes):
        return True
    flow, rng = Flow(solver, "train", [0]), np.random.default_rng(0)
    inputs, start = flow.next_inputs(), solver.lower(flow.state)
    # A coefficient leaves no trace where the state is zero or flat, so the state is roughened; upwards, for a density.
    start = start + 0.01 * (start.abs().nan_to_num().max() or 1) * torch.from_numpy(rng.random(start.shape))

    def rolled(packed: Tensor, by: tuple[int, ...]) -> Tensor:
        parts = solver.layout.split(packed)
        return torch.cat([(part.roll(by, axes) if part.dim() > 1 else part).reshape(1, -1) for part in parts], 1)

    def stepped(by: tuple[int, ...]) -> Tensor:
        seed_globals("train", 0)
        solver.follow("train", 0)
        moved = {name: field.roll(by, axes) for name, field in inputs.tensors().items() if name != "params"}
        state = solver.advance(solver.lift(rolled(start, by)), inputs=replace(inputs, **moved), stop=1)
        return rolled(solver.lower(state), tuple(-cells for cells in by))

    # A pattern that repeats every few cells would survive a long shift, but none survives a shift by one cell.
    plain = stepped((0,) * len(shape))
    shifts = [tuple(int(axis == chosen) for axis in axes) for chosen in axes] + [tuple(n // 3 for n in shape)]
    allowed = 1e-9 * (plain - start).norm() + 1e-13 * start.norm()
    return not all((stepped(by) - plain).norm() <= allowed for by in shifts)


def check_draws(simulator: Simulator, must_differ: bool) -> None:
    """Refuse a simulator whose trajectories cannot be made again, or that has only one."""
    solver = solver_for(simulator, simulator.grid_shape())
    first = first_step(solver)
    if not torch.allclose(first, first_step(solver), rtol=1e-9, atol=1e-9 * float(first.abs().max())):
        raise UsageError(
            f"{solver.name} gives another trajectory each time; draw from the `rng` that its methods are given"
        )
    if must_differ and all(torch.equal(first, first_step(solver, "train", index)) for index in range(1, 16)):
        raise UsageError(
            f"every trajectory of {solver.name} is the same, so models would be tested on their training data; "
            "draw the initial state from `rng`"
        )
