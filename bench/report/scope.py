"""The part of the results that a table or a figure shows."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from bench.core.errors import UsageError, choose
from bench.evaluation.names import PER_ROLLOUT
from bench.report import measures, wording
from bench.report.measures import Measure, Step
from bench.report.significance import Pairs, Prior
from bench.store.records import MethodRecord, TaskRecord
from bench.store.results import Cell, Results, Study


@dataclass(frozen=True)
class Selection:
    """The filters --model, --pde, --metric and --step. One that is left empty filters nothing."""

    models: Sequence[str] = ()
    pdes: Sequence[str] = ()
    metric: str = ""
    step: int = 0

    def checked(self, studies: Sequence[Study]) -> "Selection":
        """With each name spelt as in the results; a name or a step that they lack is refused."""
        models = [model.name for study in studies for model in study.models]
        cases = [case for study in studies for case in study.cases]
        chosen = Selection(
            [choose("model in these results", name, models) for name in self.models],
            [choose("problem in these results", name, [case.name for case in cases]) for name in self.pdes],
            step=self.step,
        )
        longest = max((case.steps for case in cases if case.name in (chosen.pdes or [case.name])), default=0)
        if self.step and not 0 < self.step <= longest:
            raise UsageError(f"there is no step {self.step}; the longest rollout here has {longest}")
        if not self.metric:
            return chosen
        further = measures.further_metrics(cell for study in studies for cell in study.cells.values())
        metric = choose("metric in these results", self.metric, [*measures.STANDARD, *PER_ROLLOUT, *further])
        if self.step and metric in PER_ROLLOUT:
            raise UsageError(f"{metric} describes a whole rollout, so it takes no step")
        return replace(chosen, metric=metric)

    def step_or(self, default: Step) -> Step:
        return measures.fixed_step(self.step) if self.step else default

    def error(self, contest: "Contest") -> Measure:
        """What models are ranked by. The problem fixes it, unless the reader chose otherwise."""
        measure = measures.at_step(self.metric or contest.case.rank_metric, self.step_or(measures.rank_step))
        return measures.directed(measure, contest.everyone.values())


@dataclass(frozen=True)
class Contest:
    """The models that meet on one case: a block of a table, or a panel of a figure."""

    study: Study
    case: TaskRecord
    models: list[MethodRecord]
    cells: dict[str, Cell]  # by model, those that have a result
    seeds: int
    priors: dict[Measure, Prior] = field(default_factory=dict)  # shared by the contests of a study

    @cached_property
    def everyone(self) -> dict[str, Cell]:
        """The cells before any filter. The test uses them all, so that leaving a model out changes no p-value."""
        cells = self.study.cells.items()
        return {model: cell for (case, model), cell in cells if case == self.case.name and cell.results}

    @cached_property
    def pairs(self) -> Callable[[Measure], Pairs]:
        """The test of every two models that have a finite value. The last is kept: a verdict asks for each rival."""
        return lru_cache(maxsize=1)(self._pairs)

    def _pairs(self, measure: Measure) -> Pairs:
        if measure not in self.priors:
            pool = [measure.sample(cell) for cell in self.study.cells.values() if len(cell.results) > 1]
            self.priors[measure] = Prior.fit(filter(None, pool))
        samples = {
            name: replace(sample, trajectories=measure.by_trajectory(cell))
            for name, cell in self.everyone.items()
            if (sample := measure.sample(cell))
        }
        return Pairs(samples, self.priors[measure])

    def absence(self, model: str) -> tuple[str, str]:
        """Why a model has no result here: a status, and its cause."""
        place = self.case.name, model
        if place in self.study.skipped:
            return "skipped", self.study.skipped[place]
        failed = self.study.cells[place].failed if place in self.study.cells else {}
        return ("failed", next(iter(failed.values()))) if failed else ("missing", "")

    def shortfall(self, cell: Cell) -> str:
        """What a cell lacks of its seeds. A model that learns nothing needs only one."""
        wanted = self.seeds if measures.learns(cell) else len(cell.results) + len(cell.failed) + len(cell.missing)
        failed = f", {len(cell.failed)} failed" if cell.failed else ""
        return f"{len(cell.results)} of {wanted} seeds{failed}" if len(cell.results) < wanted else ""


def contests_of(study: Study, selection: Selection, without: Collection[str] = ()) -> list[Contest]:
    names = [model.name for model in study.models if model.name not in without]
    models = [model for model in study.models if model.name in set(selection.models or names).intersection(names)]
    found, seeds, priors = [], study.seeds, dict[Measure, Prior]()
    for case in study.cases:
        if models and case.name in (selection.pdes or [case.name]):
            planned = {model.name: study.cells.get((case.name, model.name)) for model in models}
            cells = {name: cell for name, cell in planned.items() if cell and cell.results}
            found.append(Contest(study, case, models, cells, seeds, priors))
    return found


@dataclass(frozen=True)
class View:
    """Some studies of the results, as the reader filtered them."""

    results: Results
    studies: Sequence[str]
    selection: Selection = field(default_factory=Selection)
    without: Collection[str] = ()  # models of these studies that belong elsewhere
    aside: Collection[str] = ()  # likewise, cases

    @cached_property
    def contests(self) -> list[Contest]:
        """The cases of whichever studies exist. One that is in two studies is taken from the fuller."""
        found: dict[str, Contest] = {}
        for study in filter(None, map(self.results.study, self.studies)):
            for contest in contests_of(study, self.selection, self.without):
                name = contest.case.name
                if name not in found or len(contest.cells) > len(found[name].cells):
                    found[name] = contest
        return [contest for name, contest in found.items() if name not in self.aside]

    @property
    def scored(self) -> list[Contest]:
        """Those cases that have something to draw."""
        return [contest for contest in self.contests if contest.cells]

    @property
    def cells(self) -> list[Cell]:
        return [cell for contest in self.contests for cell in contest.cells.values()]

    @property
    def scale(self) -> str:
        return wording.scale_line(self.results.latest)

    @property
    def to_complete(self) -> list[str]:
        """The commands that finish those studies that were begun. A reader who picked rows wants only those."""
        if self.selection.models or self.selection.pdes:
            return []
        begun = [name for name in self.studies if (study := self.results.study(name)) and not study.complete]
        return list(map(self.results.command, begun))


def by_case(contests: Sequence[Contest], words: Sequence[str]) -> str:
    """One of `words` for each contest, as in "step 80 on 1D-Burgers; step 20 on 2D-NS"."""
    labels: dict[str, dict[str, None]] = {}
    for contest, word in zip(contests, words, strict=True):
        labels.setdefault(word, {})[contest.case.label] = None
    return "; ".join(f"{word} on {', '.join(names)}" if len(labels) > 1 else word for word, names in labels.items())


def steps_in_words(contests: Sequence[Contest], step: Step) -> str:
    return by_case(contests, [f"step {step(contest.case)}" for contest in contests])


def error_in_words(contests: Sequence[Contest], selection: Selection) -> str:
    """What `Selection.error` measures, such as "Rel.L2 at step 100"."""
    step, errors = selection.step_or(measures.rank_step), [(selection.error(c), c.case) for c in contests]
    words = [error.label if error.key in PER_ROLLOUT else f"{error.label} at step {step(c)}" for error, c in errors]
    return by_case(contests, words)
