"""Files that hold several sets of arrays: one for each split, or a group for each run."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from xarray import Variable

from bench.core.trajectories import Split
from bench.data.readers.containers import Container
from bench.data.readers.names import natural, split_named, without_split


def members(file: Container, keys: Sequence[str]) -> list[tuple[Container, str]]:
    """Each set, with the group that `keys` are relative to. A key given in full means just that array."""
    if not any(key in file.arrays for key in keys):
        file = _splits_as_groups(file)
    held: dict[str, dict[str, Variable]] = {}
    for key, stored in file.arrays.items():
        held.setdefault(key.rpartition("/")[0], {})[key] = stored
    if keys and keys[0] in file.arrays:
        return [(file, "")]
    groups = [group for group in held if keys and f"{group}/{keys[0]}" in file.arrays]
    # Without a key, the runs are groups such as run0 and run1, with the same arrays in each.
    contents = {frozenset(re.sub(r"\d+(?=.*/)", "#", key) for key in held[group]) for group in held if group}
    if not keys and len(contents) == 1 < len(held.keys() - {""}):
        groups = [group for group in held if group]
    if groups:
        return [(replace(file, arrays=held.get("", {}) | held[group]), group) for group in sorted(groups, key=natural)]
    tops = {group.partition("/")[0] for group in held}
    return [(file, split) for split in get_args(Split) if split in tops] or [(file, "")]


def _splits_as_groups(file: Container) -> Container:
    """u_train and u_test, or Training/u and Test/u, become train/u and test/u."""
    names = {}
    for key in file.arrays.keys() | file.attrs.keys():
        first, slash, rest = key.partition("/")
        if split := split_named(first):
            name = without_split(first) or ("u" if key in file.arrays and not slash else "")
            names[key] = "/".join(filter(None, (split, name, rest)))
    if not {"train", "test"} <= {names[key].partition("/")[0] for key in names.keys() & file.arrays.keys()}:
        return file
    arrays = {names.get(key, key): stored for key, stored in file.arrays.items()}
    if len(arrays) < len(file.arrays):  # two names became one
        return file
    return replace(file, arrays=arrays, attrs={names.get(key, key): attrs for key, attrs in file.attrs.items()})
