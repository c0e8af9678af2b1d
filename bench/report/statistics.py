"""Intervals and tests over seeds. Errors are positive and skewed, so the work is done on logarithms.

scipy is imported where it is used: a table of one seed needs none of it, and loading it takes half a second.
"""

import math
import sys
from collections.abc import Mapping, Sequence

import numpy as np

from bench.core.trajectories import Array

ALPHA = 0.05
BySeed = Mapping[int, float]


def _critical(seeds: int, alpha: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(seeds - 1, 1 - alpha / 2))


def spread_factor(values: Array) -> Array:
    """f, where mean / f to mean × f is the 95 % interval of the mean over axis 0.

    The width is that of Cox's interval for a log-normal mean, with Student's t. It is NaN for one seed,
    and where a value is not positive and finite.
    """
    seeds = len(values)
    if seeds < 2:
        return np.full(values.shape[1:], np.nan)
    with np.errstate(all="ignore"):
        variance = np.log(values).var(0, ddof=1)
        return np.exp(_critical(seeds, ALPHA) * np.sqrt(variance / seeds + variance**2 / (2 * (seeds - 1))))


def interval(values: Array, limits: tuple[float, float] | None = None) -> tuple[Array, Array]:
    """The 95 % interval of the mean over axis 0. A quantity with `limits`, such as a share, gets Student's, cut off."""
    with np.errstate(all="ignore"):
        mean, seeds = values.mean(0), len(values)
        if limits is None or seeds < 2:
            factor = spread_factor(values)
            return mean / factor, mean * factor
        half = _critical(seeds, ALPHA) * values.std(0, ddof=1) / np.sqrt(seeds)
        return np.clip(mean - half, *limits), np.clip(mean + half, *limits)


def mean_range(differences: Array, alpha: float) -> tuple[float, float]:
    """Student's interval for the mean of paired differences."""
    half = _critical(len(differences), alpha) * differences.std(ddof=1) / np.sqrt(len(differences))
    return float(differences.mean() - half), float(differences.mean() + half)


def seed_mean(values: BySeed) -> float:
    return sum(values.values()) / len(values)


def logs(values: BySeed) -> dict[int, float]:
    return {seed: math.log(max(value, sys.float_info.min)) for seed, value in values.items()}


def paired(first: BySeed, second: BySeed) -> Array:
    """first − second on the seeds that both have."""
    return np.array([first[seed] - second[seed] for seed in first if seed in second], float)


def paired_p(differences: Array) -> float:
    """The two-sided p-value of a paired t-test."""
    from scipy.special import stdtr

    mean, error = differences.mean(), differences.std(ddof=1) / np.sqrt(len(differences))
    return float(2 * stdtr(len(differences) - 1, -abs(mean) / error)) if error else float(mean == 0)


def holm(p_values: Sequence[float]) -> Array:
    """Which hypotheses Holm's step-down procedure rejects."""
    order = np.argsort(p_values)
    rejected = np.zeros(len(order), bool)
    rejected[order] = np.logical_and.accumulate(np.sort(p_values) <= ALPHA / np.arange(len(order), 0, -1))
    return rejected


def discovery_cutoff(p_values: Sequence[float]) -> float:
    """The largest p-value that Benjamini and Hochberg's procedure rejects; −1 if it rejects none."""
    rising = np.sort(p_values)
    return float(rising[rising * len(rising) <= ALPHA * np.arange(1, len(rising) + 1)].max(initial=-1))


def leaders(errors: Mapping[str, BySeed]) -> tuple[set[str], set[str]]:
    """Those with the lowest mean, and those that a paired test cannot tell from it.

    One that shares fewer than two seeds with the best is not tested, and is in neither set.
    """
    means = {name: seed_mean(values) for name, values in errors.items()}
    lowest = min(means.values(), default=0)
    best = [name for name, mean in means.items() if mean == lowest]
    ratios = {name: paired(logs(values), logs(errors[best[0]])) for name, values in errors.items() if name not in best}
    p_values = {name: paired_p(differences) for name, differences in ratios.items() if len(differences) > 1}
    return set(best), {name for name, worse in zip(p_values, holm(list(p_values.values())), strict=True) if not worse}
