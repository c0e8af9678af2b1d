"""Scales, and the changes to them, to models and to PDEs that --set makes."""

import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import Field, PositiveInt

from bench.core.errors import UsageError, choose, unknown
from bench.planning.suite import BUILT_IN, read_toml
from bench.training.step import Training


class Scale(Training):
    train: PositiveInt
    valid: PositiveInt
    test: PositiveInt
    grid: int = Field(ge=4)
    window: PositiveInt | None = None
    rollout: PositiveInt | None = None


def scales() -> dict[str, Any]:
    return read_toml(BUILT_IN / "scales.toml")


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE pairs. A value is read as TOML, and otherwise taken as text."""
    values = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals and text):
            raise UsageError(f"--set takes KEY=VALUE, not {assignment!r}")
        try:
            values[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            values[key] = text
    return values


class Overrides:
    """A key is `owner.name`, where the owner is a model or a PDE, or a bare name for all that have it."""

    def __init__(self, values: Mapping[str, Any], owners: Mapping[str, Iterable[str]], used: Iterable[str]) -> None:
        """`owners` gives the keys of every model and PDE; a bare key must belong to the scale or to one in `used`."""
        bare = {*Scale.model_fields, *(name for owner in used for name in owners[owner])}
        known = {key.lower(): key for key in bare}
        known |= {f"{owner}.{name}".lower(): f"{owner}.{name}" for owner, names in owners.items() for name in names}
        self.values = {}
        for key, value in values.items():
            if key.lower() not in known:
                last = key.rpartition(".")[2]
                if last in Scale.model_fields:
                    raise UsageError(
                        f"unknown setting {key!r}; {last!r} holds for all models, so set it without a prefix"
                    )
                raise unknown(
                    "setting", key, [last] if last in bare and key.split(".")[0] not in owners else known.values()
                )
            self.values[known[key.lower()]] = value.tolist() if hasattr(value, "tolist") else value  # numpy's too

    def of(self, names: Iterable[str], *owners: str) -> dict[str, Any]:
        """The values given for these names, bare or under the owners; the last owner wins."""
        budget = Scale.model_fields.keys() - {"lr"}  # a bare `steps` is the scale's, whoever else has one
        found = {name: self.values[name] for name in names if name in self.values and name not in budget}
        for owner in owners:
            found |= {name: self.values[f"{owner}.{name}"] for name in names if f"{owner}.{name}" in self.values}
        return found

    def scale(self, name: str, dims: int) -> Scale:
        known, given = scales(), {key: value for key, value in self.values.items() if key in Scale.model_fields}
        return Scale.parse(known[choose("scale", name, known)][f"{dims}d"] | given, "--set")
