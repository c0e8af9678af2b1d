"""Two models side by side: the ratio of their errors on each problem and over all, and what that amounts to."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from bench.core.errors import UsageError
from bench.report import wording
from bench.report.measures import is_exact
from bench.report.scope import Contest, Selection, View, error_in_words
from bench.report.significance import ALPHA, Gap
from bench.report.tables.layout import NOTHING, Block, Entry, Record, Row, Table

OVERALL = "all"


@dataclass(frozen=True)
class Ratio:
    """The first model's error over the second's, on one problem or as the geometric mean over several."""

    pde: str
    label: str
    errors: tuple[float, float]  # infinite where a rollout diverged
    gap: Gap | None  # of the logarithms; there is none where an error is infinite

    @property
    def value(self) -> float:
        first, second = self.errors
        return _exp(self.gap.value) if self.gap else first / second if second else math.inf

    @property
    def interval(self) -> tuple[float, float]:
        low, high = self.gap.interval() if self.gap and self.gap.tested else (math.nan, math.nan)
        return _exp(low), _exp(high)

    @property
    def p(self) -> float:
        return float(self.gap.p()) if self.gap and self.gap.tested else math.nan


def _exp(value: float) -> float:
    return math.inf if value > 700 else math.exp(value)


def _p_in_words(p: float) -> str:
    return "< 0.0001" if p < 1e-4 else f"= {p:.2g}"


def ratio_of(contest: Contest, selection: Selection, first: str, second: str) -> Ratio | None:
    measure = selection.error(contest)
    if not measure.ranked:
        raise UsageError(f"{measure.key} is not an error, so its ratio says little; choose another --metric")
    errors = measure.mean(contest.cells[first]), measure.mean(contest.cells[second])
    if any(map(math.isnan, errors)):
        return None
    gap = contest.pairs(measure).gap(first, second) if math.isfinite(sum(errors)) else None
    return Ratio(contest.case.name, contest.case.label, errors, gap)


class Comparison:
    """Of the models `first` and `second`, on the problems of `view` that both have results on."""

    def __init__(self, view: View, first: str, second: str) -> None:
        if first == second:
            raise UsageError(f"name two different models, not {first} twice")
        shared = [contest for contest in view.contests if {first, second} <= contest.cells.keys()]
        found = [(contest, ratio) for contest in shared if (ratio := ratio_of(contest, view.selection, first, second))]
        if not found:
            raise UsageError(f"there is no problem here on which both {first} and {second} have this error")
        self.view, self.contests, self.ratios = view, [pair[0] for pair in found], [pair[1] for pair in found]
        self.names = first, second
        self.labels = [self.contests[0].cells[name].model.label for name in self.names]

    @property
    def overall(self) -> Ratio:
        """Over the problems on which neither diverged."""
        finite = [ratio for ratio in self.ratios if ratio.gap]
        if not finite:
            return Ratio(OVERALL, "All", (math.nan, math.nan), None)
        first, second = (math.prod(ratio.errors[side] ** (1 / len(finite)) for ratio in finite) for side in (0, 1))
        return Ratio(OVERALL, "All", (first, second), Gap.mean([ratio.gap for ratio in finite if ratio.gap]))

    def _finding(self) -> str:
        overall, (first, second) = self.overall, self.labels
        finite = [ratio for ratio in self.ratios if ratio.gap]
        where = f"on {finite[0].label}" if len(finite) == 1 else f"as the geometric mean over {len(finite)} problems"
        size = f"{first} has {wording.short(overall.value)} times the error of {second} {where}"
        if math.isnan(overall.p):
            cells = [contest.cells[name] for contest in self.contests for name in self.names]
            single = dict.fromkeys(c.model.label for c in cells if len(c.results) == 1 and not is_exact(c))
            return f"{size}, but one seed of {wording.listed(single)} cannot show whether that is chance"
        low, high = map(wording.short, overall.interval)
        size += f" (95% interval {low} to {high}, p {_p_in_words(overall.p)})"
        if overall.p > ALPHA:
            return f"{size}, so these runs cannot tell them apart"
        return f"{size}, so {first} is {'better' if overall.value < 1 else 'worse'}"

    @property
    def sentence(self) -> str:
        parts = [self._finding()] if self.overall.gap else []
        for side, label in enumerate(self.labels):
            if lost := [ratio.label for ratio in self.ratios if ratio.errors[side] == math.inf]:
                parts.append(f"{label} diverged on {wording.listed(lost)}")
        left_out = ", which the ratio leaves out" if self.overall.gap and len(parts) > 1 else ""
        return f"{'; '.join(parts)}{left_out}."

    def records(self) -> Iterator[Record]:
        for ratio in (*self.ratios, self.overall):
            low, high = ratio.interval
            record: Record = {"pde": ratio.pde, "ratio": ratio.value, "ratio_ci_low": low, "ratio_ci_high": high}
            yield record | {"p": ratio.p, "error_a": ratio.errors[0], "error_b": ratio.errors[1]}

    def table(self) -> Table:
        def row(ratio: Ratio) -> Row:
            texts = ["diverged" if error == math.inf else wording.compact(error) for error in ratio.errors]
            texts.append(wording.short(ratio.value) if ratio.gap else NOTHING)
            if math.isnan(ratio.p):
                texts += [NOTHING, NOTHING]
            else:
                texts += [" to ".join(map(wording.short, ratio.interval)), _p_in_words(ratio.p).removeprefix("= ")]
            return Row(Entry(ratio.label), [Entry(NOTHING if text == "nan" else text) for text in texts])

        notes = [
            f"{error_in_words(self.contests, self.view.selection)}, as the mean over seeds.",
            "All: the geometric mean. Each p is of a moderated t-test on logarithms, and stands alone.",
        ]
        return Table(
            "comparison",
            f"{self.labels[0]} against {self.labels[1]}",
            self.view.scale,
            ["", "Problem", *self.labels, "Ratio", "95% interval", "p"],
            [Block("", list(map(row, self.ratios))), Block("", [row(self.overall)])],
            notes,
            self.records,
        )
