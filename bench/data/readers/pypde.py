"""py-pde's FileStorage (Zwicker 2020): `data` and `times`, with the grid and the fields' labels as JSON."""

import json
from typing import Any

from bench.core.errors import UsageError
from bench.core.problem import AXES
from bench.data.readers.containers import Container
from bench.data.readers.parts import Field, Part

_RANKS = {"ScalarField": 0, "VectorField": 1, "Tensor2Field": 2}


def read(file: Container) -> list[Part] | None:
    if "field_attributes" not in file.attrs[""] or not {"data", "times"} <= file.arrays.keys():
        return None
    about = _loaded(file.attrs[""]["field_attributes"])
    members = about.get("fields", [about])
    grid = members[0]["grid"]
    if grid["class"] not in ("UnitGrid", "CartesianGrid"):
        raise UsageError(f"{file.path} has a {grid['class']}; only regular Cartesian grids are supported")
    space, names = AXES[: len(grid["shape"])], []
    for number, member in enumerate(members):
        name = str(member.get("label") or ("u" if len(members) == 1 else f"u_{number}"))
        count = len(space) ** _RANKS.get(member.get("class"), 0)
        names += [name] if count == 1 else [f"{name}_{component}" for component in range(count)]
    # The arrays may have been made longer than the run turned out to be.
    frames = int(file.attrs[""].get("data_length") or len(file.arrays["times"]))
    data = file.arrays["data"][:frames]
    field = Field(
        "data", data, "t".ljust(data.ndim - len(space), "c") + space, names if len(set(names)) == len(names) else ()
    )
    lengths = [high - low for low, high in grid["bounds"]] if "bounds" in grid else grid["shape"]
    times = file.arrays["times"].values[:frames]
    return [Part(file.path, "py-pde", [field], times, lengths=lengths, periodic=grid["periodic"], may_repeat_end=False)]


def _loaded(value: Any) -> Any:
    """The values inside the JSON are JSON texts again."""
    if isinstance(value, dict):
        return {key: item if key == "dtype" else _loaded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_loaded(item) for item in value]
    return _loaded(json.loads(value)) if isinstance(value, str) and value.startswith(("{", "[", '"', "null")) else value
