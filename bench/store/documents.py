"""JSON files, read within limits, so that a wrong or damaged file is refused at once."""

import json
from pathlib import Path
from typing import Any

MEGABYTE = 1 << 20
DEPTH = 50
BYTES_PER_VALUE = 16  # fewer than in any file of ours; a file of tiny values costs far more to read than its size


def read_json(path: Path, megabytes: int) -> Any:
    """The file's values. Raises ValueError, with a short reason, if it is not JSON or is past a limit."""
    limit = megabytes * MEGABYTE
    with path.open("rb") as file:
        text = file.read(min(limit, max(path.stat().st_size, MEGABYTE)) + 1)
    if len(text) > limit:
        raise ValueError(f"it is larger than {megabytes} MB")
    if sum(map(text.count, b",[{")) > max(len(text), MEGABYTE) // BYTES_PER_VALUE:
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
