"""Which of a plain file's arrays are fields, and what their axes are."""

import re
from collections.abc import Collection, Hashable, Sequence

from xarray import Variable

from bench.core.errors import UsageError
from bench.core.problem import AXES
from bench.data.readers import dimensions
from bench.data.readers.axes import COORDINATES, alike
from bench.data.readers.containers import Container
from bench.data.readers.options import ReadOptions
from bench.data.readers.parts import Field, Role

_LAYOUT = {"dt", "dx", "dy", "dz", "nt", "nx", "ny", "nz", "tmin", "tmax", "periodic"}
_GEOMETRY = re.compile(r"(.*_)?(bnds|bounds|grid|mesh|coords?|coordinates?|r?lon(gitude)?|r?lat(itude)?|k[xyz])(_.*)?")
# These are made from the trajectory itself, so as inputs they would give its future away.
_SUMMARY = re.compile(
    r"(.*_)?(mean|avg|average|std|rms|min|max|final|last|end|target|exact|error|init|initial|ic)(_.*)?"
    r"|.*(mean|avg|rms|bar)|clim(atology)?(_.*)?"
)
_FORCING = re.compile(r"(forcing|force|source)(_.*)?")


def describes_layout(name: str) -> bool:
    return name.lower() in _LAYOUT or any(name.lower() in names for names in COORDINATES.values())


def near(file: Container, group: str) -> dict[str, str]:
    """From names to keys. What goes with an array lies beside it, or at the root."""
    return {
        key.rpartition("/")[2]: key for place in ("", group) for key in file.arrays if key.rpartition("/")[0] == place
    }


def fullest(file: Container, keys: Sequence[str]) -> str:
    """The first of the arrays with the most axes, whose order the others follow."""
    return max(keys, key=lambda key: file.arrays[key].ndim)


def default_keys(file: Container, keys: list[str], reading: ReadOptions) -> list[str]:
    """All that span time and the grid, if dimensions have names. Otherwise the one array with the most axes."""

    def name(key: str) -> str:
        return key.rpartition("/")[2].lower()

    def rank(key: str) -> int:
        return sum(size > 1 for size in file.arrays[key].shape)

    inputs = reading.inputs()
    found = [key for key in keys if name(key) not in inputs and not _GEOMETRY.fullmatch(name(key)) and rank(key)]
    found = [key for key in found if not _FORCING.fullmatch(name(key))] or found
    # Beside named dimensions, t may be a temperature and z a height.
    named = [key for key in found if dimensions.is_named(file.arrays[key])]
    named = [key for key in named if key.rpartition("/")[2] not in file.arrays[key].dims]
    if named := [key for key in named if rank(key) > 1 or not describes_layout(name(key))]:
        extents = {key: _extent(file, key) for key in named}
        found = [key for key in named if len(extents[key]) == max(map(len, extents.values()))]
        if len({(extents[key], key.rpartition("/")[0]) for key in found}) == 1:
            return found
    else:
        found = [key for key in found if not describes_layout(name(key))] or keys
        found = [key for key in found if file.arrays[key].ndim == len(reading.axes) and rank(key) > 1] or found
        if len(found := [key for key in found if rank(key) == max(map(rank, found))]) == 1:
            return found
    listed = ", ".join(f"{key} {file.arrays[key].shape}" for key in found[:8])
    raise UsageError(f"{file.path} holds {listed}; choose with --key" if keys else f"{file.path} holds no array")


def _extent(file: Container, key: str) -> frozenset[Hashable]:
    """An array's dimensions, but for those of channels."""
    array, group = file.arrays[key], key.rpartition("/")[0]
    beside = {name: file.arrays[other] for name, other in near(file, group).items()}
    letters = dimensions.meanings(array, beside, file.attrs.get(group, {}))
    return frozenset(dim for dim, letter in zip(array.dims, letters, strict=True) if letter != "c")


def gather(
    file: Container, keys: Sequence[str], main: Field, group: str, params: Collection[str], reading: ReadOptions
) -> tuple[list[Field], list[str]]:
    """The fields of `keys`, then the arrays beside them that could be inputs; and the names of those that could not."""
    asked, found, others = reading.inputs(), [], []
    grid = {dim for dim, axis in zip(main.array.dims, main.axes, strict=True) if axis in AXES}
    elsewhere = [key for key in file.arrays if key.lower() in asked]
    for key in dict.fromkeys([*keys, *near(file, group).values(), *elsewhere]):
        array, name = file.arrays[key], key.rpartition("/")[2]
        wanted = asked.get(name.lower()) or asked.get(key.lower())
        needed = key in keys or wanted is not None
        geometry = describes_layout(name) or name in array.dims or bool(_GEOMETRY.fullmatch(name.lower()))
        if name == "z" and "z" not in main.axes and dimensions.is_named(array):  # on the whole grid, it is a height
            geometry = not grid <= set(array.dims)
        index = array.size == 1 or (array.shape == (main.sizes["n"],) and not dimensions.is_named(array))
        if not needed and (geometry or index or name in params):
            continue
        drives = wanted == "forcing" or (not wanted and not reading.key and _FORCING.fullmatch(name.lower()))
        orders = _orders(array, main)
        if wanted or drives:
            suitable = {order for order in orders if ("t" in order) == bool(drives)}
            orders = suitable or {order for order in orders if not (drives and _guessed_channels(array, order))}
        fixed = [order for order in orders if "t" not in order and set(order) & set(AXES)]
        static = fixed and "t" in main.axes and not (reading.static or _SUMMARY.fullmatch(name.lower()))
        static = static and not _guessed_channels(array, fixed[0])
        if len(orders) > 1 and (needed or static):
            raise UsageError(
                f"the axes of {name} {array.shape} in {file.path} could be {' or '.join(sorted(orders))}; "
                "name it with --static or --forcing, or leave it out with --static none"
            )
        if len(orders) == 1:
            axes = orders.pop()
            role: Role = "state" if key in keys else "static" if static else "unused"
            role = "forcing" if role == "unused" and drives and "t" in axes else role
            found.append(Field.of(file, key, axes, components=_labels(file, group, array, axes), role=role))
        elif needed:
            shapes = f"{main.name} {main.array.shape}, {name} {array.shape}"
            raise UsageError(f"the arrays in {file.path} do not fit together: {shapes}")
        else:
            others.append(name)
    return found, others


def _guessed_channels(array: Variable, axes: str) -> bool:
    """Whether this order fits only by calling an axis without a name channels."""
    long = [axis for axis, size in zip(axes, array.shape, strict=True) if size > 1]
    return "c" in long and not dimensions.is_named(array)


def _labels(file: Container, group: str, array: Variable, axes: str) -> Sequence[str]:
    """The text that names the entries of a channel dimension."""
    texts = file.attrs[""] | file.attrs.get(group, {})
    found = (texts.get(str(dim)) for dim, axis in zip(array.dims, axes, strict=True) if axis == "c")
    return next((labels for labels in found if isinstance(labels, list) and len(labels) > 1), ())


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
