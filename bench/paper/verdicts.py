"""From the checks of a claim to its verdict."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from bench.paper.claims import CLAIMS, Cast, Claim
from bench.paper.evidence import EXPONENT_MARGIN, MARGIN, TIME_MARGIN, Check, Outcome, Question, answers
from bench.paper.printed import PAPER
from bench.report import wording
from bench.report.authorship import own_problem
from bench.report.scope import Contest, View
from bench.report.significance import ALPHA
from bench.store.results import Results

Word = Literal["supported", "contradicted", "inconclusive", "not tested at the paper's scale"]

UNTESTED: Word = "not tested at the paper's scale"
RULE = (
    "A claim is supported if all its checks hold, and doing better than claimed holds. If a check fails, the claim is"
    f" contradicted at the scale “paper” without overrides, and “{UNTESTED}” at any other. Otherwise it is"
    " inconclusive. A check holds or fails only if its whole range of doubt lies inside or outside the range that the"
    f" claim needs. With several seeds that range comes from the tables' test, {1 - ALPHA:.0%} on each side, and a"
    " failure against any rival must survive Benjamini and Hochberg's correction for all the claim's comparisons."
    f" With one seed it is a factor of {MARGIN} each way ({TIME_MARGIN} for times, ±{EXPONENT_MARGIN} for exponents),"
    " which claims no significance. A model with a diverged rollout loses to one without. Only the paper's models"
    " decide a verdict."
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
    checks: list[Check]
    at_scale: bool = True  # whether the runs had the paper's data sizes and training

    @property
    def counts(self) -> Counter[Outcome]:
        return Counter(check.outcome for check in self.checks)

    @property
    def word(self) -> Word:
        if self.counts["fails"]:
            return "contradicted" if self.at_scale else UNTESTED
        return "supported" if self.counts["holds"] == len(self.checks) else "inconclusive"

    @property
    def tally(self) -> str:
        words = dict(zip(get_args(Outcome), ("held", "failed", "undecided", "short of results"), strict=True))
        parts = [f"{self.counts[outcome]} {word}" for outcome, word in words.items() if self.counts[outcome]]
        return f"of {len(self.checks)} checks, {', '.join(parts)}"

    @property
    def ours(self) -> str:
        lost = ", ".join(dict.fromkeys(c.case for c in self.checks if math.isnan(c.value) and c.doubt[0] == math.inf))
        spans = _spans((check.question, check.value) for check in self.checks)
        return f"{spans} Diverged on {lost}." if lost else spans

    @property
    def deciding(self) -> str:
        """The checks that keep the claim from being supported: those that fail, or else those left undecided."""
        outcome = "fails" if self.counts["fails"] else "undecided"
        found = [c for c in self.checks if c.outcome == outcome]
        named = list(dict.fromkeys(f"{c.case} against {c.against}" if c.against else c.case for c in found))
        more = f", and {len(named) - 3} more" if len(named) > 3 else ""
        return f"{'Failed' if outcome == 'fails' else 'Undecided'}: {', '.join(named[:3])}{more}." if named else ""

    @property
    def papers(self) -> str:
        return _spans((check.question, check.question.printed) for check in self.checks)


@dataclass(frozen=True)
class Verdict:
    claim: Claim
    word: Word
    trial: Trial
    remarks: list[str]
    command: str  # that adds the results it lacks


def _try(claim: Claim, cast: Cast, found: Mapping[str, Contest], at_scale: bool) -> Trial:
    return Trial(answers(claim.questions(cast), cast.subject, found), at_scale)


def _remarks(claim: Claim, trial: Trial, found: Mapping[str, Contest]) -> Iterator[str]:
    """What changes with models and data that the paper does not have."""
    labels = {name: cell.model.label for contest in found.values() for name, cell in contest.cells.items()}
    weak = [name for name, pde in PAPER.weak.items() if pde in PAPER.studied]
    casts = {
        f"With {labels.get(PAPER.control)} among the rivals": Cast(added=[PAPER.control]),
        f"With {labels.get(PAPER.tuned)} in its place": Cast(subject=PAPER.tuned),
        "At the tiny amplitude that the paper's errors imply": Cast(pdes=list(PAPER.weak), studied=weak),
        "Trained at several Reynolds numbers": Cast(reynolds=PAPER.reynolds_mixed),
    }
    for change, cast in casts.items():
        other = _try(claim, cast, found, trial.at_scale)
        if other.counts != trial.counts and other.counts["lacks results"] < len(other.checks):
            yield f"{change}: {other.word}; {other.tally}."


def judge(results: Results, claim: Claim) -> Verdict:
    contests = View(results, claim.studies).contests
    found = {c.case.name: c for c in contests if not any(map(own_problem, c.cells.values()))}
    at_scale = results.scale == "paper" and not any(manifest.overrides for manifest in results.manifests)
    trial, study = _try(claim, Cast(), found, at_scale), results.study(claim.studies[0])
    command = "" if study and study.complete else results.command(claim.studies[0])
    if results.scale == "smoke":
        return Verdict(claim, "inconclusive", trial, ["Numbers at the smoke scale decide nothing."], command)
    return Verdict(claim, trial.word, trial, list(_remarks(claim, trial, found)), command)


def verdicts(results: Results) -> list[Verdict]:
    return [judge(results, claim) for claim in CLAIMS]
