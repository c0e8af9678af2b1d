"""Rolling a trained model out from initial states in a file, into another file."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from bench.core.errors import UsageError, unknown
from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.trajectories import Array
from bench.data import export, hdf5
from bench.data.readers.options import ReadOptions
from bench.data.readers.parts import PIECE
from bench.data.recording import Recording, open_dataset
from bench.system.devices import computing

POINTS_A_THREAD = 8192  # with fewer, another thread gains nothing, and stalls when the machine is busy


def initial_states(path: Path, reading: ReadOptions, problem: Problem) -> Recording:
    """An array that states no axes is (batch, [time,] channel, *grid); batch, or a single channel, may be left out."""
    space = "xy"[: problem.dims]
    usual = [space, ("n" if problem.channels == 1 else "c") + space, f"nc{space}", f"ntc{space}"]
    wraps = "".join(axis for axis, periodic in zip(space, problem.periodic, strict=True) if periodic)
    states = open_dataset(path, reading.replace(periodic=wraps or False), usual)
    if (len(states.channels), len(states.grid)) != (problem.channels, problem.dims):
        raise UsageError(
            f"the model takes {problem.channels} channels in {problem.dims}D, and {path} was read as "
            f"{len(states.channels)} in {len(states.grid)}D; check --axes and --key"
        )
    for stated, trained in zip(states.stated_lengths, problem.lengths, strict=True):
        if stated and not math.isclose(stated, trained, rel_tol=1e-3):
            raise UsageError(
                f"the model knows a box of {trained:g}, and {path} has {stated:g}; --length overrides that"
            )
    return states


def _parameters(problem: Problem, states: Recording, given: Mapping[str, float]) -> Array:
    """Given, else from the file, else the one value of training."""
    for name in given.keys() - (known := {parameter.name for parameter in problem.params}):
        raise unknown("parameter", name, known)
    values = np.empty((len(states.rows), len(problem.params)))
    for column, parameter in zip(values.T, problem.params, strict=True):
        name = parameter.name
        if name not in given and name in states.params:
            column[:] = np.concatenate(states.params[name])
        elif name in given or not parameter.varies:
            column[:] = given.get(name, parameter.value)
        else:
            raise UsageError(f"{name} varied in training, so the model needs it; give --param {name}=VALUE")
        if not np.isfinite(column).all() or (parameter.log and column.min() <= 0):
            raise UsageError(f"{name} must be finite{' and positive' * parameter.log} for this model")
    return values


def write_prediction(
    model: Model,
    states: Recording,
    out: Path,
    steps: int | None,
    times: Sequence[float] | None,
    given: Mapping[str, float],
) -> tuple[int, ...]:
    """Predict from frame 0 of each trajectory, on its own grid. The input frame is not written. Returns the shape."""
    params = _parameters(model.problem, states, given)
    at = np.array(times, float) if times else model.problem.dt * np.arange(1, (steps or 0) + 1)
    problem = model.problem.replace(grid=states.grid, statistics=None)
    group = max(1, PIECE // (len(at) * problem.channels * math.prod(states.grid)))

    def pieces() -> Iterator[hdf5.Piece]:
        done = 0
        for number, part in enumerate(states.parts):
            for first in range(0, part.count, group):
                start = states.read(number, range(first, min(first + group, part.count)), range(1))[:, 0]
                if not np.isfinite(start).all():
                    raise UsageError(f"the initial states in {part.path} hold NaN or infinite values")
                rows = slice(done, done := done + len(start))
                fields = model.rollout(torch.from_numpy(start), steps, torch.from_numpy(params[rows]), times=times)
                yield rows, 0, fields.cpu().numpy()

    worthwhile = min(group, len(params)) * math.prod(model.problem.grid) // POINTS_A_THREAD
    with computing(max(1, min(torch.get_num_threads(), worthwhile))):
        export.save(out, problem, states.channels, None, params, at, pieces(), states.dtype)
    return len(params), len(at), problem.channels, *states.grid
