"""Any array in any container, with the axes that the user, the names of its dimensions or its coordinates settle."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from xarray import Variable

from bench.core.errors import UsageError, choose
from bench.core.problem import AXES
from bench.data.readers import dimensions, fields, lazy
from bench.data.readers.axes import example, lines_of, meshes_of, plausible, settled
from bench.data.readers.containers import Container
from bench.data.readers.groups import members
from bench.data.readers.names import split_named
from bench.data.readers.options import ReadOptions
from bench.data.readers.parameters import parameters
from bench.data.readers.parts import Field, Part


def read(file: Container, reading: ReadOptions, usual: Sequence[str] = ()) -> list[Part]:
    """`usual` are the axis orders that the command documents as its default, at most one for each rank."""
    return [part for member, group in members(file, reading.key) for part in _parts(member, reading, usual, group)]


def _parts(file: Container, reading: ReadOptions, usual: Sequence[str], within: str) -> list[Part]:
    prefix = f"{within}/" if within else ""
    names = [key.removeprefix(prefix) for key in file.arrays if key.startswith(prefix)]
    keys = [prefix + choose(f"array in {file.path}", key, names) for key in reading.key]
    keys = keys or fields.default_keys(file, [prefix + name for name in names], reading)
    main = fields.fullest(file, keys)
    if reading.shape:
        file, reading = _unflattened(file, main, reading)
    array, group = file.arrays[main], main.rpartition("/")[0]
    attrs = file.attrs[""] | file.attrs.get(group, {}) | array.attrs
    # An attribute can say whatever an array beside the field can.
    told = {name: np.atleast_1d(value) for name, value in attrs.items() if fields.describes_layout(name)}
    beside = {name: Variable(lazy.unnamed(v.ndim), v) for name, v in told.items() if v.dtype.kind in "biuf"}
    beside |= {name: file.arrays[key] for name, key in fields.near(file, group).items() if key not in keys}
    # Among named dimensions, an array says which it lies along. Only those that do not are matched by their length.
    loose = {name: one for name, one in beside.items() if not (dimensions.is_named(one) and dimensions.is_named(array))}
    meshes = meshes_of(loose, array.shape)
    stated = attrs["axes"] if isinstance(attrs.get("axes"), str) else ""
    axes = reading.axes or ReadOptions.parse({"axes": stated}, str(file.path)).axes
    axes = (
        axes or dimensions.axes_of(array, beside, attrs) or settled(array.shape, meshes) or _usual(file, array, usual)
    )
    first = Field.of(file, main, axes)
    if not reading.axes and any("m" in order for order in usual):  # the caller takes ensembles
        axes = "".join("m" if dimensions.is_member(dim) else axis for axis, dim in zip(axes, array.dims, strict=True))
    if "m" in axes:
        dim, rest = array.dims[axes.index("m")], reading.replace(axes=axes.replace("m", ""))
        each = enumerate(_along(file, dim, array.sizes[dim]))
        return [replace(part, member=number) for number, one in each for part in _parts(one, rest, usual, within)]
    if axes.count("n") > 1:  # such as a viscosity and a member: each value of the first makes a part
        dim = array.dims[axes.index("n")]
        return [part for one in _along(file, dim, array.sizes[dim]) for part in _parts(one, reading, usual, within)]
    dims = dict(zip(first.axes, array.dims, strict=True))
    named = dimensions.coordinates(dims, beside)
    lines = lines_of(meshes) | {axis: np.atleast_1d(line.values) for axis, line in named.items()}
    scalars = {name: one for name, one in beside.items() if name in loose or one.size == 1 or dims.get("n") in one.dims}
    params = parameters(attrs, scalars, first.sizes["n"])
    found, unused = fields.gather(file, keys, first, group, params.keys(), reading)
    globe = [(axis in named and dimensions.circles_the_globe(dims[axis], named[axis])) or None for axis in AXES]
    part = Part(
        file.path,
        "NetCDF 4" if "_NCProperties" in attrs else file.kind,
        found,
        times=lines.get("t"),
        coordinates=lines,
        spacings={axis: beside[f"d{axis}"].values.ravel() for axis in "t" + AXES if f"d{axis}" in beside},
        periodic=_periodic(beside, attrs) or globe,
        clock={key: named["t"].attrs[key] for key in ("units", "calendar") if "t" in named and key in named["t"].attrs},
        params=params,
        split=split_named(within.partition("/")[0]),
        bare="t" not in lines,
        unused=unused,
    )
    return [part]


def _usual(file: Container, array: Variable, usual: Sequence[str]) -> str:
    if order := next((order for order in usual if plausible(order, array.shape)), ""):
        return order
    shown = dict(array.sizes) if dimensions.is_named(array) else array.shape
    raise UsageError(
        f"{file.path} does not say what the axes of {shown} are; give --axes with a letter for each, of "
        f"n (trajectory), t, c (channel), x, y and z, such as --axes {example(array.shape)}"
    )


def _along(file: Container, dim: Any, size: int) -> list[Container]:
    return [
        replace(
            file, arrays={key: array.isel({dim: index}, missing_dims="ignore") for key, array in file.arrays.items()}
        )
        for index in range(size)
    ]


def _periodic(beside: Mapping[str, Variable], attrs: Mapping[str, Any]) -> list[bool | None]:
    """Numbers, a word for all axes, or the letters of those that wrap."""
    if "periodic" in beside:
        return [bool(flag) for flag in beside["periodic"].values.ravel()]
    word = str(attrs.get("periodic", "")).lower()
    if word in ("true", "yes", "false", "no"):
        return [word in ("true", "yes")]
    return [axis in word for axis in AXES] if word and set(word) <= {*AXES, ",", " "} else []


def _unflattened(file: Container, main: str, reading: ReadOptions) -> tuple[Container, ReadOptions]:
    """With the grid of --shape in place of every axis that has as many points. MATLAB's x is the fastest."""
    points, shape, space = math.prod(reading.shape), file.arrays[main].shape, AXES[: len(reading.shape)]
    usual = [order for order in ("x", "tx", "xt", "ntx") if len(order) == len(shape) and shape.count(points) == 1]
    axes = reading.axes.replace(space, "x") or next((order for order in usual if shape[order.index("x")] == points), "")
    if points not in shape or (len(axes) == len(shape) and shape[axes.index("x")] != points):
        raise UsageError(f"--shape makes {points} points, and {main} in {file.path} has shape {shape}")
    if len(axes) != len(shape):
        raise UsageError(f"give --axes for {shape} in {file.path}, with x for the flat grid, such as --axes xtn")
    arrays = dict(file.arrays)
    for key, array in file.arrays.items():
        if points in array.shape:
            axis = axes.index("x") if array.shape == shape else array.shape.index(points)
            order = "F" if file.kind.startswith("MATLAB") else "C"
            arrays[key] = lazy.reshaped(array, slice(axis, axis + 1), reading.shape, order)
    return replace(file, arrays=arrays), reading.replace(axes=axes.replace("x", space))
