"""The coordinates beside an array, and the order of its axes that they settle."""

from collections.abc import Mapping
from itertools import permutations

import numpy as np

from bench.core.trajectories import Array
from bench.data.readers.containers import Stored

FEW = 4  # an axis this short may be channels
COORDINATES = {
    "t": ("t", "tt", "ts", "time", "times", "t-coordinate"),
    **{axis: (axis, axis * 2, f"{axis}s", f"{axis}-coordinate") for axis in "xyz"},
}


def coordinate(beside: Mapping[str, Stored], axis: str) -> Array | None:
    """A line of values, or rows of one: a mesh, or a line for each trajectory."""
    for name, stored in beside.items():
        if name.lower() in COORDINATES[axis] and sum(size > 1 for size in stored.shape) in (1, 2):
            values = stored.whole().real.squeeze()
            # Otherwise it is a field that happens to be called x or y.
            if _runs_along_rows(values) or _runs_along_rows(values.T):
                return values
    return None


def lines_of(meshes: Mapping[str, Array | None]) -> dict[str, Array | None]:
    """Each turned so that it runs along its last axis."""
    return {axis: mesh if mesh is None or _runs_along_rows(mesh) else mesh.T for axis, mesh in meshes.items()}


def _runs_along_rows(values: Array) -> bool:
    return values.ndim == 1 or bool((np.diff(values) > 0).all() or (np.diff(values) < 0).all())


def _order(meshes: Mapping[str, Array | None]) -> str:
    """Which of x and y comes first on a square grid, where meshes show it or equal lines make it a mere naming."""
    x, y = meshes["x"], meshes["y"]
    if x is None or y is None:
        return ""
    if x.shape == y.shape == (len(x), len(x)) and _runs_along_rows(x) != _runs_along_rows(y):
        return "yx" if _runs_along_rows(x) else "xy"
    return "xy" if np.array_equal(x, y) else ""


def settled(shape: tuple[int, ...], meshes: Mapping[str, Array | None]) -> str:
    """The one order that the lengths of the coordinates allow, if there is just one."""
    lines, space = lines_of(meshes), _order(meshes)
    sizes = {axis: line.shape[-1] for axis, line in lines.items() if line is not None and axis != "z"}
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
            and not (space and order.index(space[1]) < order.index(space[0]))
        ):
            orders.add("".join(order))
    # Orders that differ only in what they call axes of length 1 mean the same.
    meanings = {"".join(axis for axis, size in zip(order, shape, strict=True) if size > 1) for order in orders}
    return min(orders) if len(meanings) == 1 else ""


def plausible(order: str, shape: tuple[int, ...]) -> bool:
    """A long axis where the channels belong suggests another order."""
    return len(order) == len(shape) and ("c" not in order or shape[order.index("c")] < min(2 * FEW, shape[-1]))


def example(shape: tuple[int, ...]) -> str:
    return {1: "x", 2: "tx", 3: "ntx", 4: "ntcx" if min(shape[2:3], default=0) <= FEW else "ntxy"}.get(
        len(shape), "ntcxy"
    )
