"""xarray variables that read nothing until their values are asked for, and then only the part that was selected."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from bench.core.trajectories import Array

Index = tuple[slice, ...]
# What NetCDF stores in an empty cell, if no fill value is named.
_FILLS = {"f4": 9.969209968386869e36, "f8": 9.969209968386869e36, "i2": -32767, "u2": 65535, "i4": -2147483647}
_PLAIN = {"scale_factor": 1, "add_offset": 0, "_FillValue": np.nan, "missing_value": np.nan}  # these change nothing


@dataclass(eq=False)
class _OnDemand(BackendArray):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[Index], Array]

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._basic)

    def _basic(self, index: tuple[Any, ...]) -> Array:
        values = self.read(tuple(item if isinstance(item, slice) else slice(item, item + 1) for item in index))
        return np.asarray(values[tuple(slice(None) if isinstance(item, slice) else 0 for item in index)])


def unnamed(rank: int) -> tuple[str, ...]:
    """What xarray calls dimensions that have no names."""
    return tuple(f"dim_{axis}" for axis in range(rank))


def variable(
    shape: tuple[int, ...], dtype: np.dtype[Any], read: Callable[[Index], Array], dims: Sequence[Any] = (), **hints: Any
) -> xr.Variable:
    """`read` takes a slice for each axis. `hints` become the encoding."""
    values = indexing.LazilyIndexedArray(_OnDemand(shape, dtype, read))
    return xr.Variable(dims or unnamed(len(shape)), values, encoding=hints)


def joined(arrays: Sequence[xr.Variable], axis: int) -> xr.Variable:
    """End to end along an axis, which xarray's own concatenation would load them for."""
    ends = np.cumsum([array.shape[axis] for array in arrays]).tolist()

    def read(index: Index) -> Array:
        start, stop, _ = index[axis].indices(ends[-1])
        pieces = [
            array[(*index[:axis], slice(max(0, start - first), stop - first), *index[axis + 1 :])].values
            for array, first, end in zip(arrays, [0, *ends], ends, strict=False)
            if first < stop and start < end
        ]
        return np.concatenate(pieces, axis)

    shape = *arrays[0].shape[:axis], ends[-1], *arrays[0].shape[axis + 1 :]
    dtype = np.result_type(*{array.dtype for array in arrays})
    return variable(shape, dtype, read, fortran=arrays[-1].encoding.get("fortran"))


def reshaped(array: xr.Variable, axes: slice, sizes: tuple[int, ...], order: Any = "C") -> xr.Variable:
    """With `sizes` in place of these axes. Where there are none, as in slice(1, 1), an axis of length 1 is added."""

    def read(index: Index) -> Array:
        after = index[axes.start + len(sizes) :]
        values = array[(*index[: axes.start], *[slice(None)] * (axes.stop - axes.start), *after)].values
        values = values.reshape((*values.shape[: axes.start], *sizes, *values.shape[axes.stop :]), order=order)
        return values[(*[slice(None)] * axes.start, *index[axes.start : axes.start + len(sizes)])]

    return variable((*array.shape[: axes.start], *sizes, *array.shape[axes.stop :]), array.dtype, read)


def started(first: xr.Variable, frames: xr.Variable, axis: int) -> xr.Variable:
    """`frames` after a first frame that is stored apart, without a time axis."""
    return joined([reshaped(first, slice(axis, axis), (1,)), frames], axis)


def decoded(array: xr.Variable, netcdf: bool) -> xr.Variable:
    """With packed integers unpacked and fill values as NaN, by the CF conventions. Times stay in the file's unit."""
    attrs = dict(array.attrs)
    if netcdf and array.ndim > 1 and not attrs.keys() & {"_FillValue", "missing_value"}:
        fill = _FILLS.get(array.dtype.str[1:])
        if fill and array.size and (array.dtype.kind == "f" or _stays_in_place(array, fill)):
            attrs["_FillValue"] = fill
    for name in attrs.keys() & _PLAIN.keys():
        value = np.asarray(attrs.pop(name), float)
        if not np.array_equal(value, _PLAIN[name], equal_nan=True):
            # 1e20 in double precision is not the 1e20 of a single-precision field.
            rounded = array.dtype.kind == "f" and np.isnan(_PLAIN[name])
            attrs[name] = value.astype(array.dtype)[()] if rounded else array.attrs.get(name, value[()])
    if not attrs.keys() & _PLAIN.keys():
        return array
    coded = xr.Dataset({"values": array.copy(deep=False)})
    coded["values"].attrs = attrs
    with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):  # about having two fill values
        return xr.decode_cf(coded, decode_times=False, decode_timedelta=False, decode_coords=False).variables["values"]


def _stays_in_place(array: xr.Variable, code: float) -> bool:
    """A packed field may also use this code for its lowest values, and those move."""
    first, last = (array[end].values == code for end in (0, -1))
    return bool(first.any() and (first == last).all())
