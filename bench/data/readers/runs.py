"""Files that belong together: numbered sets, a file for each frame or variable, or runs on the same grid."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from xarray import Variable

from bench.core.errors import UsageError
from bench.core.problem import AXES
from bench.core.trajectories import Array
from bench.data.readers import lazy
from bench.data.readers.containers import Container
from bench.data.readers.dimensions import is_named
from bench.data.readers.parts import Field, Part


def merged(files: Iterable[Container]) -> Container | None:
    """As one file, if each holds other variables along the same named dimensions, and they share only coordinates."""
    arrays, names, seen = dict[str, Variable](), set[str](), list[Container]()
    for file in files:
        fields = {key for key, array in file.arrays.items() if array.ndim > 1 and not key.endswith(("bnds", "bounds"))}
        kinds = {re.sub(r"\d+$", "", key) for key in fields}  # u1 and u2 may be two runs
        if not fields or kinds & names or any("/" in key or not is_named(file.arrays[key]) for key in fields):
            return None
        for key in (key for key, line in file.arrays.items() if line.dims == (key,) and key in arrays):
            one, other = file.arrays[key], arrays[key]
            if not one.equals(other) or one.attrs.get("units") != other.attrs.get("units"):
                raise UsageError(f"{file.path} has other values of {key} than the files beside it; give one problem")
        arrays, names, seen = file.arrays | arrays, names | kinds, [*seen, file]
    attrs = {name: value for file in seen[::-1] for name, value in file.attrs[""].items()}
    return replace(seen[0], arrays=dict(sorted(arrays.items())), attrs=seen[0].attrs | {"": attrs})


def aligned(part: Part, like: Part) -> Part:
    """With its times in the unit of the other and from its origin, which xarray chooses anew for each file, and with
    each axis running the same way."""
    if part.clock != like.clock and "units" in part.clock and "units" in like.clock:
        import cftime

        own, wanted = (one.clock["units"] for one in (part, like))
        own, wanted = (units if " since " in str(units) else f"{units} since 2000-01-01" for units in (own, wanted))
        calendar = part.clock.get("calendar", "standard")
        with suppress(ValueError):  # units such as "1", which are no time
            times = cftime.date2num(cftime.num2date(_times(part), own, calendar), wanted, calendar)
            part = replace(part, times=np.asarray(times, float), clock=like.clock)
    for axis in AXES:
        line, other = part.coordinates.get(axis), like.coordinates.get(axis)
        if line is None or other is None or line.shape != other.shape or np.array_equal(line, other):
            continue
        if np.allclose(line[..., ::-1], other, rtol=0, atol=1e-4 * np.ptp(other)):
            fields = [
                replace(item, array=item.array[tuple(slice(None, None, -1 if a == axis else 1) for a in item.axes)])
                for item in part.fields
            ]
            part = replace(part, fields=fields, coordinates={**part.coordinates, axis: other})
    return part


def joined(parts: Sequence[Part], snapshots: bool) -> list[Part]:
    """Each run as one part. With `snapshots`, the single frames in a folder are a run if each has another time."""
    runs: dict[object, list[Part]] = {}
    for number, part in enumerate(parts):
        single = snapshots and part.frames == 1 and part.times is not None and part.times.size == 1
        runs.setdefault(part.run or ((part.path.parent, part.split) if single else number), []).append(part)
    return [run[0] if len(run) == 1 else _one(run) for run in runs.values()]


def _one(run: list[Part]) -> Part:
    def outline(part: Part) -> object:
        return [(item.name, item.axes, item.sizes | {"t": 0}) for item in part.fields]

    if odd := next((part for part in run if part.times is None or outline(part) != outline(run[0])), None):
        raise UsageError(f"{odd.path} does not continue {run[0].path}; give files of one problem")
    run = sorted(run, key=lambda part: _times(part).flat[0])
    fields = [_field(pieces) for pieces in zip(*(part.fields for part in run), strict=True)]
    return replace(run[0], fields=fields, times=np.concatenate([_times(part).ravel() for part in run]))


def _times(part: Part) -> Array:
    return np.empty(0) if part.times is None else part.times


def _field(pieces: Sequence[Field]) -> Field:
    first, arrays = pieces[0], [piece.array for piece in pieces]
    if "t" in first.axes:
        return replace(first, array=lazy.joined(arrays, first.axes.index("t")))
    if first.role == "static":
        return first
    return replace(
        first, array=lazy.joined([lazy.reshaped(a, slice(0, 0), (1,)) for a in arrays], 0), axes="t" + first.axes
    )
