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


def coordinate(dim: Hashable, beside: Mapping[str, Variable]) -> Variable | None:
    """The array of that name, or one along it that is named as such an axis; it may have a row a trajectory."""
    if _nameless(dim):
        return None
    along = {name: array for name, array in beside.items() if dim in array.dims and array.ndim <= 2}
    if str(dim) in along:
        return along[str(dim)].transpose(..., dim)
    own = letter_of(dim)
    for name, array in sorted(along.items(), key=lambda item: item[1].ndim):
        # Of a dimension with no meaning, an array called depth is more likely a field than its coordinate.
        letter = letter_of(name, array) if own or array.attrs.get("axis") or len(name) == 1 or "time" in name else ""
        others = [letter_of(other) for other in array.dims if other != dim]
        if (
            letter
            and letter in (own or "txyz")
            and others in ([], ["n"])
            and _is_line(array.transpose(..., dim).values)
        ):
            return array.transpose(..., dim)
    return None


def coordinates(dims: Mapping[str, Hashable], beside: Mapping[str, Variable]) -> dict[str, Variable]:
    """By letter, for those of time and space that have one. A snapshot has no time axis, but may have its time."""
    found = {axis: coordinate(dims[axis], beside) for axis in "t" + AXES if axis in dims}
    if "t" not in dims:
        found["t"] = next(
            (one for name, one in beside.items() if name.lower() in ("t", "time") and one.size == 1), None
        )
    return {axis: line for axis, line in found.items() if line is not None}


def _is_line(values: Array) -> bool:
    steps = np.diff(values.real.astype(float))
    return bool((steps > 0).all() or (steps < 0).all())


def meanings(array: Variable, beside: Mapping[str, Variable], attrs: Mapping[str, Any]) -> list[str]:
    """A letter for each dimension, empty where the file leaves it open."""
    letters = []
    for dim in array.dims:
        line = coordinate(dim, beside)
        alias = next(
            (name for name in beside if line is not None and beside[name].dims == (dim,) and len(name) == 1), ""
        )
        letters.append(letter_of(dim, line) or (letter_of(alias) if alias in ("t", *AXES) else ""))
    if "t" not in letters and not set(letters) & set(AXES):
        return letters
    time = letters.index("t") if "t" in letters else None
    for place, (dim, size) in enumerate(array.sizes.items()):
        numbered, spatial = str(dim) in beside, set(letters) & set(AXES)
        if size == 1 and letters[place] not in ("n", "t"):
            letters[place] = "c"  # such as the one level of a surface field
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
