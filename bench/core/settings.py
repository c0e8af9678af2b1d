"""Typed, immutable settings, and the digest that identifies them."""

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, ValidationError, model_serializer

from bench.core.errors import MissingSetting, UsageError, brief, unknown


class Settings(BaseModel):
    """Immutable values that are checked when they are made. A model's `Options` and every PDE are `Settings`.

        class Net(bench.Model):
            class Options(bench.Settings):
                width: int = 32  # the constructor reads options.width, and --set Net.width=64 changes it

    Runs are stored under a digest of their settings. A class that lists its `first_fields` can gain others
    without changing a digest: a later field is left out wherever it has its default, so that default must
    give the behaviour from before the field existed.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    first_fields: ClassVar[str] = ""  # their names, with spaces between

    @model_serializer(mode="wrap")
    def _without_later_defaults(self, dump: SerializerFunctionWrapHandler) -> Any:
        values: dict[str, Any] = dump(self)
        for name, default in _later_defaults(type(self)).items():
            if getattr(self, name) == default:
                values.pop(name, None)
        return values

    @classmethod
    def parse(cls, values: Mapping[str, Any], what: str) -> Self:
        """Validate what a user gave; `what` names its owner in the one-line error."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            # A misspelt key also makes the right one missing, and is the better thing to report.
            first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        key = brief(".".join(str(part) for part in first["loc"]), 100)
        if first["type"] == "extra_forbidden":
            problem = unknown("key", key, cls.model_fields) if len(first["loc"]) == 1 else f"unknown key {key!r}"
        elif first["type"] == "missing":
            raise MissingSetting.of(what, key)
        else:
            reason = first["msg"].removeprefix("Value error, ")
            problem = f"bad value {first['input']!r:.60} for {key}: {reason}" if key else reason
        raise UsageError(f"{what}: {problem}")

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


@cache
def _later_defaults(cls: type[Settings]) -> dict[str, Any]:
    """The fields that were added to a class, or to a base of it, after its `first_fields`; with their defaults."""
    later, seen = dict[str, Any](), set[str]()
    for base in reversed(cls.__mro__):
        if issubclass(base, Settings):
            if (first := vars(base).get("first_fields")) is not None:
                later |= {
                    name: f.default for name, f in base.model_fields.items() if name not in {*seen, *first.split()}
                }
            seen |= base.model_fields.keys()
    return {name: default for name, default in later.items() if cls.model_fields[name].default == default}


def digest(*parts: Any) -> str:
    """A short key for JSON-like values, the same in every process and for every order of a mapping."""
    text = json.dumps(parts, sort_keys=True, default=lambda settings: settings.model_dump(mode="json"))
    return hashlib.sha256(text.encode()).hexdigest()[:20]
