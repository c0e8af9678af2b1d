"""Any array in any container, with the axes that the user, an `axes` attribute or the coordinates settle."""

import math
from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import Any, get_args

import numpy as np

from bench.core.errors import UsageError, choose
from bench.core.trajectories import Array, Split
from bench.data.readers.containers import Container, Stored
from bench.data.readers.parts import NOT_PHYSICAL, Field, Part, numbers, three_dimensional
from bench.data.readers.reading import Reading

FEW = 4  # an axis this short may be channels
_COORDINATES = {
    "t": ("t", "tt", "ts", "time", "times", "t-coordinate"),
    **{axis: (axis, axis * 2, f"{axis}s", f"{axis}-coordinate") for axis in "xyz"},
}
_RESERVED = {"dt", "dx", "dy", "periodic", *(name for names in _COORDINATES.values() for name in names)}


def read(file: Container, reading: Reading, usual: Sequence[str] = ()) -> list[Part]:
    """`usual` are the axis orders that the command documents as its default, at most one for each rank."""
    groups = [split for split in get_args(Split) if any(key.startswith(f"{split}/") for key in file.arrays)]
    if groups and not any("/" in key for key in reading.key):
        return [_part(file, reading, usual, split) for split in groups]
    return [_part(file, reading, usual, None)]


def _part(file: Container, reading: Reading, usual: Sequence[str], split: Split | None) -> Part:
    prefix = f"{split}/" if split else ""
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
    lines = {axis: _coordinate(beside, axis) for axis in _COORDINATES}
    if lines["z"] is not None and len(lines["z"]) > 1 and lines["y"] is not None:
        raise three_dimensional(file.path)
    stated = attrs["axes"] if isinstance(attrs.get("axes"), str) else ""
    axes = reading.axes or Reading.parse({"axes": stated}, str(file.path)).axes or _settled(shape, lines)
    axes = axes or next((order for order in usual if _plausible(order, shape)), "")
    if not axes:
        raise UsageError(
            f"{file.path} does not say what the axes of {shape} are; give --axes with a letter for each, of "
            f"n (trajectory), t, c (channel), x and y, such as --axes {_example(shape)}"
        )
    fields = [Field.of(file, key, axes) for key in keys]
    params = numbers(attrs) | parameters(beside, fields[0].size("n"))
    steps = np.ravel(beside["dt"].whole() if "dt" in beside else params.get("dt", []))
    if steps.size and not np.allclose(steps, steps[0], rtol=1e-3, atol=0):
        raise UsageError(f"{file.path} has uneven time steps: dt goes from {min(steps):g} to {max(steps):g}")
    wraps = np.ravel(beside["periodic"].whole() if "periodic" in beside else attrs.get("periodic", []))
    return Part(
        file.path,
        file.kind,
        fields,
        times=lines["t"],
        dt=steps[0] if steps.size else None,
        coordinates=(lines["x"], lines["y"]),
        periodic=np.resize(wraps != 0, 2).tolist() if wraps.size and wraps.dtype.kind in "biuf" else (None, None),
        params={name: value for name, value in params.items() if name.lower() not in _RESERVED},
        split=split,
        bare=lines["t"] is None,
    )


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


def _coordinate(beside: Mapping[str, Stored], axis: str) -> Array | None:
    """A line of values, or rows of one: a mesh, or a line for each trajectory."""
    for name, stored in beside.items():
        if name.lower() in _COORDINATES[axis] and sum(size > 1 for size in stored.shape) in (1, 2):
            values = stored.whole().real.squeeze()
            if values.ndim == 1:
                return values
            for rows in (values, values.T):  # otherwise it is a field that happens to be called x or y
                if (np.diff(rows) > 0).all() or (np.diff(rows) < 0).all():
                    return rows
    return None


def _settled(shape: tuple[int, ...], lines: Mapping[str, Array | None]) -> str:
    """The one order that the lengths of the coordinates allow, if there is just one."""
    sizes = {axis: line.shape[-1] for axis, line in lines.items() if line is not None and axis != "z"}
    if not {"t", "x"} <= sizes.keys():
        return ""
    sizes["t"] -= sizes["t"] not in shape  # some writers store one time too many
    alike = "y" in sizes and np.array_equal(lines["x"], lines["y"])  # type: ignore[arg-type]
    orders = set()
    for order in permutations([*sizes, "n", "c"], len(shape)):
        found = dict(zip(order, shape, strict=True))
        if (
            sizes.items() <= found.items()
            and found.get("c", 1) <= FEW
            and ("n" not in order[1:-1] or found["n"] == 1)
            and not (alike and order.index("y") < order.index("x"))
        ):
            orders.add("".join(order))
    # Orders that differ only in what they call axes of length 1 mean the same.
    meanings = {"".join(axis for axis, size in zip(order, shape, strict=True) if size > 1) for order in orders}
    return min(orders) if len(meanings) == 1 else ""


def _plausible(order: str, shape: tuple[int, ...]) -> bool:
    """A long axis where the channels belong suggests another order."""
    return len(order) == len(shape) and ("c" not in order or shape[order.index("c")] < min(2 * FEW, shape[-1]))


def _example(shape: tuple[int, ...]) -> str:
    return {1: "x", 2: "tx", 3: "ntx", 4: "ntcx" if min(shape[2:3], default=0) <= FEW else "ntxy"}.get(
        len(shape), "ntcxy"
    )
