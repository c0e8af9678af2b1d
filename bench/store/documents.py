"""JSON files, read within limits, so that a wrong or damaged file is refused at once."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

MEGABYTE = 1 << 20
DEPTH = 50
MANY_FAULTS = 1000  # listing more would take seconds
VALUES_PER_MEGABYTE = 25_000  # of the limit. A file of tiny values costs far more to check than its size suggests


def read_json(path: Path, megabytes: int) -> Any:
    """The file's values. Raises ValueError, with a short reason, if it is not JSON or is past a limit."""
    limit = megabytes * MEGABYTE
    with path.open("rb") as file:
        text = file.read(min(limit, max(path.stat().st_size, MEGABYTE)) + 1)
    if len(text) > limit:
        raise ValueError(f"it is larger than {megabytes} MB")
    if sum(map(text.count, b",[{")) > megabytes * VALUES_PER_MEGABYTE:
        raise ValueError("it holds too many values, or they are nested too deeply")
    too_deep = ValueError(f"it is nested more than {DEPTH} deep")
    try:
        level = [values := json.loads(text)]
    except RecursionError:
        raise too_deep from None
    for _ in range(DEPTH):
        parts = (part.values() if isinstance(part, dict) else part for part in level if isinstance(part, dict | list))
        if not (level := [value for part in parts for value in part]):
            return values
    raise too_deep


def first_fault(error: ValidationError) -> str:
    if error.error_count() > MANY_FAULTS:
        return f"{error.error_count()} of its values are wrong"
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
