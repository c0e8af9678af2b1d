"""The part of the results that a table or a figure shows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bench.report.measures import learns
from bench.store.records import CaseInfo, ModelInfo
from bench.store.results import Cell, Results, Study

MAIN = ("long-horizon", "paper-regime")
STUDIES = (*MAIN, "cross-re", "ablation", "sensitivity", "cost")


@dataclass(frozen=True)
class Contest:
    """The models that meet on one case: a block of a table, or a panel of a figure."""

    study: Study
    case: CaseInfo
    models: list[ModelInfo]
    cells: dict[str, Cell]  # by model, those that have a result
    seeds: int

    def absence(self, model: str) -> tuple[str, str]:
        """Why a model has no result here: a status, and its cause."""
        place = self.case.name, model
        if place in self.study.skipped:
            return "skipped", self.study.skipped[place]
        failed = self.study.cells[place].failed if place in self.study.cells else {}
        return ("failed", next(iter(failed.values()))) if failed else ("missing", "")

    def shortfall(self, cell: Cell) -> str:
        """What a cell lacks of its seeds. A model that learns nothing needs only one."""
        wanted = self.seeds if learns(cell) else len(cell.results) + len(cell.failed) + len(cell.missing)
        failed = f", {len(cell.failed)} failed" * bool(cell.failed)
        return f"{len(cell.results)} of {wanted} seeds{failed}" * (len(cell.results) < wanted)


def contests(results: Results, studies: Sequence[str], without: Collection[str] = ()) -> list[Contest]:
    """The cases of whichever of `studies` exist. One that is in two studies is taken from the fuller."""
    found: dict[str, Contest] = {}
    for study in filter(None, map(results.study, studies)):
        models, seeds = [model for model in study.models if model.name not in without], study.seeds
        for case in study.cases:
            planned = {model.name: study.cells.get((case.name, model.name)) for model in models}
            cells = {name: cell for name, cell in planned.items() if cell and cell.results}
            if models and (case.name not in found or len(cells) > len(found[case.name].cells)):
                found[case.name] = Contest(study, case, models, cells, seeds)
    return list(found.values())


def scored(results: Results, studies: Sequence[str]) -> list[Contest]:
    """Those cases that have something to draw."""
    return [contest for contest in contests(results, studies) if contest.cells]


def to_complete(results: Results, studies: Sequence[str]) -> list[str]:
    """The commands that finish those of `studies` that were begun."""
    return [results.command(name) for name in studies if (study := results.study(name)) and not study.complete]
