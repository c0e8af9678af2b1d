"""Rolling a trained model out from initial states in a file, into another file."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from xarray import Variable

from bench.core.errors import UsageError
from bench.core.model import Model
from bench.core.problem import AXES
from bench.core.trajectories import Array
from bench.data import export, hdf5
from bench.data.coordinates import JITTER
from bench.data.readers.parts import PIECE
from bench.evaluation.batches import groups
from bench.predictions.initial import InitialStates
from bench.system.devices import computing
from bench.system.randomness import seeded

POINTS_A_THREAD = 8192  # with fewer, another thread gains nothing, and stalls when the machine is busy


def write_prediction(
    model: Model,
    states: InitialStates,
    out: Path,
    positions: Sequence[float],
    given: Mapping[str, float],
    members: int | None = None,
    seed: int = 0,
) -> tuple[int, ...]:
    """Predict on the file's own grid. The input frame is not written. Returns the shape.

    Args:
        positions: the outputs, in frames after the input frame.
        given: physical parameters, by name.
        members: the size of an ensemble, which gives the output a second axis.
        seed: of the random numbers that the model draws.
    """
    if members and out.suffix.lower() == ".nc":
        raise UsageError("an ensemble is written as .h5, .npy or .npz; choose another --out")
    recording, params, times = states.recording, states.parameters(given), model.problem.dt * np.array(positions, float)
    # In the file, `history` tells `bench score` how many frames of the truth come before the first predicted one.
    changes = {"statistics": None, "static": (), "forcing": (), "mask": False, "history": states.start + 1}
    problem = model.problem.replace(grid=recording.grid, **changes)
    shape = (len(params), *([members] if members else []), len(times), problem.channels, *recording.grid)
    group, steps = max(1, PIECE // math.prod(shape[1:])), math.ceil(positions[-1])

    def pieces() -> Iterator[hdf5.Piece]:
        done = 0
        for number, part in enumerate(recording.parts):
            for some in groups(part.count, group):
                u0, inputs = states.read(number, some, steps)
                rows = slice(done, done := done + len(u0))
                tensors = {name: torch.from_numpy(values) for name, values in inputs.items()}
                fields = model.rollout(
                    torch.from_numpy(u0),
                    None,
                    torch.from_numpy(params[rows]),
                    times=times.tolist(),
                    members=members,
                    **tensors,
                )
                yield hdf5.Piece(rows, 0, fields.cpu().numpy())

    worthwhile = min(group, len(params)) * (members or 1) * math.prod(model.problem.grid) // POINTS_A_THREAD
    threads = max(1, min(torch.get_num_threads(), worthwhile))
    at = times + states.start * problem.dt
    places = _places(states, times)
    with computing(threads), seeded(seed, model.scaling.increment.device):
        export.save(
            out, problem, recording.channels, None, params, at, pieces(), recording.dtype, bool(members), places
        )
    return shape


def _places(states: InitialStates, times: Array) -> dict[str, Variable]:
    """The input's own coordinates, where they fit the model's box, and the times after its input frame on its clock."""
    recording, part, found = states.recording, states.recording.parts[0], {}
    for axis, points, stored, length in zip(AXES, recording.grid, part.grid, states.problem.lengths, strict=False):
        line = part.coordinates.get(axis)
        if line is None or line.shape != (stored,):
            continue
        if np.allclose(np.abs(np.diff(line.astype(float))), length / points, rtol=JITTER, atol=0):
            found[axis] = Variable(axis, line[:points])
    # Only a file with the model's time step is known to count time in the model's unit.
    same_unit = math.isclose(recording.stated_dt or math.nan, states.problem.dt, rel_tol=JITTER)
    if same_unit and len(recording.parts) == 1 and part.times is not None and part.times.shape == (part.frames,):
        found["t"] = Variable("time", part.times[states.start] + times, part.clock)
    return found
