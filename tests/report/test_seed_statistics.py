"""Intervals and tests agree with scipy.stats, and keep their stated rates on simulated errors."""

import numpy as np
import pytest
from scipy import stats

from bench.report.statistics import discovery_cutoff, holm, interval, leaders, mean_range, paired_p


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


def test_paired_tests_equal_scipys():
    first, second = np.random.default_rng(0).normal(size=(2, 6))
    oracle = stats.ttest_rel(first, second)
    assert paired_p(first - second) == pytest.approx(oracle.pvalue)
    assert mean_range(first - second, 0.05) == pytest.approx(tuple(oracle.confidence_interval()))


def test_holm_steps_down_and_stops_at_the_first_miss():
    assert holm([0.04, 0.01, 0.02]).tolist() == [True, True, True]
    assert holm([0.04, 0.01, 0.03]).tolist() == [False, True, False]


def test_the_discovery_cutoff_rejects_what_scipy_does():
    for p_values in np.random.default_rng(0).random((50, 12)) ** 3:
        assert ((p_values <= discovery_cutoff(p_values)) == (stats.false_discovery_control(p_values) <= 0.05)).all()


def _left_out(means, seeds, trials=1500):
    """How often each model is neither best nor tied with it. A seed's luck is shared by all models."""
    random, counts = np.random.default_rng(0), np.zeros(len(means))
    for _ in range(trials):
        errors = (
            np.array(means)[:, None] * random.lognormal(0, 0.2, (len(means), seeds)) * random.lognormal(0, 1, seeds)
        )
        kept = set.union(*leaders({place: dict(enumerate(row)) for place, row in enumerate(errors)}))
        counts += [place not in kept for place in range(len(means))]
    return counts / trials


@pytest.mark.parametrize(("means", "seeds"), [([1, 1], 3), ([1] * 14, 3), ([1] * 7, 10), ([1, 1, 1, 9, 9, 9], 5)])
def test_a_model_that_is_as_good_as_any_is_set_apart_in_under_5_percent_of_tables(means, seeds):
    assert _left_out(means, seeds)[np.array(means) == 1].mean() < 0.05


def test_pairing_by_seed_finds_a_gap_that_is_smaller_than_the_spread_over_seeds():
    assert _left_out([1, 2], 5, trials=200)[1] > 0.9


def test_a_model_without_two_common_seeds_is_not_tested():
    assert leaders({"a": {0: 1, 1: 1.2}, "b": {0: 1.3}, "c": {0: 1.3, 1: 1.1}}) == ({"a"}, {"c"})
