"""Trajectories as NetCDF 4 in the CF conventions: a variable for each field, on (time, trajectory, z, y, x)."""

import re
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from xarray import Variable

from bench.core.problem import AXES, Problem
from bench.core.trajectories import Array, Split
from bench.data import hdf5


def axes(dims: Sequence[Hashable]) -> str:
    return "".join({"time": "t", "trajectory": "n"}.get(str(dim), str(dim)) for dim in dims)


def write(
    path: Path,
    problem: Problem,
    channels: Sequence[str],
    split: Split | None,
    params: Array,
    times: Array,
    arrays: Mapping[str, Array],
    places: Mapping[str, Variable],
) -> None:
    """`arrays` are those of `hdf5.fill`. Masked cells become NaN. `places` are as in `export.save`.

    ParaView wants time first and x last, and takes any other dimension for space, so one trajectory gets none.
    """
    import h5netcdf

    count, space = len(params), tuple(AXES[: problem.dims])[::-1]
    runs = ("trajectory",) if count > 1 else ()
    lines = {"time": times, **dict.fromkeys(runs, np.arange(count)), **hdf5.coordinates(problem)}
    lines |= {axis: places[axis].values for axis in places.keys() & space}
    with path.open("w+b") as raw, h5netcdf.File(raw, "w") as file:
        file.attrs.update(hdf5.header(problem, split), Conventions="CF-1.8")
        for name, line in lines.items():
            file.dimensions[name] = len(line)
            file.create_variable(name, (name,), data=line).attrs["long_name"] = name
        # Only time has an `axis`: ParaView takes X and Y for longitude and latitude, and draws a globe. It
        # reads only text of a fixed length.
        file["time"].attrs["axis"] = np.bytes_("T")
        if "t" in places:
            file.create_variable("valid_time", ("time",), data=places["t"].values).attrs.update(places["t"].attrs)
            file.attrs["coordinates"] = "valid_time"

        def create(name: str, role: str, dims: tuple[str, ...], dtype: Any) -> Any:
            key = re.sub(r"\W", "_", name)
            while key in file.variables:
                key += "_"
            variable = file.create_variable(key, dims, dtype, fillvalue=np.nan)
            variable.attrs.update(long_name=name, role=role, position=len(file.variables))
            return variable

        for role, key, names in (
            ("state", "u", channels),
            ("static", "static", problem.static),
            ("forcing", "forcing", problem.forcing),
        ):
            time = () if role == "static" else ("time",)
            for place, name in enumerate(names if key in arrays else ()):
                variable = create(name, role, (*time, *runs, *space), arrays[key].dtype)
                for frame in [(number,) for number in range(len(times))] if time else [()]:
                    values = arrays[key][(slice(None), *frame, place)]
                    values = np.where(arrays["mask"], values, np.nan) if "mask" in arrays else values
                    variable[(*frame, ...)] = np.moveaxis(values.T, -1, 0) if runs else values[0].T
        for parameter, column in zip(problem.params, params.T, strict=True):
            create(parameter.name, "parameter", runs, float)[...] = column if runs else column[0]
