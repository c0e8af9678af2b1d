"""From the checks of a claim to the answers to its two questions."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, get_args

from bench.paper.claims import CLAIMS, Cast, Claim
from bench.paper.evidence import (
    EXPONENT_MARGIN,
    LADDER_RUNGS,
    LADDER_SPAN,
    MARGIN,
    TIME_MARGIN,
    WORST_FIRST,
    Check,
    Outcome,
    Question,
    answers,
)
from bench.paper.ladders import Ladder, ladders
from bench.paper.printed import PAPER
from bench.report import wording
from bench.report.significance import ALPHA
from bench.store.overrides import assignments
from bench.store.results import Results, command_line

UNTESTED = "not tested at the paper's scale"
CLOSEST, MODERN = "In our closest reconstruction", "At full amplitude, under modern"
RULE = (
    "Each claim is asked twice. First, whether it reproduces in our closest reconstruction: the paper's amplitudes and"
    " recipe, the reading of its gaps that suited AFNO best on validation data, and for each check the fullest training"
    " that these results hold. It is supported if all its checks hold, and doing better than claimed holds. It is"
    f" contradicted if a check fails at the scale “paper”, or fails at each of {LADDER_RUNGS} budgets or more that span"
    f" a factor of {LADDER_SPAN}, without closing by more than the margin for one seed. After any other failure it is"
    f" “{UNTESTED}”. Second, whether it still holds at full amplitude, with AFNO and the same baselines under the"
    " modern recipe. That says how far a claim carries, and is no verdict on the paper."
    " A check holds or fails only if its whole range of doubt lies inside or outside the range that the"
    f" claim needs. With several seeds that range comes from the tables' test, {1 - ALPHA:.0%} on each side, and a"
    " failure against any rival must survive Benjamini and Hochberg's correction for all the claim's comparisons."
    f" With one seed it is a factor of {MARGIN} each way ({TIME_MARGIN} for times, ±{EXPONENT_MARGIN} for exponents),"
    " which claims no significance. A model with a diverged rollout loses to one without. Only the models that the"
    " paper set against AFNO for a claim decide it."
)


def _spans(figures: Iterable[tuple[Question, float]]) -> str:
    """The lowest and highest figure for each kind of question."""
    kinds: dict[tuple[str, str], list[float]] = {}
    for question, value in figures:
        if math.isfinite(value):
            kinds.setdefault((question.kind, question.needed), []).append(value)
    return " ".join(
        f"{kind.capitalize()} {' to '.join(dict.fromkeys(map(wording.short, (min(values), max(values)))))}"
        f" (needed: {needed})."
        for (kind, needed), values in kinds.items()
    )


@dataclass(frozen=True)
class Trial:
    """The checks of a claim in one setting."""

    title: str
    checks: list[Check]
    reproduces: bool = False  # whether the setting is the paper's, so that the outcome is a verdict on it
    command: str = ""  # that adds the results it lacks

    @property
    def counts(self) -> Counter[Outcome]:
        return Counter(check.outcome for check in self.checks)

    @property
    def word(self) -> str:
        if self.counts["fails"]:
            return "contradicted" if self.reproduces else "does not hold"
        if self.counts["holds"] == len(self.checks):
            return "supported" if self.reproduces else "holds"
        return UNTESTED if self.counts["fails at a smaller scale"] else "inconclusive"

    @property
    def tally(self) -> str:
        past = "held", "failed", "failed at a smaller scale", "undecided", "short of results"
        words = dict(zip(get_args(Outcome), past, strict=True))
        parts = [f"{self.counts[outcome]} {word}" for outcome, word in words.items() if self.counts[outcome]]
        return f"of {len(self.checks)} checks, {', '.join(parts)}"

    @property
    def ours(self) -> str:
        lost = ", ".join(dict.fromkeys(c.case for c in self.checks if math.isnan(c.value) and c.doubt[0] == math.inf))
        spans = _spans((check.question, check.value) for check in self.checks)
        return f"{spans} Diverged on {lost}." if lost else spans

    @property
    def by_case(self) -> str:
        """Where the claim stands on each case, which is as its worst check there."""
        worst = {c.case: c.outcome for c in sorted(self.checks, key=lambda check: -WORST_FIRST.index(check.outcome))}
        cases = list(dict.fromkeys(check.case for check in self.checks))
        named = {outcome: [case for case in cases if worst[case] == outcome] for outcome in get_args(Outcome)}
        return " ".join(f"{outcome.capitalize()}: {', '.join(names)}." for outcome, names in named.items() if names)

    @property
    def papers(self) -> str:
        return _spans((check.question, check.question.printed) for check in self.checks)


@dataclass(frozen=True)
class Verdict:
    claim: Claim
    closest: Trial
    modern: Trial
    results: Results

    @property
    def word(self) -> str:
        return self.closest.word

    @cached_property
    def others(self) -> list[Trial]:
        """With models, data or settings that change the outcome of some check."""
        return list(_others(self.claim, self.results))


def _checks(claim: Claim, cast: Cast, found: Mapping[str, Ladder]) -> list[Check]:
    return answers(claim.questions(cast), cast.subject, found)


def _command(claim: Claim, checks: list[Check], setting: Mapping[str, Any], results: Results) -> str:
    if not (cases := dict.fromkeys(check.question.case for check in checks if check.outcome == "lacks results")):
        return ""
    words = ["run", "--suite", claim.studies[0], "--scale", "quick" if results.scale == "smoke" else results.scale]
    words += [word for case in cases for word in ("--pde", case)]
    return command_line(
        [*words, *(word for one in assignments(setting) for word in ("--set", one))], results.folders[0]
    )


def _others(claim: Claim, results: Results) -> Iterator[Trial]:
    found, printed = ladders(results, claim.studies, claim.reading), ladders(results, claim.studies, {})
    changes = {
        "At full amplitude under the paper's recipe, with the default reading": (Cast(), printed),
        "There, with AFNO-Tuned in its place": (Cast(subject=PAPER.tuned), printed),
        "In the reconstruction, with FNO-Residual among the rivals": (Cast(weak=True, added=[PAPER.control]), found),
        "In the reconstruction, trained at several Reynolds numbers": (
            Cast(weak=True, reynolds=PAPER.reynolds_mixed),
            found,
        ),
    }
    usual = [check.outcome for check in _checks(claim, Cast(weak=True), found)]
    for title, (cast, source) in changes.items():
        trial = Trial(title, _checks(claim, cast, source))
        if [check.outcome for check in trial.checks] != usual and trial.counts["lacks results"] < len(trial.checks):
            yield trial


def judge(results: Results, claim: Claim) -> Verdict:
    found = ladders(results, claim.studies, claim.reading)
    checks = answers(claim.questions(Cast(weak=True)), PAPER.subject, found, reproducing=True)
    closest = Trial(CLOSEST, checks, True, _command(claim, checks, claim.reading, results))
    # No recipe changes how long a rollout takes.
    recipe = {} if claim.timed else {"recipe": "modern"}
    checks = _checks(claim, Cast(), ladders(results, claim.studies, recipe))
    modern = Trial(MODERN, checks, False, _command(claim, checks, recipe, results))
    return Verdict(claim, closest, modern, results)


@lru_cache(maxsize=1)  # a report shows them twice: as a chapter and as a table
def verdicts(results: Results) -> list[Verdict]:
    return [judge(results, claim) for claim in CLAIMS]
