"""The project's own HDF5 format, described in docs/formats.md."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import DTypeLike

from bench.core.errors import refuse_newer
from bench.core.problem import Problem
from bench.core.trajectories import Array, Split, Trajectories

FORMAT, VERSION = "afno-bench", 1

Piece = tuple[slice, int, Array]  # trajectories, first frame, values as (trajectory, time, channel, *grid)


def axes(problem: Problem) -> str:
    return "ntcxy"[: 3 + problem.dims]


def coordinates(problem: Problem) -> dict[str, Array]:
    return {axis: dx * np.arange(points) for axis, points, dx in zip("xy", problem.grid, problem.spacing, strict=False)}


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
) -> None:
    """Write `pieces` as they come. A prediction has no split, and its own `times`."""
    # Through a Python file, a full disk is an ordinary OSError.
    with path.open("w+b") as raw, h5py.File(raw, "w") as file:
        file.attrs.update(format=FORMAT, version=VERSION, split=split or "", problem=problem.model_dump_json())
        file["t"] = problem.dt * np.arange(frames) if times is None else times
        file.update(coordinates(problem))
        file["params"] = params
        file["params"].attrs["names"] = [parameter.name for parameter in problem.params]
        fields = file.create_dataset("u", (len(params), frames, problem.channels, *problem.grid), dtype)
        fields.attrs.update(axes=axes(problem), channels=list(channels))
        for rows, start, values in pieces:
            fields[rows, start : start + values.shape[1]] = values


def problem_of(attrs: Mapping[str, Any], path: Path) -> Problem:
    refuse_newer(path, attrs["version"], VERSION)
    return Problem.model_validate_json(attrs["problem"])


def read(path: Path) -> tuple[Problem, Trajectories]:
    file = h5py.File(path, "r", locking=False)
    problem, fields = problem_of(file.attrs, path), file["u"]
    count, frames = fields.shape[:2]
    return problem, Trajectories(count, frames, file["params"][()], lambda i, start, end: fields[i, start:end])
