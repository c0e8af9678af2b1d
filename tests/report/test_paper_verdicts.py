"""Each verdict follows the results: it flips when they do, and waits when they are too few."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from constructed import BASELINES, Behaviour, case, construct, model, table_of

from bench.paper.chapter import on_the_claims
from bench.paper.claims import CLAIMS, Cast
from bench.paper.evidence import answers
from bench.paper.ladders import Rung
from bench.paper.printed import PAPER
from bench.paper.verdicts import UNTESTED, Trial, judge
from bench.report.scope import Contest
from bench.store.results import Cell

WEAK = Cast(weak=True)
BY_KEY = {claim.key: claim for claim in CLAIMS}
GOOD, POOR = Behaviour(1e-4, 1, spectrum=0.1), Behaviour(1e-3, 1.4)
FIELD = {"afno": GOOD} | dict.fromkeys(BASELINES, POOR)


def timed(seconds):
    return Behaviour(cost={"latency_seconds": seconds})


# A study in which each claim is true: its models and cases.
TRUE = {
    "long-horizon": (FIELD, WEAK.pdes),
    "cross-re": (FIELD, PAPER.reynolds),
    "ablation": ({"afno": GOOD} | dict.fromkeys(PAPER.ablations, POOR), WEAK.studied),
    "sensitivity": (dict.fromkeys(["afno", *PAPER.weights, "afno-large"], GOOD) | {"afno-small": POOR}, WEAK.studied),
    "cost": ({"afno": timed(4), "fno": timed(1), "mno": timed(8)}, PAPER.studied),
}
# One change to one cell that makes it false.
FLIPS = [
    ("one_step", "cgl", "wno", Behaviour(1e-5, 2)),
    ("long_rollout", "swe", "uno", GOOD),
    ("long_rollout", "ns", "freqmoe", Behaviour(5e-4)),
    ("long_rollout", "ks", "afno", replace(GOOD, diverges=90)),
    ("growth", "ks", "afno", Behaviour(1e-6, 1.39)),
    ("reynolds", "single-10000", "pino", Behaviour(1e-5)),
    ("ablation", "ns", "afno-ar", Behaviour(1e-5)),
    ("sensitivity", "ns", "afno-flow-heavy", POOR),
    ("sensitivity", "ns", "afno-balanced", Behaviour(1e-5)),
    ("sensitivity", "burgers-weak", "afno-small", Behaviour(1e-5)),
    ("sensitivity", "burgers-weak", "afno-large", Behaviour(1e-5)),
    ("spectrum", "burgers-weak", "afno", replace(GOOD, spectrum=-3)),
    ("latency", "ns", "fno", timed(0.5)),
    ("latency", "burgers", "mno", timed(2)),
]


def verdict(folder, key, changes=(), **options):
    claim = BY_KEY[key]
    models, cases = TRUE[claim.studies[0]]
    reading = claim.reading
    options = {"scale": "paper"} | options | {"overrides": reading | options.get("overrides", {})}
    return judge(construct(folder, models | dict(changes), cases, claim.studies[0], **options), claim)


@pytest.mark.parametrize("key", BY_KEY)
def test_a_true_claim_is_supported(tmp_path, key):
    found = verdict(tmp_path, key)
    assert (found.word, found.closest.command) == ("supported", "")


@pytest.mark.parametrize(("key", "pde", "name", "behaviour"), FLIPS)
def test_one_cell_against_it_contradicts_it(tmp_path, key, pde, name, behaviour):
    assert verdict(tmp_path, key, special={(pde, name): behaviour}).word == "contradicted"


@pytest.mark.parametrize("key", BY_KEY)
def test_a_claim_without_results_is_inconclusive_and_names_its_command(tmp_path, key):
    found = judge(construct(tmp_path, {"fno": POOR}, ["burgers-weak"], "paper-regime"), BY_KEY[key])
    assert found.word == "inconclusive" and f"--suite {BY_KEY[key].studies[0]} " in found.closest.command


def test_growth_is_contradicted_when_the_baselines_grow_more_slowly(tmp_path):
    assert verdict(tmp_path, "growth", dict.fromkeys(BASELINES, Behaviour(1e-3, 0.5))).word == "contradicted"


def test_a_missing_rival_prevents_support_but_not_contradiction(tmp_path):
    gap = {"mno": Behaviour(failed=(0,))}
    assert verdict(tmp_path / "a", "one_step", gap).word == "inconclusive"
    assert verdict(tmp_path / "b", "one_step", gap | {"fno": Behaviour(1e-5)}).word == "contradicted"


@pytest.mark.parametrize("error", [0.8e-4, 1.25e-4])
def test_a_small_gap_needs_seeds_to_decide(tmp_path, error):
    close = {"afno-ar": Behaviour(error, noise=0.01)}
    assert verdict(tmp_path / "a", "ablation", close).word == "inconclusive"
    assert verdict(tmp_path / "b", "ablation", close, seeds=4).word == ("supported" if error > 1e-4 else "contradicted")


def test_a_diverged_rival_loses_and_two_diverged_models_decide_nothing(tmp_path):
    lost = Behaviour(1e-9, diverges=15)
    assert verdict(tmp_path / "a", "ablation", {"afno-ar": lost}).word == "supported"
    assert verdict(tmp_path / "b", "ablation", dict.fromkeys(["afno", *PAPER.ablations], lost)).word == "inconclusive"


def test_our_figures_do_not_hide_a_divergence(tmp_path):
    found = verdict(tmp_path, "growth", special={("ns", "afno"): replace(GOOD, diverges=90)})
    assert found.closest.ours.endswith("Diverged on NS.")


def test_a_short_rollout_cannot_stand_in_for_100_steps(tmp_path):
    results = construct(tmp_path, FIELD, [case(name, 50) for name in WEAK.pdes], overrides=PAPER.reading)
    assert judge(results, BY_KEY["long_rollout"]).word == "inconclusive"


def test_other_models_are_mentioned_but_do_not_decide(tmp_path):
    better = dict.fromkeys(["fno-residual", "rno", "sgno", "afno-x"], Behaviour(1e-6))
    found = verdict(tmp_path / "a", "one_step", better)
    assert found.word == "supported"
    assert [trial.tally for trial in found.others if "FNO-Residual" in trial.title] == ["of 12 checks, 12 failed"]
    found = judge(
        construct(tmp_path / "b", FIELD | {"afno": Behaviour(0.1), "afno-tuned": GOOD}, PAPER.pdes), CLAIMS[0]
    )
    assert [trial.tally for trial in found.others] == ["of 12 checks, 12 failed", "of 12 checks, 12 held"]


@pytest.mark.parametrize(
    ("cases", "overrides"),
    [(["burgers"], PAPER.reading), (["burgers-weak"], {}), (["burgers-weak"], PAPER.reading | {"afno.lr": 9})],
)
def test_a_failure_at_another_amplitude_or_reading_says_nothing_of_the_paper(tmp_path, cases, overrides):
    results = construct(tmp_path, FIELD | {"afno": Behaviour(0.1)}, cases, scale="paper", overrides=overrides)
    assert judge(results, BY_KEY["one_step"]).word == "inconclusive"


def test_the_second_question_is_answered_apart_from_the_first(tmp_path):
    construct(tmp_path, FIELD | {"fno": Behaviour(1e-6)}, PAPER.pdes, overrides={"recipe": "modern"})
    results = construct(tmp_path, FIELD, WEAK.pdes, overrides=PAPER.reading)
    found = judge(results, BY_KEY["one_step"])
    assert (found.word, found.modern.word) == ("supported", "does not hold")
    assert [row.entries[0].text for row in table_of(results, "verdicts").blocks[0].rows] == [
        found.word,
        "does not hold",
    ]


def rung(folder, steps, models):
    recipe = {"training": {"steps": steps, "batch": 2}}
    models = {name: replace(behaviour, settings=recipe) for name, behaviour in models.items()}
    return construct(folder, models, ["ns"], overrides=PAPER.reading | {"steps": steps})


@pytest.mark.parametrize(
    ("ratios", "word"),
    [
        ({100: 10, 400: 9, 1600: 8}, "contradicted"),
        ({100: 3, 400: 10, 1600: 30}, "contradicted"),
        ({100: 30, 400: 10, 1600: 3}, UNTESTED),  # closing
        ({100: 3, 400: 30, 1600: 10}, UNTESTED),
        ({100: 0.5, 400: 10, 1600: 10}, UNTESTED),
        ({100: 1.01, 400: 1.01, 1600: 1.6}, UNTESTED),
        ({100: 10, 1600: 10}, UNTESTED),
        ({100: 10, 200: 10, 400: 10}, UNTESTED),
    ],
)
def test_a_ladder_stands_in_for_the_papers_scale_if_the_gap_lasts(tmp_path, ratios, word):
    for steps, ratio in ratios.items():
        results = rung(tmp_path, steps, {"afno": Behaviour(1e-3 * ratio), "fno": Behaviour(1e-3)})
    assert judge(results, BY_KEY["one_step"]).word == word


@pytest.mark.parametrize(("steps", "error"), [(6400, 1e-2), (6400, 1e-3), (1600, 1e-4)])
def test_another_rival_does_not_hide_a_ladder(tmp_path, steps, error):
    for budget in (100, 400, 1600):
        rung(tmp_path, budget, {"afno": Behaviour(1e-2), "fno": Behaviour(1e-3)})
    results = rung(tmp_path, steps, {"afno": Behaviour(1e-2), "uno": Behaviour(error)})
    assert judge(results, BY_KEY["one_step"]).word == "contradicted"


def test_a_rival_that_cannot_be_measured_prevents_support(tmp_path):
    assert verdict(tmp_path, "one_step", {"wno": Behaviour(np.nan)}).word == "inconclusive"


def test_a_changed_equation_is_not_the_papers_under_another_name_either(tmp_path):
    models = dict.fromkeys(FIELD, replace(GOOD, settings={"test": {"name": "ns", "equations": []}}))
    models["afno"] = replace(models["afno"], error=1)
    assert verdict(tmp_path / "a", "reynolds", models).word == "contradicted"
    assert verdict(tmp_path / "b", "reynolds", models, overrides={"ns.forcing": 5}).word == "inconclusive"


@pytest.mark.parametrize(("other", "outcome"), [(POOR, "holds"), (Behaviour(1e-6), "fails at a smaller scale")])
def test_each_rival_is_met_at_the_most_training_that_both_have(tmp_path, other, outcome):
    rung(tmp_path, 1600, {"afno": GOOD, "fno": POOR})
    results = rung(tmp_path, 100, FIELD | {"fno": Behaviour(1e-9), "uno": other})
    checks = judge(results, BY_KEY["one_step"]).closest.checks
    assert {check.outcome for check in checks if check.case == "NS"} == {outcome}


def test_a_verdict_sets_our_figures_beside_the_papers(tmp_path):
    trial = verdict(tmp_path, "latency").closest
    assert trial.ours == "Ratio 4 (needed: under 5.5). Ratio 0.5 (needed: under 1)."
    assert trial.papers == "Ratio 3.25 to 4.89 (needed: under 5.5). Ratio 0.545 to 0.548 (needed: under 1)."


def test_doing_better_than_claimed_supports_a_claim(tmp_path):
    assert verdict(tmp_path, "latency", {"afno": timed(0.5)}).word == "supported"


@pytest.mark.parametrize("options", [{"scale": "quick"}, {"overrides": {"steps": 100}}])
def test_a_failure_short_of_the_papers_scale_contradicts_nothing_and_is_still_shown(tmp_path, options):
    found = verdict(tmp_path, "ablation", special={("ns", "afno-ar"): Behaviour(1e-5)}, **options)
    assert found.word == UNTESTED and found.closest.by_case == "Holds: burgers-weak. Fails at a smaller scale: NS."


OWN_DATA = Behaviour(settings={"test": {"path": "burgers.h5"}})
OWN_MODEL = Behaviour(settings={"model": "Net", "reference": "my.py:Net"})


@pytest.mark.parametrize(
    ("models", "overrides", "about", "if_asked"),
    [
        ({"afno": GOOD, "fno": POOR}, {}, True, True),
        ({"afno": OWN_DATA, "fno": OWN_DATA}, {}, False, False),
        ({"afno": GOOD, "Net": OWN_MODEL}, {}, False, True),
        ({"fno": POOR}, {}, False, False),
        ({"afno": GOOD, "fno": POOR}, {"recipe": "modern"}, False, False),
    ],
)
def test_only_the_papers_own_study_gets_verdicts(tmp_path, models, overrides, about, if_asked):
    results = construct(tmp_path, models, overrides=overrides)
    assert [bool(on_the_claims(results, asked)) for asked in (False, True)] == [about, if_asked]


def test_smoke_results_decide_nothing(tmp_path):
    assert verdict(tmp_path, "ablation", scale="smoke").word == "inconclusive"


def test_the_papers_own_figures_meet_the_rules():
    questions = [question for claim in CLAIMS for question in claim.questions(Cast())]
    printed = [(question.printed, question) for question in questions if not np.isnan(question.printed)]
    assert len(printed) == 12 + 9 + 8 + 12 + 4
    assert all(question.low <= ratio < question.high for ratio, question in printed)


def _chance_word(random, means, seeds):
    """The verdict on claim 1, from errors drawn around `means`, by PDE and model."""
    study, priors, contests = SimpleNamespace(cells={}), {}, {}
    for pde in PAPER.pdes:
        info, cells = case(pde), {}
        for name in FIELD:
            draws = means(pde, name) * random.lognormal(0, 0.2, (seeds, 1)) * random.lognormal(0, 0.1, (seeds, 2))
            results = [SimpleNamespace(one_step={"rel_l2": l2, "rel_h1": h1}, cost={}) for l2, h1 in draws]
            cells[name] = study.cells[pde, name] = Cell(info, model(name), None, None, results=dict(enumerate(results)))
        contests[pde] = Contest(study, info, [], cells, seeds, priors)
    ladders = {pde: [Rung(contest, "paper")] for pde, contest in contests.items()}
    return Trial("", answers(BY_KEY["one_step"].questions(Cast()), "afno", ladders), reproduces=True).word


def _rate(word, means, seeds, trials):
    random = np.random.default_rng(0)
    return np.mean([_chance_word(random, means, seeds) == word for _ in range(trials)])


def test_chance_alone_rarely_decides_a_claim():
    # 5 % and a standard error of the simulation
    assert _rate("contradicted", lambda pde, name: 1, 3, 100) <= 0.07
    one_equal = lambda pde, name: 1 if name == "afno" or (pde, name) == ("ks", "fno") else 100  # noqa: E731
    assert _rate("supported", one_equal, 3, 100) <= 0.07


def test_three_seeds_are_enough_for_a_wide_gap():
    assert _rate("contradicted", lambda pde, name: 3 if name == "afno" else 1, 3, 20) > 0.9
    assert _rate("supported", lambda pde, name: 0.1 if name == "afno" else 1, 3, 20) > 0.9


@pytest.mark.parametrize(("key", "rival"), [("ablation", "afno-res"), ("sensitivity", "afno-small")])
def test_variants_are_met_at_the_papers_step_however_long_the_rollout(tmp_path, key, rival):
    late = {("burgers-weak", "afno"): replace(GOOD, diverges=90), ("ns", "afno"): replace(GOOD, diverges=30)}
    assert verdict(tmp_path / "late", key, special=late).word == "supported"
    early = {("burgers-weak", "afno"): replace(GOOD, diverges=70)}
    checks = verdict(tmp_path / "early", key, special=early).closest.checks
    assert [check.outcome for check in checks if check.rival == rival] == ["fails", "holds"]
