"""One check of a claim: is AFNO's value, against a rival's, within the range that the claim needs?"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from bench.paper.ladders import Ladder, Rung
from bench.paper.printed import PAPER
from bench.report import wording
from bench.report.measures import Measure
from bench.report.scope import Contest
from bench.report.significance import ALPHA, Gap, Pairs, Sample, discovery_cutoff

Outcome = Literal["holds", "fails", "fails at a smaller scale", "undecided", "lacks results"]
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
    p_values: Mapping[str, float] = field(default_factory=dict)  # of failing, against each rival that was tested
    rival: str = ""  # the name of the model that `against` labels
    rung: Rung | None = None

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


def _gaps(question: Question, subject: str, rivals: Sequence[str], contest: Contest) -> dict[str, Gap]:
    """By rival, of those that did not diverge. Without rivals, the subject's own value is its gap to zero."""
    pairs = contest.pairs(question.measure)
    if not question.rivals:
        zero = Sample(np.zeros(1), exact=True, additive=True)
        pairs = Pairs({subject: pairs.samples[subject], "": zero}, pairs.prior)
    return {name: pairs.gap(subject, name) for name in rivals if name in pairs.samples}


def _answer(question: Question, subject: str, contest: Contest) -> Check:
    """Failures that rest on a test are left to `answers`, which sees all the p-values."""
    cells, case = contest.cells, contest.case.label
    absent = [name for name in (subject, *question.rivals) if name not in cells]
    present = [name for name in (*question.rivals, *question.others) if name in cells]
    lacking = f"no results for {', '.join(absent)}" if absent else ""
    if subject in absent or (question.rivals and not present):
        return Check(question, "lacks results", case, remark=lacking)
    means = {name: question.measure.mean(cells[name]) for name in (subject, *present)} | {"": 0.0}
    labels = {name: cells[name].model.label if name else "" for name in means}
    measured = [name for name in present if not math.isnan(means[name])]
    rivals = sorted(measured, key=means.__getitem__) if question.rivals else [""]
    if math.isnan(means[subject]) or not rivals:
        return Check(question, "undecided", case, remark="cannot be measured")
    rivals = [rivals[(len(rivals) - 1) // 2]] if question.median else rivals
    against, lost = labels[rivals[0]], [means[name] == math.inf for name in (subject, rivals[0])]
    p_values = {}
    if all(lost):
        return Check(question, "undecided", case, against, remark="both diverged")
    if any(lost):
        value, remark = math.nan, f"{labels[subject] if lost[0] else against} diverged"
        doubt = (math.inf, math.inf) if lost[0] else (-math.inf, -math.inf)
    else:
        gaps = _gaps(question, subject, rivals, contest)
        p_values = {labels[name]: _p_outside(question, gap) for name, gap in gaps.items() if gap.tested}
        (value, doubt), remark = _estimate(question, gaps[rivals[0]]), ""
    check = Check(question, "undecided", case, against, value, doubt, "; ".join(filter(None, [remark, lacking])))
    check = replace(check, rival=rivals[0])
    holds = question.low <= doubt[0] and doubt[1] < question.high
    # A missing rival could only be better than the best so far, but it could move the middle one either way.
    if absent and (holds or question.median):
        return replace(check, outcome="lacks results")
    if (doubt[0] > question.high or doubt[1] < question.low) and against not in p_values:
        return replace(check, outcome="fails")
    return replace(check, outcome="holds" if holds else "undecided", p_values=p_values)


def _at_the_fullest(question: Question, subject: str, ladder: Ladder) -> Check:
    """Each rival is met at the most training that it and the subject both have had."""
    lacking = Check(question, "lacks results", ladder[-1].contest.case.label if ladder else question.case)
    for place in reversed(range(len(ladder))):
        contest = ladder[place].contest
        check = replace(_answer(question, subject, contest), rung=ladder[place])
        if check.outcome != "lacks results":
            return check
        lacking = check
        if check.against and not question.median:  # it holds against those that are here
            rest = replace(question, rivals=[name for name in question.rivals if name not in contest.cells])
            return replace(_at_the_fullest(replace(rest, others=()), subject, ladder[:place]), question=question)
    return lacking


def _excess(check: Check) -> float:
    """How far a value lies outside the range that is needed, in units of the margin for one seed."""
    question = check.question
    if math.isnan(check.value):  # a rollout diverged
        return check.doubt[0]
    if question.measure.additive:
        return max(check.value - question.high, question.low - check.value) / question.margin
    return math.log(max(check.value / question.high, question.low / check.value), question.margin)


def weighed(check: Check, ladders: Mapping[str, Ladder]) -> Check:
    """A failure short of the paper's scale stands only if it lasts, and is not closing, over a ladder of budgets."""
    if check.outcome != "fails" or check.rung is None or check.rung.papers:
        return check
    question = replace(check.question, rivals=[check.rival] if check.rival else (), others=())
    rungs = [rung for rung in ladders[question.case] if rung.windows <= check.rung.windows]
    found = {rung.windows: _answer(question, PAPER.subject, rung.contest) for rung in rungs}
    excess = {windows: _excess(one) for windows, one in found.items() if one.outcome != "lacks results"}
    long_enough = len(excess) >= LADDER_RUNGS and max(excess) >= LADDER_SPAN * min(excess)
    if long_enough and all(0 < value <= _excess(check) + 1 for value in excess.values()):
        return replace(check, remark="; ".join(filter(None, [check.remark, f"not closing over {len(excess)} budgets"])))
    return replace(check, outcome="fails at a smaller scale")


def answers(questions: Iterable[Question], subject: str, ladders: Mapping[str, Ladder]) -> list[Check]:
    """The checks of one claim. One failure contradicts it, so failures are corrected for every comparison made."""
    checks = [_at_the_fullest(question, subject, ladders.get(question.case, ())) for question in questions]
    cutoff = discovery_cutoff([p for check in checks for p in check.p_values.values()])
    for place, check in enumerate(checks):
        if significant := [label for label, p in check.p_values.items() if p <= cutoff]:
            other = "" if check.against in significant else f"significant against {significant[0]}"
            checks[place] = replace(check, outcome="fails", remark="; ".join(filter(None, [other, check.remark])))
    return checks
