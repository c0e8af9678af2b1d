"""How a simulator's step answers a change of position or of resolution, found out by trying it."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.inputs import Inputs
from bench.core.simulator import Simulator
from bench.solvers.flow import Flow
from bench.solvers.seeding import globals_kept
from bench.solvers.solver import Solver
from bench.solvers.trials import Known, solver_for, trial_shape, trial_step


def depends_on_position(simulator: Simulator) -> bool:
    """Whether a step from a shifted state, with its inputs shifted too, gives anything but the shifted answer."""
    return _depends_on_position(Known(simulator))


@lru_cache(maxsize=256)
def _depends_on_position(known: Known) -> bool:
    try:
        with globals_kept():
            return _shift_shows(solver_for(known.simulator, trial_shape(known.simulator)))
    except UsageError:
        return True  # coordinates do no harm where they are not needed


def _roughened(values: Tensor) -> Tensor:
    """Many terms leave no trace where a state is zero or flat. The noise is positive, so that a density stays so."""
    noise = torch.from_numpy(np.random.default_rng(0).random(values.shape))
    return values + 0.01 * (values.abs().nan_to_num().max() or 1) * noise


def _shift_shows(solver: Solver) -> bool:
    shape, axes = solver.grid.shape, solver.grid.axes
    if any(part[-len(shape) :] not in (shape, ()) for part in solver.layout.shapes):
        return True
    flow = Flow(solver, "train", [0])
    inputs, start = flow.next_inputs(), _roughened(solver.lower(flow.state))

    def rolled(packed: Tensor, by: tuple[int, ...]) -> Tensor:
        parts = solver.layout.split(packed)
        return torch.cat([(part.roll(by, axes) if part.dim() > 1 else part).reshape(1, -1) for part in parts], 1)

    def stepped(by: tuple[int, ...]) -> Tensor:
        state = trial_step(solver, solver.lift(rolled(start, by)), _moved(inputs, lambda field: field.roll(by, axes)))
        return rolled(solver.lower(state), tuple(-cells for cells in by))

    # A pattern that repeats every few cells would survive a long shift, but none survives a shift by one cell.
    plain = stepped((0,) * len(shape))
    shifts = [tuple(int(axis == chosen) for axis in axes) for chosen in axes] + [tuple(n // 3 for n in shape)]
    allowed = 1e-9 * (plain - start).norm() + 1e-13 * start.norm()
    return not all((stepped(by) - plain).norm() <= allowed for by in shifts)


def ignores_cell_size(simulator: Simulator) -> bool:
    """Whether a step couples neighbours in the same way however far apart they are, as with a constant for dx.

    On another grid such a step solves another equation.
    """
    small, large = (solver_for(simulator, (points,) * simulator.dims) for points in (16, 32))
    middle = (slice(None),) * 2 + (slice(6, 10),) * simulator.dims
    order = torch.arange(16**simulator.dims) * 7 % 16**simulator.dims
    try:
        with globals_kept():
            flow = Flow(small, "train", [0])
            inputs, field = flow.next_inputs(), _roughened(flow.field())

            def stepped(solver: Solver, move: Callable[[Tensor], Tensor]) -> Tensor:
                return solver.decode(trial_step(solver, solver.encode(move(field)), _moved(inputs, move)))

            def shuffled(values: Tensor) -> Tensor:
                return values.flatten(-simulator.dims)[..., order].view(values.shape)

            plain, tiled = (
                stepped(small, torch.clone),
                stepped(large, lambda values: values.tile((2,) * simulator.dims)),
            )
            pointwise = torch.allclose(shuffled(plain), stepped(small, shuffled), rtol=1e-12, atol=0)
    except UsageError:
        return False
    return torch.allclose(plain[middle], tiled[middle], rtol=1e-12, atol=0) and not pointwise


def _moved(inputs: Inputs, move: Callable[[Tensor], Tensor]) -> Inputs:
    return replace(inputs, **{name: move(field) for name, field in inputs.tensors().items() if name != "params"})
