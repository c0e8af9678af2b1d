"""The Well's HDF5 layout (Ohana et al. 2024)."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from bench.core.errors import UsageError
from bench.core.problem import AXES
from bench.data.readers.containers import Container
from bench.data.readers.parameters import is_physical
from bench.data.readers.parts import Field, Part


def read(file: Container) -> list[Part] | None:
    if not {"dimensions", "t0_fields"} <= file.attrs.keys():
        return None
    dims = _names(file.attrs["dimensions"]["spatial_dims"])
    if (grid_type := file.attrs[""].get("grid_type", "cartesian")).lower() != "cartesian":
        raise UsageError(f"{file.path} has a {grid_type} grid; only regular Cartesian grids are supported")
    fields = [_field(file, key, rank, dims) for rank in range(3) for key in _members(file, f"t{rank}_fields")]
    scalars = {key.partition("/")[2]: key for key in _members(file, "scalars")}
    changing = {name: key for name, key in scalars.items() if file.arrays[key].attrs["time_varying"]}
    # Such a scalar may be a diagnostic that gives the answer away, so it is an input only if --forcing names it.
    fields += [Field.of(file, key, _leading(file.arrays[key].attrs), role="unused") for key in changing.values()]
    conditions = [about for name, about in file.attrs.items() if name.startswith("boundary_conditions/")]
    periodic = [about for about in conditions if about.get("bc_type", "").lower() == "periodic"]
    part = Part(
        file.path,
        "The Well",
        fields,
        times=file.values("dimensions/time"),
        coordinates={axis: file.values(f"dimensions/{dim}") for axis, dim in zip(AXES, dims, strict=False)},
        periodic=[any(dim in _names(about["associated_dims"]) for about in periodic) for dim in dims],
        params={
            name: file.arrays[key].values.ravel()
            for name, key in scalars.items()
            if name not in changing and is_physical(name)
        },
    )
    return [part]


def _names(value: Any) -> list[str]:
    """A list of names may be stored as a bare string, or as an empty array of floats."""
    return [value] if isinstance(value, str) else list(value)


def _members(file: Container, group: str) -> list[str]:
    return [f"{group}/{name}" for name in _names(file.attrs.get(group, {}).get("field_names", ()))]


def _leading(about: Mapping[str, Any]) -> str:
    return "".join(axis for axis, flag in (("n", "sample_varying"), ("t", "time_varying")) if about[flag])


def _field(file: Container, key: str, rank: int, dims: list[str]) -> Field:
    about, shape = file.arrays[key].attrs, file.arrays[key].shape
    lead, space = _leading(about), AXES[: len(dims)]
    # A tensor may be stored flat, and an axis along which nothing varies may be absent.
    components = "c" * (1 if rank == 2 and shape[-1] != len(dims) else rank)
    if len(lead + space + components) != len(shape):
        space = "".join(axis for axis, varies in zip(space, np.ravel(about["dim_varying"]), strict=True) if varies)
    name = key.partition("/")[2]
    labels = [f"{name}_{''.join(indices)}" for indices in product(dims, repeat=rank)] if rank else []
    return Field.of(file, key, lead + space + components, components=labels, role="state" if "t" in lead else "static")
