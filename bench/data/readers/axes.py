"""For an array whose dimensions have no names: the coordinates beside it, and the axes that their lengths settle."""

from collections.abc import Iterator, Mapping
from itertools import combinations, permutations

import numpy as np
from xarray import Variable

from bench.core.trajectories import Array
from bench.data.readers.dimensions import FEW, is_line

COORDINATES = {
    "t": ("t", "tt", "ts", "time", "times", "t-coordinate"),
    **{axis: (axis, axis * 2, f"{axis}s", f"{axis}-coordinate") for axis in "xyz"},
}


def meshes_of(beside: Mapping[str, Variable], shape: tuple[int, ...]) -> dict[str, Array]:
    """By axis. A y or z as long as no axis of the array describes something else, and an x–z slice has x and y."""
    meshes = {axis: mesh for axis in COORDINATES if (mesh := _coordinate(beside, axis)) is not None}
    across = [meshes.pop(axis) for axis in "yz" if axis in meshes]
    across = [mesh for mesh in across if any(size - length in (0, 1) for size in mesh.shape for length in shape)]
    return meshes | dict(zip("yz", across, strict=False))


def _coordinate(beside: Mapping[str, Variable], axis: str) -> Array | None:
    """A line of values, or rows of one: a mesh, or a line for each trajectory."""
    for name, stored in beside.items():
        if name.lower() in COORDINATES[axis] and sum(size > 1 for size in stored.shape) in (1, 2):
            values = stored.values.real.squeeze()
            # Otherwise it is a field that happens to be called x or y.
            if _runs_along_rows(values) or _runs_along_rows(values.T):
                return values
    return None


def lines_of(meshes: Mapping[str, Array]) -> dict[str, Array]:
    """Each turned so that it runs along its last axis."""
    return {axis: mesh if _runs_along_rows(mesh) else mesh.T for axis, mesh in meshes.items()}


def _runs_along_rows(values: Array) -> bool:
    return values.ndim == 1 or is_line(values)


def _precedence(meshes: Mapping[str, Array]) -> Iterator[tuple[str, str]]:
    """Which of two equally long axes comes first, where meshes show it or equal lines make it a mere naming."""
    for (one, x), (other, y) in combinations([item for item in meshes.items() if item[0] != "t"], 2):
        if x.shape == y.shape == (len(x), len(x)) and _runs_along_rows(x) != _runs_along_rows(y):
            yield (other, one) if _runs_along_rows(x) else (one, other)
        elif np.array_equal(x, y):
            yield one, other


def settled(shape: tuple[int, ...], meshes: Mapping[str, Array]) -> str:
    """The one order that the lengths of the coordinates allow, if there is just one."""
    sizes, pairs = {axis: line.shape[-1] for axis, line in lines_of(meshes).items()}, list(_precedence(meshes))
    if not {"t", "x"} <= sizes.keys():
        return ""
    sizes["t"] -= sizes["t"] not in shape  # some writers store one time too many
    orders = set()
    for order in permutations([*sizes, "n", "c"], len(shape)):
        found = dict(zip(order, shape, strict=True))
        if (
            sizes.items() <= found.items()
            and found.get("c", 1) <= FEW
            and ("n" not in order[1:-1] or found["n"] == 1)
            and all(order.index(first) < order.index(second) for first, second in pairs)
        ):
            orders.add("".join(order))
    # Orders that differ only in what they call axes of length 1 mean the same.
    meanings = {"".join(axis for axis, size in zip(order, shape, strict=True) if size > 1) for order in orders}
    return min(orders) if len(meanings) == 1 else ""


def plausible(order: str, shape: tuple[int, ...]) -> bool:
    """A long axis where the channels belong suggests another order."""
    return len(order) == len(shape) and ("c" not in order or shape[order.index("c")] < min(2 * FEW, shape[-1]))


def example(shape: tuple[int, ...]) -> str:
    channels = ("ntcx", "ntcxy") if min(shape[2:3], default=0) <= FEW else ("ntxy", "ntxyz")
    return next((order for order in ("x", "tx", "ntx", *channels) if len(order) == len(shape)), "ntcxyz")


def alike(shape: tuple[int, ...], axes: str, sizes: Mapping[str, int]) -> set[str]:
    """The orders that an array may have beside a field: the field's own, less some axes, or with time or channels.

    It spans all of the grid or none of it.
    """
    space = "".join(axis for axis in axes if axis in "xyz" and sizes[axis] > 1)
    timed = axes if "t" in axes else axes[: axes.startswith("n")] + "t" + axes.removeprefix("n")
    fullest = [timed] if "c" in axes else [timed.replace(space[:1], "c" + space[:1], 1), timed + "c"]
    long, orders = [size for size in shape if size > 1], set()
    for order in {kept for full in fullest for kept in combinations(full, len(long))}:
        free = {"c"} | ({"t"} if sizes["t"] == 1 else set())  # the forcing of one initial state has many frames
        spanned = "".join(axis for axis in order if axis in "xyz")
        if spanned in ("", space) and all(a in free or size == sizes[a] for a, size in zip(order, long, strict=True)):
            letters = iter(order)
            orders.add((order.count("c"), "".join(next(letters) if size > 1 else "c" for size in shape)))
    # Any axis could be channels, so that is the last resort.
    return {order for channels, order in orders if channels == min(orders)[0]}
