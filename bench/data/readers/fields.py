"""Which arrays of a file are predicted, and which are inputs."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from xarray import Variable

from bench.core.errors import UsageError, choose
from bench.core.problem import AXES
from bench.data.readers import dimensions
from bench.data.readers.axes import COORDINATES, alike
from bench.data.readers.containers import Container
from bench.data.readers.options import ReadOptions
from bench.data.readers.parts import Field, Part

_LAYOUT = {"dt", "dx", "dy", "dz", "nt", "nx", "ny", "nz", "tmin", "tmax", "periodic"}
_GEOMETRY = re.compile(r"(.*_)?(bnds|bounds|grid|mesh|coords?|coordinates?|r?lon(gitude)?|r?lat(itude)?|k[xyz])(_.*)?")
# These are made from the trajectory itself, so as inputs they would give its future away.
_SUMMARY = re.compile(
    r"(.*_)?(mean|avg|average|std|rms|min|max|final|last|end|target|exact|error|init|initial|ic)(_.*)?"
)
_FORCING = re.compile(r"(forcing|force|source)(_.*)?")


def describes_layout(name: str) -> bool:
    return name.lower() in _LAYOUT or any(name.lower() in names for names in COORDINATES.values())


def near(file: Container, group: str) -> dict[str, tuple[str, Variable]]:
    """By name, with their keys. What goes with an array lies beside it, or at the root."""
    return {
        key.rpartition("/")[2]: (key, array)
        for place in ("", group)
        for key, array in file.arrays.items()
        if key.rpartition("/")[0] == place
    }


def fullest(file: Container, keys: Sequence[str]) -> str:
    """The first of the arrays with the most axes, whose order the others follow."""
    return max(keys, key=lambda key: file.arrays[key].ndim)


def default_keys(file: Container, keys: list[str], reading: ReadOptions) -> list[str]:
    """All that span time and the grid, if dimensions have names. Otherwise the one array with the most axes."""

    def name(key: str) -> str:
        return key.rpartition("/")[2].lower()

    def extent(key: str) -> frozenset[Any]:
        """Its dimensions but for channels; without names, as many stand-ins."""
        array = file.arrays[key]
        beside = {name: other for name, (_, other) in near(file, key.rpartition("/")[0]).items()}
        letters = dimensions.meanings(array, beside, file.attrs.get(key.rpartition("/")[0], {}))
        return frozenset(dim for dim, letter in zip(array.dims, letters, strict=True) if letter != "c")

    def rank(key: str) -> int:
        return sum(size > 1 for size in file.arrays[key].shape)

    inputs = {word.lower() for word in (*reading.static, *reading.forcing)}
    found = [key for key in keys if name(key) not in inputs and not _GEOMETRY.fullmatch(name(key)) and rank(key)]
    found = [key for key in found if not _FORCING.fullmatch(name(key))] or found
    if named := {
        key: extent(key)
        for key in found
        if dimensions.is_named(file.arrays[key])
        and name(key) not in file.arrays[key].dims
        and (rank(key) > 1 or not describes_layout(name(key)))
    }:
        found = [key for key, dims in named.items() if len(dims) == max(map(len, named.values()))]
        if len({(named[key], key.rpartition("/")[0]) for key in found}) == 1:
            return found
    else:
        found = [key for key in found if not describes_layout(name(key))] or keys
        found = [key for key in found if file.arrays[key].ndim == len(reading.axes) and rank(key) > 1] or found
        if len(found := [key for key in found if rank(key) == max(map(rank, found))]) == 1:
            return found
    listed = ", ".join(f"{key} {file.arrays[key].shape}" for key in found[:8])
    raise UsageError(f"{file.path} holds {listed}; choose with --key" if keys else f"{file.path} holds no array")


def gather(
    file: Container,
    keys: Sequence[str],
    main: Field,
    group: str,
    attrs: Mapping[str, Any],
    reading: ReadOptions,
    params: Collection[str],
) -> tuple[list[Field], list[str]]:
    """The fields of `keys`, then the arrays beside them that could be inputs; and the names of the other arrays."""
    found, others = [], []
    asked = {word.lower(): role for role in ("static", "forcing") for word in getattr(reading, role)}
    beside = {key: name for name, (key, _) in near(file, group).items() if key not in keys}
    beside |= {key: key for key in file.arrays if key.lower() in asked and key not in (*keys, *beside)}
    for key, name in ({key: key.rpartition("/")[2] for key in keys} | beside).items():
        array, wanted = file.arrays[key], asked.get(name.lower())
        needed = key in keys or wanted is not None
        geometry = describes_layout(name) or name in array.dims or _GEOMETRY.fullmatch(name.lower())
        if not needed and (
            geometry
            or name in params
            or array.size <= max(1, main.sizes["n"] * (array.ndim == 1 and array.size == main.sizes["n"]))
        ):
            continue
        orders = _orders(array, main)
        if wanted or (key not in keys and _FORCING.fullmatch(name.lower())):
            orders = {order for order in orders if ("t" in order) != (wanted == "static")} or orders
        fixed = {order for order in orders if "t" not in order and set(order) & set(AXES)}
        chosen = not (reading.static or _SUMMARY.fullmatch(name.lower()))
        if len(orders) > 1 and (needed or (fixed and chosen)):
            raise UsageError(
                f"the axes of {name} {array.shape} in {file.path} could be {' or '.join(sorted(orders))}; "
                "name it with --static or --forcing, or leave it out with --static none"
            )
        if needed and not orders:
            raise UsageError(
                f"the arrays in {file.path} do not fit together: {main.name} {main.array.shape}, {name} {array.shape}"
            )
        if len(orders) != 1:
            others.append(name)
            continue
        axes, role = orders.pop(), "unused"
        if key in keys:
            role = "state"
        elif (
            fixed
            and chosen
            and "t" in main.axes
            and (
                dimensions.is_named(array)
                or array.size == np.prod([s for a, s in zip(axes, array.shape, strict=True) if a != "c"])
            )
        ):
            role = "static"
        elif "t" in axes and _FORCING.fullmatch(name.lower()) and not reading.key:
            role = "forcing"
        labels = next(
            (
                attrs[str(dim)]
                for dim in array.dims
                if isinstance(attrs.get(str(dim)), list) and axes[array.dims.index(dim)] == "c"
            ),
            (),
        )
        found.append(Field.of(file, key, axes, name, components=labels, role=role))
    return found, others


def _orders(array: Variable, main: Field) -> set[str]:
    """The axes that an array may have, given those of the main field."""
    if not (dimensions.is_named(array) and dimensions.is_named(main.array)):
        return {main.axes} if array.shape == main.array.shape else alike(array.shape, main.axes, main.sizes)
    letters = dict(zip(main.array.dims, main.axes, strict=True))
    for dim, size in array.sizes.items():
        own = dimensions.letter_of(dim)
        if dim not in letters and (size == 1 or own == "c" or (not own and size <= dimensions.FEW)):
            letters[dim] = "c"
        elif dim not in letters and own == "t" and "t" not in main.axes:
            letters[dim] = "t"
    return {"".join(letters[dim] for dim in array.dims)} if set(array.dims) <= letters.keys() else set()


def narrowed(part: Part, reading: ReadOptions) -> Part:
    """With the fields that the options choose, the predicted ones first. By default, those that the reader chose."""
    by_name = {item.name: item for item in part.fields}
    keyed = [by_name[choose(f"field in {part.path}", key, by_name)] for key in reading.key]
    state = keyed or [item for item in part.fields if item.role == "state"]
    asked = {word.lower(): role for role in ("static", "forcing") for word in getattr(reading, role)}
    moving, kept, unused = any("t" in item.axes for item in state), [], []
    for item in [*state, *(item for item in part.fields if item not in state)]:
        role: Any = item.role
        if item.name.lower() in asked:
            role = asked[item.name.lower()]
        elif item in state:
            role = "static" if moving and "t" not in item.axes else "state"
        elif not asked.keys() & {name.lower() for name in item.channels} and (
            role == "state" or (role == "static" and reading.static)
        ):
            role = "unused"
        if role == "unused":
            unused.append(item.name)
        else:
            kept.append(item if role == item.role else replace(item, role=role))
    params = {name: values for name, values in part.params.items() if name.lower() not in asked}
    return replace(part, fields=kept, params=params, unused=[*unused, *part.unused])


def without_stray_inputs(parts: list[Part], reading: ReadOptions) -> list[Part]:
    """Of the static fields that nobody named, those go that some parts lack, or that copy a frame, as u0 does."""
    first, named = parts[0], {word.lower() for word in (*reading.static, *reading.key)}
    stray, rows = {}, range(min(first.count, 4))
    for item in first.fields:
        if item.role != "static" or item.name.lower() in named:
            continue
        if not all(any(other.name == item.name for other in part.fields) for part in parts):
            stray[item.name] = "not in every file"
        elif np.ptp(np.nan_to_num(values := first.read(item, rows, range(1)))) and any(
            np.allclose(values[:, :, 0], channel, rtol=1e-5, atol=1e-6 * np.nanmax(np.abs(values)), equal_nan=True)
            for other in first.fields
            if other.role == "state"
            for frame in (0, first.frames - 1)
            for channel in np.moveaxis(first.read(other, rows, range(frame, frame + 1)), 2, 0)
        ):
            stray[item.name] = "a copy of a frame"
    known = {item.name for item in first.fields} | named
    notes = [f"{name} ({why})" for name, why in stray.items()]
    return [
        replace(
            part,
            fields=[f for f in part.fields if f.role != "static" or (f.name in known and f.name not in stray)],
            unused=[*part.unused, *notes],
        )
        if any(f.role == "static" for f in part.fields)
        else part
        for part in parts
    ]
