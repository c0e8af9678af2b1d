"""One run that is stored in several files: numbered sets, or a file for each frame."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bench.core.errors import UsageError
from bench.core.trajectories import Array
from bench.data.readers import lazy
from bench.data.readers.parts import Field, Part


def on_one_clock(parts: Sequence[Part]) -> list[Part]:
    """With all times in the unit of the first, and from its origin. xarray chooses both anew for each file."""
    import cftime

    def units(part: Part) -> str:
        return part.clock["units"] if " since " in part.clock["units"] else f"{part.clock['units']} since 2000-01-01"

    timed = []
    for part in parts:
        if part.clock != parts[0].clock and "units" in part.clock and "units" in parts[0].clock:
            calendar = part.clock.get("calendar", "standard")
            with suppress(ValueError):  # units such as "1", which are no time
                dates = cftime.num2date(_times(part), units(part), calendar)
                part = replace(part, times=np.asarray(cftime.date2num(dates, units(parts[0]), calendar), float))
        timed.append(part)
    return timed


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
