"""Intervals and tests agree with scipy.stats, and keep their stated rates on simulated errors."""

import numpy as np
import pytest
from scipy import stats

from bench.report.intervals import interval
from bench.report.significance import Gap, Pairs, Prior, Sample, discovery_cutoff


@pytest.mark.parametrize("seeds", [2, 3, 5, 10, 50])
@pytest.mark.parametrize("spread", [0.1, 0.5, 1.0])
def test_intervals_cover_the_true_mean_of_skewed_errors(seeds, spread):
    errors = 1e-9 * np.random.default_rng(0).lognormal(0, spread, (seeds, 20_000))
    with np.errstate(over="ignore"):
        low, high = interval(errors)
    true = 1e-9 * np.exp(spread**2 / 2)
    # Seeds that differ by a factor of e are where the approximation begins to tell.
    assert (0.92 if spread == 1 else 0.935) < np.mean((low <= true) & (true <= high)) < 0.98
    assert (low >= 0).all() and (low <= errors.mean(0)).all() and (errors.mean(0) <= high).all()


def test_intervals_also_cover_errors_that_are_not_log_normal():
    low, high = interval(np.random.default_rng(0).gamma(4, 0.25, (5, 20_000)))
    assert 0.93 < np.mean((low <= 1) & (high >= 1)) < 0.98


def test_there_is_no_interval_for_one_seed_or_an_infinite_error():
    assert np.isnan(interval(np.array([0.1]))).all()
    assert np.isnan(interval(np.array([0.1, np.inf]))).all()


def test_a_share_has_an_interval_within_its_limits():
    assert interval(np.array([0, 0, 0.9]), (0, 1)) == (0, 1)


def test_the_discovery_cutoff_rejects_what_scipy_does():
    for p_values in np.random.default_rng(0).random((50, 12)) ** 3:
        assert ((p_values <= discovery_cutoff(p_values)) == (stats.false_discovery_control(p_values) <= 0.05)).all()


def test_without_a_prior_it_is_welchs_test_with_a_margin():
    first, second = np.random.default_rng(0).normal(size=(2, 6)) * [[1], [3]]
    gap = Pairs({"a": Sample(first, additive=True), "b": Sample(second, additive=True)}, Prior()).gap("a", "b")
    oracle = stats.ttest_ind(first, second, equal_var=False)
    assert gap.df == pytest.approx(oracle.df)
    plain = Gap(gap.value, gap.variance / 1.2, gap.doubt / 1.2**2)
    assert plain.p() == pytest.approx(oracle.pvalue)
    assert plain.interval() == pytest.approx(tuple(oracle.confidence_interval()))


def simulate(spreads, gap=1, trials=400, hardness=0):
    """With three seeds, and model 1 `gap` times worse than the rest: how often `compare` tells it from model 0, how
    often a table sets it apart from the best, and how often a table sets any model apart.

    `spreads` draws each model's standard deviation of the logarithm. With `hardness`, each model also has its own luck
    on each of 16 test trajectories, which no seed changes.
    """
    random, outcomes = np.random.default_rng(0), []
    for _ in range(trials):
        samples = {}
        for model, spread in enumerate(spreads(random)):
            errors = np.outer(random.lognormal(0, spread, 3), random.lognormal(0, hardness, 16))
            errors *= gap if model == 1 else 1
            samples[model] = Sample(errors.mean(1), errors.mean(0))
        pairs = Pairs(samples, Prior.fit(samples.values()))
        best = min(samples, key=lambda model: samples[model].centre)
        kept = {best} | pairs.alike(best, samples)
        outcomes.append((pairs.gap(0, 1).p() <= 0.05, 1 not in kept, len(kept) < len(samples)))
    return np.mean(outcomes, 0)


def unequal(models):
    """The spreads of four fifths of the published cells lie in this range."""
    return lambda random: np.exp(random.uniform(np.log(0.012), np.log(0.33), models))


USUAL = 0.083  # the median spread of the published cells


@pytest.mark.parametrize("models", [2, 8, 14])
def test_false_findings_stay_under_5_percent_with_unequal_spreads(models):
    assert simulate(unequal(models)).max() <= 0.05


def test_a_twofold_gap_at_the_usual_spread_is_found():
    assert simulate(lambda random: [USUAL, USUAL, *unequal(12)(random)], 2, 200)[0] >= 0.9
    assert simulate(lambda random: [USUAL] * 2, 2, 200).min() >= 0.9
    assert simulate(lambda random: [USUAL] * 8, 2, 200).min() >= 0.9


def test_luck_on_a_small_test_set_is_no_finding():
    assert simulate(lambda random: [0.02] * 4, hardness=0.5).max() <= 0.05


def test_cells_whose_seeds_lie_threefold_apart_are_never_alike():
    samples = {"a": Sample(np.array([1e-6, 1e-4, 1e-2])), "b": Sample(np.array([0.03, 0.3, 3]))}
    pairs = Pairs(samples, Prior.fit(samples.values()))
    assert pairs.gap("a", "b").p() > 0.05 and not pairs.alike("a", samples)


def test_one_seed_is_not_tested_unless_the_model_learns_nothing():
    seeds, one = Sample(np.array([1, 1.2, 1.1])), np.array([1.15])
    pairs = Pairs({"a": seeds, "b": Sample(one), "c": Sample(one, exact=True)}, Prior())
    assert pairs.alike("a", "abc") == {"c"} and not pairs.gap("a", "b").tested
