"""The project's own HDF5 format, described in docs/formats.md."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import DTypeLike

from bench.core.errors import refuse_newer
from bench.core.problem import AXES, Problem
from bench.core.trajectories import Array, Split, Trajectories

FORMAT, VERSION = "afno-bench", 2


class Piece(NamedTuple):
    """Some frames of some trajectories, with their inputs. One piece of a trajectory must bring its fixed ones.

    An input that these trajectories share may have a first axis of length 1.

    Attributes:
        rows, start: which trajectories, and the number of the first frame.
        values: (trajectory, time, channel, *grid). An ensemble has its members second, and comes with all its frames.
        static: (trajectory, field, *grid), in the order of `Problem.static`.
        forcing: (trajectory, time, field, *grid) at the times of `values`, in the order of `Problem.forcing`.
        mask: (trajectory, *grid), True where a cell holds data.
    """

    rows: slice
    start: int
    values: Array
    static: Array | None = None
    forcing: Array | None = None
    mask: Array | None = None


def axes(problem: Problem, ensemble: bool = False) -> str:
    return ("nmtc" if ensemble else "ntc") + AXES[: problem.dims]


def coordinates(problem: Problem) -> dict[str, Array]:
    return {axis: dx * np.arange(points) for axis, points, dx in zip(AXES, problem.grid, problem.spacing, strict=False)}


def header(problem: Problem, split: Split | None, ensemble: bool = False) -> dict[str, Any]:
    """A file says version 1 unless it holds something that a reader of that version would miss."""
    version = VERSION if problem.input_channels or problem.dims == 3 or problem.history > 1 or ensemble else 1
    return {"format": FORMAT, "version": version, "split": split or "", "problem": problem.model_dump_json()}


def fill(
    create: Callable[[str, tuple[int, ...], DTypeLike], Any],
    count: int,
    frames: int,
    pieces: Iterable[Piece],
    dtype: DTypeLike,
    ensemble: bool = False,
) -> dict[str, Any]:
    """Write pieces into arrays, which `create(name, shape, dtype)` makes when a piece first needs them."""
    arrays: dict[str, Any] = {}
    for rows, start, values, static, forcing, mask in pieces:
        for name, given in {"u": values, "static": static, "forcing": forcing, "mask": mask}.items():
            if given is None:
                continue
            timed = name in ("u", "forcing") and not ensemble
            if name not in arrays:
                shape = (count, frames, *given.shape[2:]) if timed else (count, *given.shape[1:])
                arrays[name] = create(name, shape, bool if name == "mask" else dtype)
            place = (rows, slice(start, start + values.shape[1])) if timed else rows
            arrays[name][place] = np.broadcast_to(given, (len(values), *given.shape[1:]))
    return arrays


def write(
    path: Path,
    problem: Problem,
    channels: Sequence[str],
    split: Split | None,
    params: Array,
    frames: int,
    pieces: Iterable[Piece],
    dtype: DTypeLike = np.float32,
    times: Array | None = None,
    ensemble: bool = False,
) -> None:
    """Write `pieces` as they come, with the inputs that they bring. A prediction has no split, and its own `times`."""
    # Through a Python file, a full disk is an ordinary OSError.
    with path.open("w+b") as raw, h5py.File(raw, "w") as file:
        file.attrs.update(header(problem, split, ensemble))
        file["t"] = problem.dt * np.arange(frames) if times is None else times
        file.update(coordinates(problem))
        file["params"] = params
        file["params"].attrs["names"] = [parameter.name for parameter in problem.params]
        arrays = fill(file.create_dataset, len(params), frames, pieces, dtype, ensemble)
        arrays["u"].attrs.update(axes=axes(problem, ensemble), channels=list(channels))
        for name in arrays.keys() & {"static", "forcing"}:
            arrays[name].attrs["names"] = list(getattr(problem, name))


def problem_of(attrs: Mapping[str, Any], path: Path) -> Problem:
    refuse_newer(path, attrs["version"], VERSION)
    return Problem.model_validate_json(attrs["problem"])


def read(path: Path) -> tuple[Problem, Trajectories]:
    """The problem and the trajectories of a file, which stays open while they are in use."""
    file = h5py.File(path, "r", locking=False)
    problem, fields = problem_of(file.attrs, path), file["u"]
    static, forcing, mask = (file.get(name) for name in ("static", "forcing", "mask"))
    count, frames = fields.shape[:2]
    return problem, Trajectories(
        count,
        frames,
        file["params"][()],
        lambda row, start, end: fields[row, start:end],
        static=None if static is None else lambda row: static[row],
        forcing=None if forcing is None else lambda row, start, end: forcing[row, start:end],
        mask=None if mask is None else lambda row: mask[row],
    )
