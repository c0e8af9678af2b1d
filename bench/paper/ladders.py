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
    scale: str
    steps: int | None = None  # if they are not the scale's
    windows: int = 0  # that a model was trained on: steps times batch

    @property
    def label(self) -> str:
        return f"{self.scale}, {self.steps:,} steps" if self.steps else self.scale

    @property
    def papers(self) -> bool:
        """Whether data sizes, model sizes and steps are the paper's."""
        return self.scale == "paper" and not self.steps


_STEPS = ("steps", "training.steps")
Ladder = Sequence[Rung]  # with the least training first


def _is_of(cell: Cell, setting: Mapping[str, Any]) -> bool:
    """Whether a built-in model met a built-in problem under just these overrides, with any number of steps."""
    pdes = (result.settings.get("test", {}).get("name") for result in cell.results.values())
    owners = ("", "training", cell.planned.case, cell.planned.model, *pdes)
    ran, wanted = (
        {k: v for k, v in one.items() if k.rpartition(".")[0] in owners} for one in (cell.overrides, setting)
    )
    ran = {key: value for key, value in ran.items() if key not in _STEPS}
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
        steps = next((protocol.overrides[key] for key in _STEPS if key in protocol.overrides), None)
        for study in filter(None, map(protocol.study, studies if protocol.scale != "smoke" else ())):
            for contest in contests_of(_within(study, setting), Selection()):
                rungs, rung = found[contest.case.name], Rung(contest, protocol.scale, steps, _windows(contest))
                # A case that is in two studies is taken from the fuller.
                if len(contest.cells) > (len(rungs[rung.label].contest.cells) if rung.label in rungs else 0):
                    rungs[rung.label] = rung
    return {case: sorted(rungs.values(), key=lambda rung: (rung.papers, rung.windows)) for case, rungs in found.items()}
