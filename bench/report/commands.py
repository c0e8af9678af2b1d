"""The command behind a number."""

import shlex

from bench.store.overrides import assignments
from bench.store.results import Cell


def recompute(cell: Cell) -> str:
    """The `bench run` that makes this cell in an empty folder."""
    manifest, settings = cell.manifest, next(iter(cell.results.values())).settings
    if "submission" in settings:
        return "make rescore"
    if "prediction" in settings:
        return shlex.join(["bench", "score", settings["prediction"], "TRUTH", "--name", cell.planned.model])
    listed = cell.planned.model in manifest.suite_models
    model = cell.planned.model if listed else settings.get("reference", cell.planned.model)
    words = ["bench", "run", "--suite", manifest.suite, "--scale", manifest.scale, "--model", model]
    if "--data" not in manifest.arguments:
        listed = cell.planned.case in manifest.suite_cases
        words += ["--pde", cell.planned.case if listed else cell.case.origin or cell.planned.case]
    if last := max(cell.results):
        words += ["--seeds", str(last + 1)]
    words += [word for assignment in assignments(cell.overrides) for word in ("--set", assignment)]
    return shlex.join([*words, *manifest.arguments])


def afresh(command: str) -> str:
    """Without its --results, where it would find every run stored and train nothing."""
    words = shlex.split(command)
    return shlex.join(words[:-2] if words[-2] == "--results" else words)
