"""The outcome of a search, as a suite file that `bench run --suite` takes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomli_w

from bench.core.registry import MODELS
from bench.experiment.search import Search
from bench.experiment.suite import Variant
from bench.system.files import write_text


def write(path: Path, found: Sequence[Search]) -> None:
    """Each case gets each model's best settings. The suite's other models, such as the controls, stay as they are."""

    def beside(reference: str) -> str:
        """A suite file names other files from its own folder."""
        file, colon, attribute = reference.rpartition(":")
        return f"{os.path.relpath(file, path.parent)}{colon}{attribute}" if file.endswith(".py") else reference

    suite, cases, searched = found[0].suite, dict[str, dict[str, Any]](), set[str]()
    for search in found:
        case, model = search.case[1], search.first.method.name
        place = {"data": os.path.relpath(Path(case.data).expanduser(), path.parent)} if case.data else {}
        fields = case.model_dump(mode="json", exclude_defaults=True) | (place or {"pde": beside(case.pde)})
        chosen = cases.setdefault(search.first.task.name, fields).setdefault("set", {})
        searched |= (keys := {f"{model}.{key}" for key in search.space})
        chosen |= {key: value for key, value in search.suite.set.items() if key in keys}
        chosen |= {f"{model}.{key}": value for key, value in (search.best[0] if search.best else {}).items()}
    rows = {name: variant for search in found for name, variant in search.suite.variants.items()}
    plain = [
        name
        for name, variant in rows.items()
        if variant == Variant(model=variant.model) and name == MODELS.get(variant.model).name
    ]
    contents = {
        "description": "The best settings that `bench tune` found on validation data",
        **suite.model_dump(include={"study", "scale", "seeds", "timed"}),
        "models": [beside(rows[name].model) for name in plain],
        "metrics": [beside(metric) for metric in suite.metrics],
        # A search's starting value would override the best one, which each case holds.
        "set": {key: value for key, value in suite.set.items() if key not in searched},
        "variants": {
            name: variant.model_dump(exclude_defaults=True) | {"model": beside(variant.model)}
            for name, variant in rows.items()
            if name not in plain
        },
        "cases": cases,
    }
    write_text(path, tomli_w.dumps({key: value for key, value in contents.items() if value or key == "models"}))
