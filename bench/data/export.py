"""Writing trajectories for users: the project's HDF5, .npy or .npz, by the file's suffix."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from bench.core.errors import UsageError
from bench.core.problem import Problem
from bench.core.trajectories import Array, Split
from bench.data import hdf5
from bench.system.files import atomic, require_writable, scratch

SUFFIXES = (".h5", ".hdf5", ".npy", ".npz")


def check_target(path: Path, inputs: Iterable[Path], suffixes: Sequence[str] = SUFFIXES) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace an input."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise UsageError(f"cannot write {path}; name a file that ends in {', '.join(suffixes)}")
    if path.exists() and any(path.samefile(file) for file in inputs):
        raise UsageError(f"{path} is an input, and inputs are never overwritten; choose another --out")
    require_writable(path.parent, "folder")


def save(
    path: Path,
    problem: Problem,
    channels: Sequence[str],
    split: Split | None,
    params: Array,
    times: Array,
    pieces: Iterable[hdf5.Piece],
    dtype: DTypeLike,
) -> None:
    """Every format holds the values as (trajectory, time, channel, *grid)."""
    with atomic(path) as draft, scratch(path.parent) as spare:
        if (suffix := path.suffix.lower()) not in (".npy", ".npz"):
            hdf5.write(draft, problem, channels, split, params, len(times), pieces, dtype, times)
            return
        shape = len(params), len(times), problem.channels, *problem.grid
        fields = np.lib.format.open_memmap(draft if suffix == ".npy" else spare, "w+", dtype, shape)
        for rows, start, values in pieces:
            fields[rows, start : start + values.shape[1]] = values
        fields.flush()
        if suffix == ".npz":
            named = {parameter.name: column for parameter, column in zip(problem.params, params.T, strict=True)}
            named |= {"u": fields, "axes": hdf5.axes(problem), "t": times, **hdf5.coordinates(problem)}
            with draft.open("wb") as file:
                np.savez(file, allow_pickle=False, **named)
        del fields  # Windows cannot rename a file that is mapped
