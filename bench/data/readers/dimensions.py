"""What the names of dimensions, and their coordinates, say about an array's axes."""

import re
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from xarray import Variable

from bench.core.problem import AXES
from bench.core.trajectories import Array

FEW = 4  # an axis this short may be channels
_NAMES = {
    "t": r"n?t|tt|ts|t-coordinate|(.*_)?time(s|_.*|\d|steps?)?|(steps?|frames?|snapshots?|dates?|days?|months?|years?)",
    "x": r"n?x([xsct]|[-_].*)?|xi_.*|r?lon(gitude)?(_.*)?|west_east|easting",
    "y": r"n?y([ysct]|[-_].*)?|eta_.*|r?lat(itude)?(_.*)?|south_north|northing",
    "z": r"n?z([zsct]|[-_].*)?|depth[a-z]?|p?lev(el)?s?|height|altitude|bottom_top",
    "c": r"c|(channel|comp(onent)?|var(iable)?|field|feature)s?|species",
    "n": r"n|(member|sample|ens(emble)?|traj(ectory)?|run|reali[sz]ation|case|sim(ulation)?|seed|ic)(s|_id)?"
    r"|batch|number",
}
_UNITS = {" since ": "t", "degrees_east": "x", "degrees_north": "y"}
_COUNTER = re.compile(r"(.*_)?((time)?steps?|frames?|snapshots?|index)")
_STOPWATCH = re.compile(r"(wall|cpu|elapsed|run|world|comput[a-z]*)_.*")


def is_named(array: Variable) -> bool:
    return not all(_nameless(dim) for dim in array.dims)


def is_member(dim: Hashable) -> bool:
    return bool(re.fullmatch(r"(member|ens(emble)?(_member)?|reali[sz]ation|number)(s|_id)?", str(dim).lower()))


def _nameless(dim: Hashable) -> bool:
    return bool(re.fullmatch(r"(phony_)?dim_[\d_]+", str(dim)))


def letter_of(name: Hashable, coordinate: Variable | None = None) -> str:
    """The letter that a coordinate's CF attributes give a dimension, or else its name; empty if neither does."""
    attrs = {} if coordinate is None else coordinate.attrs
    if (axis := str(attrs.get("axis")).lower()) in ("t", *AXES):
        return axis
    by_units = (letter for units, letter in _UNITS.items() if units in str(attrs.get("units")))
    names = str(name), str(attrs.get("standard_name"))
    by_name = (letter for name in names for letter, pattern in _NAMES.items() if re.fullmatch(pattern, name.lower()))
    return next(by_units, "") or next(by_name, "")


def is_counter(name: str, line: Variable) -> bool:
    """Whether it only numbers the entries of its dimension."""
    counts = line.ndim == 1 and line.size > 1 and line.values[0] in (0, 1) and (np.diff(line.values) == 1).all()
    return "units" not in line.attrs and bool(counts or _COUNTER.fullmatch(name.lower()))


def _coordinate(dim: Hashable, beside: Mapping[str, Variable]) -> str:
    """The name of the array that places a dimension's entries: its namesake, or one along it that is named as such an
    axis. It may have a row a trajectory, or be a mesh. A counter is the last choice."""
    own, found = letter_of(dim, beside.get(str(dim))), []
    for name, array in beside.items():
        if _nameless(dim) or dim not in array.dims or array.ndim > 2:
            continue
        if name != dim:
            # Of a dimension with no meaning, an array called depth is more likely a field than its coordinate.
            plain = own or array.attrs.get("axis") or len(name) == 1 or "time" in name
            letter = letter_of(name, array) if plain and not _STOPWATCH.fullmatch(name.lower()) else ""
            if not letter or letter not in (own or "txyz"):
                continue
            rows, others = array.transpose(..., dim).values, {letter_of(other) for other in array.dims if other != dim}
            if not is_line(rows) or not (others <= {"n"} or (rows == rows[0]).all()):
                continue
        found.append(name)
    if len(found) > 1:
        found.sort(key=lambda name: (is_counter(name, beside[name]), name != dim, beside[name].ndim, len(name)))
    return found[0] if found else ""


def coordinates(dims: Mapping[str, Hashable], beside: Mapping[str, Variable]) -> dict[str, Variable]:
    """By letter, for those of time and space that have one. A snapshot has no time axis, but may have its time."""
    names = {axis: _coordinate(dims[axis], beside) for axis in "t" + AXES if axis in dims}
    found = {axis: beside[name].transpose(..., dims[axis]) for axis, name in names.items() if name}
    moments = [one for name, one in beside.items() if name.lower() in ("t", "time") and one.size == 1]
    return found | {"t": moments[0]} if moments and "t" not in dims else found


def is_line(values: Array) -> bool:
    """Whether they only rise, or only fall, along the last axis."""
    steps = np.diff(values.real.astype(float))
    return bool((steps > 0).all() or (steps < 0).all())


def meanings(array: Variable, beside: Mapping[str, Variable], attrs: Mapping[str, Any]) -> list[str]:
    """A letter for each dimension, empty where the file leaves it open."""
    letters = []
    for dim in array.dims:
        name = _coordinate(dim, beside)
        letters.append(letter_of(dim, beside.get(str(dim))) or letter_of(name, beside.get(name)))
    if "t" not in letters and not set(letters) & set(AXES):
        return letters
    time = letters.index("t") if "t" in letters else None
    for place, (dim, size) in enumerate(array.sizes.items()):
        numbered, spatial = str(dim) in beside, set(letters) & set(AXES)
        if (size == 1 and letters[place] not in ("n", "t")) or (size < FEW and letters[place] == "z"):
            letters[place] = "c"  # such as the one level of a surface field, or the two of a layered model
        elif letters[place] or time is None:
            continue
        elif place < time and spatial and (numbered or size > FEW) and not isinstance(attrs.get(str(dim)), list):
            letters[place] = "n"
        elif spatial and size <= FEW and (_nameless(dim) or isinstance(attrs.get(str(dim)), list)):
            letters[place] = "c"  # the components of a vector, or a dimension with text for labels
        elif not spatial and place > time and letters.count("") == 1 and size >= FEW and not _nameless(dim):
            letters[place] = "x"
    return letters


def axes_of(array: Variable, beside: Mapping[str, Variable], attrs: Mapping[str, Any]) -> str:
    """The order of the axes, if the names settle it. An x–z slice has the axes x and y."""
    letters = meanings(array, beside, attrs)
    space = [letter for letter in AXES if letter in letters]
    if "" in letters or not space or any(letters.count(letter) > 1 for letter in ("t", *AXES)):
        return ""
    return "".join(letters).translate(str.maketrans("".join(space), AXES[: len(space)]))


def circles_the_globe(dim: Hashable, line: Variable) -> bool:
    """Whether longitudes go all the way round."""
    if line.ndim > 1 or line.size < 2 or not ("lon" in str(dim).lower() or "east" in str(line.attrs.get("units"))):
        return False
    span = float(np.ptp(line.values))
    return bool(np.isclose([span, span * line.size / (line.size - 1)], 360, rtol=1e-5).any())
