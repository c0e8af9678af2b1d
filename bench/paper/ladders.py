"""The results of one setting on one case, over all the budgets of training that the folders hold."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bench.report.authorship import own_problem
from bench.report.scope import Contest, Selection, contests_of
from bench.store.results import Cell, Results, Study


@dataclass(frozen=True)
class Rung:
    contest: Contest
    label: str
    windows: int  # that a model was trained on: steps times batch
    papers: bool  # whether data sizes, model sizes and steps are the paper's


Ladder = Sequence[Rung]  # with the least training first


def _is_of(cell: Cell, setting: Mapping[str, Any]) -> bool:
    """Whether a built-in model met a built-in problem under just these overrides, with any number of steps."""
    owners = ("", "training", cell.planned.case, cell.planned.model)
    ran, wanted = (
        {k: v for k, v in one.items() if k.rpartition(".")[0] in owners} for one in (cell.overrides, setting)
    )
    ran.pop("steps", None)
    listed = next(model for model in cell.manifest.models if model.name == cell.planned.model)
    return ran == wanted and not (listed.origin or own_problem(cell))


def _within(study: Study, setting: Mapping[str, Any]) -> Study:
    """Its rows of one setting, under their models' plain names."""
    cells = {(case, cell.planned.model): cell for (case, _), cell in study.cells.items() if _is_of(cell, setting)}
    models = {name: cell.model.replace(name=name) for (_, name), cell in cells.items()}
    return replace(study, cells=cells, models=list(models.values()))


def _windows(contest: Contest) -> int:
    recipes = (result.settings.get("training") for cell in contest.cells.values() for result in cell.results.values())
    return max((recipe["steps"] * recipe["batch"] for recipe in recipes if recipe), default=0)


def ladders(results: Results, studies: Sequence[str], setting: Mapping[str, Any]) -> dict[str, Ladder]:
    """By case. `setting` holds overrides, as --set takes them. Numbers at the smoke scale decide nothing."""
    found: dict[str, dict[str, Rung]] = defaultdict(dict)
    for protocol in results.protocols:
        steps = protocol.overrides.get("steps")
        label = f"{protocol.scale}, {steps:,} steps" if steps else protocol.scale
        for study in filter(None, map(protocol.study, studies if protocol.scale != "smoke" else ())):
            for contest in contests_of(_within(study, setting), Selection()):
                rungs = found[contest.case.name]
                # A case that is in two studies is taken from the fuller.
                if len(contest.cells) > (len(rungs[label].contest.cells) if label in rungs else 0):
                    rungs[label] = Rung(contest, label, _windows(contest), label == "paper")
    return {case: sorted(rungs.values(), key=lambda rung: (rung.papers, rung.windows)) for case, rungs in found.items()}
