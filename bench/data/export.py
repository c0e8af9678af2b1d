"""Writing trajectories for users: the project's HDF5, NetCDF, .npy or .npz, by the file's suffix."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from xarray import Variable

from bench.core.errors import UsageError
from bench.core.problem import Problem
from bench.core.trajectories import Array, Split
from bench.data import hdf5, netcdf
from bench.system.files import atomic, require_writable, scratch

SUFFIXES = (".h5", ".hdf5", ".nc", ".npy", ".npz")


def check_target(path: Path, inputs: Iterable[Path], suffixes: Sequence[str] = SUFFIXES) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace an input."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise UsageError(f"cannot write {path}; name a file that ends in {', '.join(suffixes)}")
    if any(file.resolve() in path.resolve().parents or (path.exists() and path.samefile(file)) for file in inputs):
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
    ensemble: bool = False,
    places: Mapping[str, Variable] = {},
) -> None:
    """Write the pieces, and in all formats but .npy the inputs that they bring.

    `places` are a user's own coordinates, by the axis' letter, for NetCDF and .npz. Otherwise axes start at zero.
    """
    with atomic(path) as draft, ExitStack() as spares:
        if (suffix := path.suffix.lower()) in (".h5", ".hdf5"):
            hdf5.write(draft, problem, channels, split, params, len(times), pieces, dtype, times, ensemble)
            return

        def mapped(name: str, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
            place = draft if (suffix, name) == (".npy", "u") else spares.enter_context(scratch(path.parent))
            return np.lib.format.open_memmap(place, "w+", dtype, shape)

        arrays = hdf5.fill(mapped, len(params), len(times), pieces, dtype, ensemble)
        arrays["u"].flush()
        if suffix == ".nc":
            netcdf.write(draft, problem, channels, split, params, times, arrays, places)
        elif suffix == ".npz":
            about: dict[str, Any] = {"axes": hdf5.axes(problem, ensemble), "t": times, **hdf5.coordinates(problem)}
            about |= {axis: line.values for axis, line in places.items() if axis != "t"}
            if len(arrays) > 1 or problem.history > 1:  # the problem names the inputs and the start, as in HDF5
                about |= hdf5.header(problem, split, ensemble) | {"params": params, "channels": list(channels)}
            named = {parameter.name: column for parameter, column in zip(problem.params, params.T, strict=True)}
            with draft.open("wb") as file:
                np.savez(file, allow_pickle=False, **named | arrays | about)
        arrays.clear()  # Windows cannot rename a file that is mapped
