"""One check of a claim: is AFNO's value, against a rival's, within the range that the claim needs?"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bench.paper.ladders import Ladder, Rung
from bench.paper.printed import PAPER
from bench.report import wording
from bench.report.measures import Measure
from bench.report.scope import Contest
from bench.report.significance import ALPHA, Gap, Pairs, Sample, discovery_cutoff

Outcome = Literal["holds", "fails", "fails at a smaller scale", "undecided", "lacks results"]
WORST_FIRST: list[Outcome] = ["fails", "fails at a smaller scale", "lacks results", "undecided", "holds"]
Range = tuple[float, float]

MARGIN = 1.5  # with one seed, which allows no test, a ratio of errors is trusted to within this factor
TIME_MARGIN = 1.1
EXPONENT_MARGIN = 0.1  # a difference
LADDER_RUNGS, LADDER_SPAN = 3, 16  # the fewest budgets, and the least ratio between them, that stand in for the paper's


@dataclass(frozen=True)
class Question:
    case: str
    measure: Measure
    rivals: Sequence[str]  # all are needed; with none, the subject's own value is judged
    high: float = 1
    low: float = -math.inf
    others: Sequence[str] = ()  # rivals that count if they have results
    margin: float = MARGIN
    median: bool = False  # the middle rival is the opponent, not the best
    tables: Sequence[str] = ()  # of the paper, which print these models

    @property
    def needed(self) -> str:
        return f"{self.low:.3g} to {self.high:.3g}" if math.isfinite(self.low) else f"under {self.high:.3g}"

    @property
    def kind(self) -> str:
        return "ratio" if not self.measure.additive else "difference" if self.rivals else self.measure.label.lower()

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
    p: float | None = None  # of failing, if there were seeds enough for a test
    rival: str = ""  # the name of the model that `against` labels
    rung: Rung | None = None

    @property
    def outside(self) -> bool:
        """Whether its whole range of doubt is outside the range that is needed."""
        return self.doubt[0] > self.question.high or self.doubt[1] < self.question.low

    @property
    def training(self) -> str:
        return self.rung.label if self.rung else ""

    @property
    def papers(self) -> str:
        return "" if math.isnan(self.question.printed) else wording.short(self.question.printed)

    @property
    def ours(self) -> str:
        value, low, high = map(wording.short, (self.value, *self.doubt))
        return f"{value} [{low}, {high}]" if math.isfinite(self.value) else ""


def _estimate(question: Question, gap: Gap) -> tuple[float, Range]:
    """The ratio or difference, and its range of doubt. Support needs every check, so it needs no correction."""
    additive = question.measure.additive
    margin = question.margin if additive else math.log(question.margin)
    ends = gap.interval(2 * ALPHA) if gap.tested else (gap.value - margin, gap.value + margin)
    value, low, high = (end if additive else math.exp(min(end, 700)) for end in (gap.value, *ends))
    return value, (low, high)


def _p_outside(question: Question, gap: Gap) -> float:
    """The one-sided p-value of lying outside the range that the claim needs."""
    ends = question.low, question.high
    low, high = (end if question.measure.additive or math.isinf(end) else math.log(end) for end in ends)
    nearest = min(max(gap.value, low), high)
    return 1.0 if nearest == gap.value else float(gap.p(nearest)) / 2


def _gap(question: Question, subject: str, rival: str, contest: Contest) -> Gap:
    """Without a rival, the subject's own value is its gap to zero."""
    pairs = contest.pairs(question.measure)
    if not rival:
        zero = Sample(np.zeros(1), exact=True, additive=True)
        pairs = Pairs({subject: pairs.samples[subject], "": zero}, pairs.prior)
    return pairs.gap(subject, rival)


