"""The paper's eight claims, each as the questions that decide it. The rules are fixed here, apart from any result."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from bench.paper.evidence import EXPONENT_MARGIN, TIME_MARGIN, Question
from bench.paper.printed import HORIZON, MAIN, PAPER
from bench.paper.tables import LATENCY
from bench.paper.theory import GROWTH, SATURATED, SPECTRUM
from bench.report.measures import Measure, at_step, fixed_step, one_step


@dataclass(frozen=True)
class Cast:
    """Who and what a claim is asked about. The defaults are the paper's."""

    subject: str = PAPER.subject
    added: Sequence[str] = ()  # rivals beside the paper's
    weak: bool = False  # whether Burgers and Allen–Cahn have the paper's tiny amplitude
    reynolds: Sequence[str] = field(default_factory=lambda: PAPER.reynolds)

    def _at_its_amplitude(self, pdes: Iterable[str]) -> list[str]:
        weakened = {pde: name for name, pde in PAPER.weak.items() if self.weak}
        return [weakened.get(pde, pde) for pde in pdes]

    @property
    def pdes(self) -> list[str]:
        return self._at_its_amplitude(PAPER.pdes)

    @property
    def studied(self) -> list[str]:
        return self._at_its_amplitude(PAPER.studied)


def _one_step(cast: Cast) -> Iterator[Question]:
    for case in cast.pdes:
        for key in ("rel_l2", "rel_h1"):
            yield Question(case, one_step(key), PAPER.classical, others=cast.added, tables=["1"])


def _long_rollout(cast: Cast) -> Iterator[Question]:
    error = at_step("rel_l2", fixed_step(HORIZON))
    yield from (Question(case, error, PAPER.classical, 0.5, others=cast.added) for case in cast.pdes)
    yield from (Question(case, error, PAPER.long_horizon, 0.1) for case in cast.studied)


def _growth(cast: Cast) -> Iterator[Question]:
    for case in cast.pdes:
        yield Question(case, GROWTH, (), 1.25, margin=EXPONENT_MARGIN)
        yield Question(case, GROWTH, PAPER.classical, 0, others=cast.added, margin=EXPONENT_MARGIN, median=True)


def _reynolds(cast: Cast) -> Iterator[Question]:
    for case in cast.reynolds:
        for key in ("mse", "rel_l2", "rel_h1"):
            yield Question(case, at_step(key), PAPER.classical, others=cast.added, tables=["2"])


def _studied_error(case: str) -> Measure:
    """At the paper's step, although a PDE that is added with --pde has its own, longer, rollout."""
    return at_step("rel_l2", fixed_step(PAPER.studied[PAPER.weak.get(case, case)]))


def _ablation(cast: Cast) -> Iterator[Question]:
    for case in cast.studied:
        yield from (Question(case, _studied_error(case), [variant], tables=["5"]) for variant in PAPER.ablations)


def _sensitivity(cast: Cast) -> Iterator[Question]:
    for case in cast.studied:
        error = _studied_error(case)
        # This claim is that the weights matter little, so it has a lower end too.
        yield from (Question(case, error, [variant], 3, 1 / 3, tables=["3", "5"]) for variant in PAPER.weights)
        yield Question(case, error, [PAPER.smaller], tables=["6"])
        yield Question(case, error, [PAPER.larger], 2, tables=["6"])


def _spectrum(cast: Cast) -> Iterator[Question]:
    yield from (Question(case, SPECTRUM, PAPER.classical, others=cast.added) for case in cast.studied)


def _latency(cast: Cast) -> Iterator[Question]:
    for case in PAPER.studied:  # no amplitude changes a time
        yield Question(case, LATENCY, [PAPER.faster], 5.5, margin=TIME_MARGIN, tables=["7"])
        yield Question(case, LATENCY, [PAPER.slower], margin=TIME_MARGIN, tables=["7"])


@dataclass(frozen=True)
class Claim:
    key: str  # in paper.toml
    name: str
    studies: Sequence[str]
    questions: Callable[[Cast], Iterator[Question]]
    rule: str

    @property
    def timed(self) -> bool:
        return "cost" in self.studies

    @property
    def reading(self) -> dict[str, Any]:
        """The part of the reading that applies. Where AFNO meets its own variants or a clock, it keeps its sizes."""
        resized, own = {*MAIN, "cross-re"}.intersection(self.studies), f"{PAPER.subject}."
        return {key: value for key, value in PAPER.reading.items() if resized or not key.startswith(own)}

    @property
    def statement(self) -> str:
        return PAPER.claims[self.key][0]

    @property
    def source(self) -> str:
        return PAPER.claims[self.key][1]


CLAIMS = (
    Claim(
        "one_step",
        "Lowest one-step error",
        MAIN,
        _one_step,
        "On each PDE and in both norms, the one-step error over that of the paper's best baseline is under 1.",
    ),
    Claim(
        "long_rollout",
        "Lower error at 100 steps",
        MAIN,
        _long_rollout,
        f"Rel.L2 at step {HORIZON} is under 0.5 of the best classical baseline's on each PDE, and under 0.1 of the best"
        " long-horizon method's on the two PDEs of the paper's Fig. 8.",
    ),
    Claim(
        "growth",
        "Linear growth",
        MAIN,
        _growth,
        f"With Rel.L2 ∝ step^p, fitted until step {HORIZON} or an error of {SATURATED}: on each PDE p is under 1.25,"
        " and p minus the median baseline's is under 0.",
    ),
    Claim(
        "reynolds",
        "Unseen Reynolds numbers",
        ["cross-re"],
        _reynolds,
        "Trained at Re = 100: at each test Reynolds number, MSE, Rel.L2 and Rel.H1 at the last step over those of the"
        " paper's best baseline are under 1.",
    ),
    Claim(
        "ablation",
        "Ablations",
        ["ablation"],
        _ablation,
        "On both PDEs, Rel.L2 at the step of Table V over each variant's is under 1.",
    ),
    Claim(
        "sensitivity",
        "Sensitivity",
        ["sensitivity"],
        _sensitivity,
        "On both PDEs, Rel.L2 at the step of Table V is within a factor of 3 of that with each other set of weights,"
        " under the smaller model's, and under twice the larger model's.",
    ),
    Claim(
        "spectrum",
        "Spectrum",
        MAIN,
        _spectrum,
        "On the two PDEs of the paper's Figs. 11 and 12, the mean distance in decades from the true spectrum, at the"
        " end of the training window, over that of the paper's best baseline is under 1.",
    ),
    Claim(
        "latency",
        "Latency",
        ["cost"],
        _latency,
        "On both PDEs, the ratio to the first model rounds to 5 or less, and the ratio to the second is under 1.",
    ),
)
