"""Any array in any container, with the axes that the user, an `axes` attribute or the coordinates settle."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bench.core.errors import UsageError, choose
from bench.data.readers.axes import COORDINATES, coordinate, example, lines_of, plausible, settled
from bench.data.readers.containers import Container, Stored
from bench.data.readers.groups import members
from bench.data.readers.names import split_named
from bench.data.readers.options import ReadOptions
from bench.data.readers.parts import NOT_PHYSICAL, Field, Part, numbers, three_dimensional

_LAYOUT = ("dt", "dx", "dy", "nt", "nx", "ny", "tmin", "tmax", "periodic")
_RESERVED = {*_LAYOUT, *(name for names in COORDINATES.values() for name in names)}


def read(file: Container, reading: ReadOptions, usual: Sequence[str] = ()) -> list[Part]:
    """`usual` are the axis orders that the command documents as its default, at most one for each rank."""
    return [_part(member, reading, usual, group) for member, group in members(file, reading.key)]


def _part(file: Container, reading: ReadOptions, usual: Sequence[str], within: str) -> Part:
    prefix = f"{within}/" if within else ""
    names = [key.removeprefix(prefix) for key in file.arrays if key.startswith(prefix)]
    keys = [prefix + choose(f"array in {file.path}", key, names) for key in reading.key]
    keys = keys or [_only_field(file, [prefix + name for name in names], reading.axes)]
    # What describes an array lies beside it, or at the root.
    group = keys[0].rpartition("/")[0]
    beside = {
        key.rpartition("/")[2]: stored
        for place in ("", group)
        for key, stored in file.arrays.items()
        if key.rpartition("/")[0] == place and key not in keys
    }
    attrs = file.attrs[""] | file.attrs.get(group, {}) | file.attrs.get(keys[0], {})
    shape = file.arrays[keys[0]].shape
    _require_unpacked(file, keys)
    # An attribute can say whatever an array beside the field can.
    told = {name: _as_stored(value) for name, value in attrs.items() if name.lower() in _RESERVED}
    beside = {name: stored for name, stored in told.items() if stored.dtype.kind in "biuf"} | beside
    meshes = {axis: coordinate(beside, axis) for axis in COORDINATES}
    lines = lines_of(meshes)
    if lines["z"] is not None and len(lines["z"]) > 1 and lines["y"] is not None:
        raise three_dimensional(file.path)
    stated = attrs["axes"] if isinstance(attrs.get("axes"), str) else ""
    axes = reading.axes or ReadOptions.parse({"axes": stated}, str(file.path)).axes or settled(shape, meshes)
    axes = axes or next((order for order in usual if plausible(order, shape)), "")
    if not axes:
        raise UsageError(
            f"{file.path} does not say what the axes of {shape} are; give --axes with a letter for each, of "
            f"n (trajectory), t, c (channel), x and y, such as --axes {example(shape)}"
        )
    fields = [Field.of(file, key, axes) for key in keys]
    params = numbers(attrs) | parameters(beside, fields[0].size("n"))
    wraps = np.ravel(beside["periodic"].whole() if "periodic" in beside else [])
    return Part(
        file.path,
        file.kind,
        fields,
        times=lines["t"],
        dt=_spacing(file, beside, "dt"),
        coordinates=(lines["x"], lines["y"]),
        spacings=(_spacing(file, beside, "dx"), _spacing(file, beside, "dy")),
        periodic=np.resize(wraps != 0, 2).tolist() if wraps.size else (None, None),
        params={name: value for name, value in params.items() if name.lower() not in _RESERVED},
        split=split_named(within.partition("/")[0]),
        bare=lines["t"] is None,
    )


def _as_stored(value: Any) -> Stored:
    values = np.atleast_1d(value)
    return Stored(values.shape, values.dtype, values.__getitem__)


def _require_unpacked(file: Container, keys: Sequence[str]) -> None:
    """NetCDF files are HDF5, and may hold codes that stand for the values."""
    for key in keys:
        attrs = file.attrs.get(key, {})
        if np.any(attrs.get("scale_factor", 1) != 1) or np.any(attrs.get("add_offset", 0) != 0):
            raise UsageError(f"{key} in {file.path} is packed with scale_factor or add_offset; save it unpacked")


def _spacing(file: Container, beside: Mapping[str, Stored], name: str) -> float | None:
    """One number, or the same one for each trajectory."""
    if name not in beside or not (steps := beside[name].whole().ravel()).size:
        return None
    if not np.allclose(steps, steps[0], rtol=1e-3, atol=0):
        fault = "uneven time steps" if name == "dt" else "an irregular grid"
        raise UsageError(f"{file.path} has {fault}: {name} goes from {min(steps):g} to {max(steps):g}")
    return float(steps[0])


def parameters(arrays: Mapping[str, Stored], count: int) -> dict[str, Any]:
    """The real arrays that hold one number, or one for each trajectory."""
    return {
        name: stored.whole().ravel()
        for name, stored in arrays.items()
        if name.lower() not in _RESERVED | NOT_PHYSICAL
        and stored.dtype.kind != "c"
        and math.prod(stored.shape) == max(stored.shape, default=1) in (1, count)
    }


def _only_field(file: Container, keys: list[str], axes: str) -> str:
    def rank(key: str) -> int:
        return sum(size > 1 for size in file.arrays[key].shape)

    fields = [key for key in keys if key.rpartition("/")[2].lower() not in _RESERVED and rank(key)]
    fields = [key for key in fields if rank(key) > 1] or fields or keys
    if len(fitting := [key for key in fields if len(file.arrays[key].shape) == len(axes)] or fields) != 1:
        listed = ", ".join(f"{key} {file.arrays[key].shape}" for key in fitting[:8])
        raise UsageError(f"{file.path} holds {listed}; choose with --key" if keys else f"{file.path} holds no array")
    return fitting[0]