def _answer(question: Question, subject: str, rivals: Sequence[str], rung: Rung) -> Check:
    """Against the middle one of `rivals`. Failures that rest on a test are left to `answers`, which sees them all."""
    cells = rung.contest.cells
    check = Check(question, "undecided", rung.contest.case.label, rung=rung)
    means = {name: question.measure.mean(cells[name]) for name in (subject, *rivals)}
    measured = sorted((name for name in rivals if not math.isnan(means[name])), key=means.__getitem__)
    if math.isnan(means[subject]) or (rivals and 2 * len(measured) <= len(rivals)):
        return replace(check, remark="cannot be measured")
    rival = measured[len(measured) // 2] if rivals else ""  # of two in the middle, the one that is easier to beat
    check = replace(check, rival=rival, against=cells[rival].model.label if rival else "")
    lost = [name for name in (subject, rival) if means.get(name) == math.inf]
    if len(lost) == 2:
        return replace(check, remark="both diverged")
    if lost:
        end = math.inf if lost == [subject] else -math.inf
        check = replace(check, doubt=(end, end), remark=f"{cells[lost[0]].model.label} diverged")
    else:
        value, doubt = _estimate(question, gap := _gap(question, subject, rival, rung.contest))
        check = replace(check, value=value, doubt=doubt, p=_p_outside(question, gap) if gap.tested else None)
    if question.low <= check.doubt[0] and check.doubt[1] < question.high:
        return replace(check, outcome="holds")
    return replace(check, outcome="fails") if check.outside and check.p is None else check


def _shared(ladder: Ladder, models: Sequence[str]) -> list[Rung]:
    return [rung for rung in ladder if set(models) <= rung.contest.cells.keys()]


def _meetings(question: Question, subject: str, ladder: Ladder) -> Iterator[Check]:
    """With each rival, at the most training that both have had. For a median, all rivals meet the subject at once."""
    everyone = [*question.rivals, *question.others]
    for needed in [question.rivals] if question.median or not question.rivals else [[name] for name in everyone]:
        if rungs := _shared(ladder, [subject, *needed]):
            extra = [name for name in question.others if question.median and name in rungs[-1].contest.cells]
            yield _answer(question, subject, [*needed, *extra], rungs[-1])
        elif set(needed) <= set(question.rivals):
            absent = [name for name in (subject, *needed) if not _shared(ladder, [name])]
            remark = f"no results for {', '.join(absent)}" if absent else "they never had the same training"
            case = ladder[-1].contest.case.label if ladder else question.case
            yield Check(question, "lacks results", case, remark=remark)


def _excess(check: Check) -> float:
    """How far a value lies outside the range that is needed, in units of the margin for one seed."""
    question = check.question
    if math.isnan(check.value):  # a rollout diverged, or nothing was measured
        return math.inf if check.outside else -math.inf
    if question.measure.additive:
        return max(check.value - question.high, question.low - check.value) / question.margin
    return math.log(max(check.value / question.high, question.low / check.value, 1e-300), question.margin)


def _weighed(check: Check, subject: str, ladder: Ladder) -> Check:
    """A failure short of the paper's scale stands only if it lasts, and is not closing, over a ladder of budgets."""
    if check.outcome != "fails" or check.rung is None or check.rung.papers:
        return check
    rivals = [check.rival] if check.rival else []
    rungs = [rung for rung in _shared(ladder, [subject, *rivals]) if rung.scale == check.rung.scale]
    found = {rung.windows: _answer(check.question, subject, rivals, rung) for rung in rungs}
    long_enough = len(found) >= LADDER_RUNGS and max(found) >= LADDER_SPAN * min(found)
    if long_enough and all(one.outside and _excess(one) <= _excess(check) + 1 for one in found.values()):
        return replace(check, remark="; ".join(filter(None, [check.remark, f"not closing over {len(found)} budgets"])))
    return replace(check, outcome="fails at a smaller scale")


def answers(
    questions: Iterable[Question], subject: str, ladders: Mapping[str, Ladder], reproducing: bool = False
) -> list[Check]:
    """The checks of one claim, each against the rival that it fares worst with.

    One failure decides a claim, so failures are corrected for every comparison made. If `reproducing` the paper,
    they must also hold at its scale or over a ladder.
    """
    met = [list(_meetings(question, subject, ladders.get(question.case, ()))) for question in questions]
    cutoff = discovery_cutoff([check.p for checks in met for check in checks if check.p is not None])

    def settled(check: Check) -> Check:
        check = replace(check, outcome="fails") if check.p is not None and check.p <= cutoff else check
        return _weighed(check, subject, ladders.get(check.question.case, ())) if reproducing else check

    return [min(map(settled, checks), key=lambda c: (WORST_FIRST.index(c.outcome), -_excess(c))) for checks in met]
