"""One check of a claim: is AFNO's value, against a rival's, within the range that the claim needs?"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from bench.core.trajectories import Array
from bench.report import wording
from bench.report.measures import Measure
from bench.report.paper import PAPER
from bench.report.scope import Contest
from bench.report.statistics import ALPHA, BySeed, discovery_cutoff, logs, mean_range, paired, paired_p, seed_mean

Outcome = Literal["holds", "fails", "undecided", "lacks results"]
Range = tuple[float, float]

TESTABLE_SEEDS = 3
MARGIN = 1.5  # with fewer seeds, a ratio of errors is trusted to within this factor
TIME_MARGIN = 1.1
EXPONENT_MARGIN = 0.1  # a difference


@dataclass(frozen=True)
class Question:
    case: str
    measure: Measure
    rivals: Sequence[str]  # all are needed; with none, the subject's own value is judged
    high: float = 1
    low: float = -math.inf
    others: Sequence[str] = ()  # rivals that count if they have results
    margin: float = MARGIN
    additive: bool = False  # a difference is judged, not a ratio
    median: bool = False  # the middle rival is the opponent, not the best
    tables: Sequence[str] = ()  # of the paper, which print these models

    @property
    def needed(self) -> str:
        return f"{self.low:.3g} to {self.high:.3g}" if math.isfinite(self.low) else f"under {self.high:.3g}"

    @property
    def kind(self) -> str:
        return "ratio" if not self.additive else "difference" if self.rivals else self.measure.label.lower()

    @property
    def printed(self) -> float:
        """The same ratio from the paper's tables; NaN if they do not have it."""
        figures = {
            model: row[self.measure.key]
            for table in self.tables
            for model in (PAPER.subject, *self.rivals)
            if (row := PAPER.figures(table, self.case, model))
        }
        own = figures.pop(PAPER.subject, None)
        return own / min(figures.values()) if own and figures else math.nan


@dataclass(frozen=True)
class Check:
    question: Question
    outcome: Outcome
    case: str
    against: str = ""
    value: float = math.nan
    doubt: Range = (math.nan, math.nan)
    remark: str = ""
    p_values: Mapping[str, float] = field(default_factory=dict)  # of failing, against each rival that was tested

    @property
    def papers(self) -> str:
        return "" if math.isnan(self.question.printed) else wording.short(self.question.printed)

    @property
    def ours(self) -> str:
        value, low, high = map(wording.short, (self.value, *self.doubt))
        return f"{value} [{low}, {high}]" if math.isfinite(self.value) else ""


def _differences(question: Question, own: BySeed, rival: BySeed) -> Array:
    return paired(own, rival) if question.additive else paired(logs(own), logs(rival))


def _estimate(question: Question, differences: Array) -> tuple[float, Range]:
    """The ratio or difference, and its range of doubt. Support needs every check, so it needs no correction."""
    if len(differences) >= TESTABLE_SEEDS:
        low, high = mean_range(differences, 2 * ALPHA)
    else:
        margin = question.margin if question.additive else math.log(question.margin)
        low, high = differences.min() - margin, differences.max() + margin
    ends = [float(end) if question.additive else math.exp(min(end, 700)) for end in (differences.mean(), low, high)]
    return ends[0], (ends[1], ends[2])


def _p_outside(question: Question, differences: Array) -> float:
    """The one-sided p-value of lying outside the range that the claim needs."""
    low, high = (e if question.additive or math.isinf(e) else math.log(e) for e in (question.low, question.high))
    nearest = min(max(differences.mean(), low), high)
    return 1.0 if nearest == differences.mean() else paired_p(differences - nearest) / 2


def _answer(question: Question, subject: str, contest: Contest | None) -> Check:
    """Failures that rest on a test are left to `answers`, which sees all the p-values."""
    cells, case = (contest.cells, contest.case.label) if contest else ({}, question.case)
    absent = [name for name in (subject, *question.rivals) if name not in cells]
    present = [name for name in (subject, *question.rivals, *question.others) if name in cells]
    lacking = f"no results for {', '.join(absent)}" * bool(absent and contest)
    if subject in absent or (question.rivals and present == [subject]):
        return Check(question, "lacks results", case, remark=lacking)
    values = {name: question.measure.by_seed(cells[name]) for name in present}
    own = values.pop(subject)
    rivals = [(cells[name].model.label, seeds) for name, seeds in values.items() if seeds.keys() & own]
    rivals = sorted(rivals, key=lambda pair: seed_mean(pair[1])) if question.rivals else [("", dict.fromkeys(own, 0))]
    if not own or not rivals:
        return Check(question, "undecided", case, remark="cannot be measured")
    rivals = [rivals[(len(rivals) - 1) // 2]] if question.median else rivals
    against, rival = rivals[0]
    lost, p_values = [seed_mean(seeds) == math.inf for seeds in (own, rival)], {}
    if all(lost):
        return Check(question, "undecided", case, against, remark="both diverged")
    if any(lost):
        value, remark = math.nan, f"{cells[subject].model.label if lost[0] else against} diverged"
        doubt = (math.inf, math.inf) if lost[0] else (-math.inf, -math.inf)
    else:
        gaps = {label: _differences(question, own, seeds) for label, seeds in rivals}
        testable = {label: gap for label, gap in gaps.items() if len(gap) >= TESTABLE_SEEDS and np.isfinite(gap).all()}
        p_values = {label: _p_outside(question, gap) for label, gap in testable.items()}
        (value, doubt), remark = _estimate(question, gaps[against]), ""
    check = Check(question, "undecided", case, against, value, doubt, "; ".join(filter(None, [remark, lacking])))
    holds = question.low <= doubt[0] and doubt[1] < question.high
    # A missing rival could only be better than the best so far, but it could move the middle one either way.
    if absent and (holds or question.median):
        return replace(check, outcome="lacks results")
    if (doubt[0] > question.high or doubt[1] < question.low) and against not in p_values:
        return replace(check, outcome="fails")
    return replace(check, outcome="holds" if holds else "undecided", p_values=p_values)


def answers(questions: Iterable[Question], subject: str, contests: Mapping[str, Contest]) -> list[Check]:
    """The checks of one claim. One failure contradicts it, so failures are corrected for every comparison made."""
    checks = [_answer(question, subject, contests.get(question.case)) for question in questions]
    cutoff = discovery_cutoff([p for check in checks for p in check.p_values.values()])
    for place, check in enumerate(checks):
        if significant := [label for label, p in check.p_values.items() if p <= cutoff]:
            other = f"significant against {significant[0]}" * (check.against not in significant)
            checks[place] = replace(check, outcome="fails", remark="; ".join(filter(None, [other, check.remark])))
    return checks
