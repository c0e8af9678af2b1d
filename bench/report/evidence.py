"""One check of a claim: is AFNO's value, against a rival's, within the range that the claim needs?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bench.report import wording
from bench.report.measures import Measure
from bench.report.paper import PAPER
from bench.report.scope import Contest
from bench.report.statistics import BySeed, logs, mean_range, paired, seed_mean

Outcome = Literal["holds", "fails", "undecided", "lacks results"]

TESTABLE_SEEDS = 3
MARGIN = 1.5  # with fewer seeds, a ratio of errors is trusted to within this factor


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

    def printed(self) -> str:
        """The same ratio, from the paper's tables."""
        figures = {
            model: row[self.measure.key]
            for table in self.tables
            for model in (PAPER.subject, *self.rivals)
            if (row := PAPER.figures(table, self.case, model))
        }
        own = figures.pop(PAPER.subject, None)
        return wording.short(own / min(figures.values())) if own and figures else ""


@dataclass(frozen=True)
class Check:
    question: Question
    outcome: Outcome
    case: str
    against: str = ""
    value: float = math.nan
    doubt: tuple[float, float] | None = None
    remark: str = ""

    @property
    def ours(self) -> str:
        doubt = f" [{', '.join(map(wording.short, self.doubt))}]" if self.doubt else ""
        return wording.short(self.value) + doubt if math.isfinite(self.value) else ""


def _estimate(question: Question, own: BySeed, rival: BySeed, alpha: float) -> tuple[float, ...]:
    """The ratio or difference, and the ends of its range of doubt."""
    differences = paired(own, rival) if question.additive else paired(logs(own), logs(rival))
    if len(differences) >= TESTABLE_SEEDS:
        low, high = mean_range(differences, alpha)
    else:
        margin = question.margin if question.additive else math.log(question.margin)
        low, high = differences.min() - margin, differences.max() + margin
    ends = float(differences.mean()), float(low), float(high)
    return ends if question.additive else tuple(math.exp(min(end, 700)) for end in ends)


def answer(question: Question, subject: str, contests: Mapping[str, Contest], alpha: float) -> Check:
    contest = contests.get(question.case)
    cells, case = (contest.cells, contest.case.label) if contest else ({}, question.case)
    absent = [name for name in (subject, *question.rivals) if name not in cells]
    present = [name for name in (subject, *question.rivals, *question.others) if name in cells]
    lacking = f"no results for {', '.join(absent)}" * bool(absent and contest)
    if subject in absent or (question.rivals and present == [subject]):
        return Check(question, "lacks results", case, remark=lacking)
    values = {name: question.measure.by_seed(cells[name]) for name in present}
    own = values.pop(subject)
    order = sorted((name for name in values if values[name].keys() & own), key=lambda name: seed_mean(values[name]))
    if not own or (question.rivals and not order):
        return Check(question, "undecided", case, remark="cannot be measured")
    chosen = order[(len(order) - 1) // 2 * question.median] if order else None
    rival, against = (values[chosen], cells[chosen].model.label) if chosen else (dict.fromkeys(own, 0.0), "")
    lost = [seed_mean(seeds) == math.inf for seeds in (own, rival)]
    if all(lost):
        return Check(question, "undecided", case, against, remark="both diverged")
    if any(lost):
        value, remark = math.nan, f"{cells[subject].model.label if lost[0] else against} diverged"
        low = high = math.inf if lost[0] else -math.inf
    else:
        (value, low, high), remark = _estimate(question, own, rival, alpha), ""
    outcome: Outcome = "undecided"
    if low > question.high or high < question.low:
        # A missing rival could only be better than the best so far, but it could move the middle one either way.
        outcome = "lacks results" if absent and question.median else "fails"
    elif question.low <= low and high < question.high:
        outcome = "lacks results" if absent else "holds"
    doubt = None if any(lost) else (low, high)
    return Check(question, outcome, case, against, value, doubt, "; ".join(filter(None, [remark, lacking])))
