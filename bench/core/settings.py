"""Typed, immutable settings, and the digest that identifies them."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from bench.core.errors import UsageError, unknown


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], what: str) -> Self:
        """Validate what a user gave; `what` names its owner in the one-line error."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            # A misspelt key also makes the right one missing, and is the better thing to report.
            first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        key = ".".join(str(part) for part in first["loc"])
        if first["type"] == "extra_forbidden":
            problem = unknown("key", key, cls.model_fields) if len(first["loc"]) == 1 else f"unknown key {key!r}"
        elif first["type"] == "missing":
            problem = f"{key} is missing"
        else:
            reason = first["msg"].removeprefix("Value error, ")
            problem = f"bad value {first['input']!r:.60} for {key}: {reason}" if key else reason
        raise UsageError(f"{what}: {problem}")

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def digest(*parts: Any) -> str:
    """A short key for JSON-like values, the same in every process and for every order of a mapping."""
    text = json.dumps(parts, sort_keys=True, default=lambda settings: settings.model_dump(mode="json"))
    return hashlib.sha256(text.encode()).hexdigest()[:20]
