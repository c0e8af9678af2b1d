"""Intervals of a mean over seeds. Errors are positive and skewed, so the work is done on logarithms.

scipy is imported where it is used: a table of one seed needs none of it, and loading it takes half a second.
"""

import numpy as np

from bench.core.trajectories import Array
from bench.report.significance import ALPHA


def _critical(seeds: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(seeds - 1, 1 - ALPHA / 2))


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
        return np.exp(_critical(seeds) * np.sqrt(variance / seeds + variance**2 / (2 * (seeds - 1))))


def geometric_spread(values: Array) -> float:
    """f, where g / f to g × f is Student's 95 % interval of the geometric mean g. It is NaN for one seed."""
    if len(values) < 2:
        return np.nan
    with np.errstate(all="ignore"):
        return float(np.exp(_critical(len(values)) * np.log(values).std(ddof=1) / np.sqrt(len(values))))


def interval(values: Array, limits: tuple[float, float] | None = None) -> tuple[Array, Array]:
    """The 95 % interval of the mean over axis 0. A quantity with `limits`, such as a share, gets Student's, cut off."""
    with np.errstate(all="ignore"):
        mean, seeds = values.mean(0), len(values)
        if limits is None or seeds < 2:
            factor = spread_factor(values)
            return mean / factor, mean * factor
        half = _critical(seeds) * values.std(0, ddof=1) / np.sqrt(seeds)
        return np.clip(mean - half, *limits), np.clip(mean + half, *limits)
