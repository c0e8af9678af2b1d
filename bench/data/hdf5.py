"""The project's own HDF5 format, described in docs/formats.md."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import h5py
import numpy as np

from bench.core.errors import UsageError
from bench.core.problem import Problem
from bench.core.trajectories import Array, Split, Trajectories

FORMAT, VERSION = "afno-bench", 1


def write(
    path: Path,
    problem: Problem,
    channels: Sequence[str],
    split: Split,
    params: Array,
    frames: int,
    pieces: Iterable[tuple[slice, int, Array]],
) -> None:
    """Write `pieces` as they come: (trajectories, first frame, values as (trajectory, time, channel, *grid))."""
    # Through a Python file, a full disk is an ordinary OSError.
    with path.open("w+b") as raw, h5py.File(raw, "w") as file:
        file.attrs.update(format=FORMAT, version=VERSION, split=split, problem=problem.model_dump_json())
        file["t"] = problem.dt * np.arange(frames)
        for axis, points, dx in zip("xy", problem.grid, problem.spacing, strict=False):
            file[axis] = dx * np.arange(points)
        file["params"] = params
        file["params"].attrs["names"] = [parameter.name for parameter in problem.params]
        fields = file.create_dataset("u", (len(params), frames, problem.channels, *problem.grid), np.float32)
        fields.attrs.update(axes="ntcxy"[: 3 + problem.dims], channels=list(channels))
        for rows, start, values in pieces:
            fields[rows, start : start + values.shape[1]] = values


def read(path: Path) -> tuple[Problem, Trajectories]:
    file = h5py.File(path, "r", locking=False)
    if file.attrs["version"] > VERSION:
        raise UsageError(f"{path} has format version {file.attrs['version']}; upgrade afno-bench to read it")
    fields = file["u"]
    trajectories = Trajectories(*fields.shape[:2], file["params"][()], lambda i, start, end: fields[i, start:end])
    return Problem.model_validate_json(file.attrs["problem"]), trajectories
