"""A command's overrides: those that all its rows share, and those of one model."""

import json
from collections.abc import Mapping
from typing import Any

from bench.store.records import Manifest, MethodRecord


def shared(manifest: Manifest) -> dict[str, Any]:
    """The overrides that are no model's own. Results meet in a table only if they agree in these."""
    models = {*manifest.suite_models, *(name for model in manifest.models for name in (model.name, model.base))}
    return {key: value for key, value in manifest.overrides.items() if key.rpartition(".")[0] not in models}


def own(manifest: Manifest, model: MethodRecord) -> dict[str, Any]:
    """The values given as MODEL.KEY for this row, by KEY. A variant also takes those of its model."""
    parts = [(*key.rpartition(".")[::2], value) for key, value in manifest.overrides.items()]
    return {key: value for name in (model.base, model.name) for owner, key, value in parts if owner == name}


def assignments(overrides: Mapping[str, Any]) -> list[str]:
    """As --set takes them."""
    return [f"{key}={value if _is_word(value) else _written(value)}" for key, value in sorted(overrides.items())]


def _is_word(value: Any) -> bool:
    return isinstance(value, str) and value.isalpha() and value not in ("true", "false", "inf", "nan")


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}={_written(item)}" for key, item in sorted(value.items())) + "}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_written, value))}]"
    return json.dumps(value, ensure_ascii=False)
