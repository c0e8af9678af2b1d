"""The one test behind every mark in a table, `bench compare` and every verdict.

Three seeds alone say little about a model's spread, so each variance is moderated by those of the other cells, as in
Smyth's moderated t-test. Two cells are then compared by Welch's test on logarithms, with a further term for the
sampling of the test set where errors are stored by trajectory.

scipy is imported where it is used: a table of one seed needs none of it, and loading it takes half a second.
"""

import math
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bench.core.trajectories import Array

ALPHA = 0.05
APART = 3  # cells whose seeds all lie this factor apart are never called alike
MOST_BORROWED = 5  # degrees of freedom
_TINY = sys.float_info.min


@dataclass(frozen=True)
class Sample:
    """One quantity of one model on one problem."""

    seeds: Array  # (seed,), all finite
    trajectories: Array | None = None  # (trajectory,), each the mean over seeds
    exact: bool = False  # the model learns nothing, so its one run has no spread
    additive: bool = False  # differences are compared, not ratios

    def _scaled(self, values: Any) -> Any:
        return values if self.additive else np.log(np.maximum(values, _TINY))

    @cached_property
    def centre(self) -> float:
        """The mean that tables show, on the scale of the test."""
        return float(self._scaled(self.seeds.mean()))

    @cached_property
    def variance(self) -> float:
        return float(self._scaled(self.seeds).var(ddof=1)) if len(self.seeds) > 1 else 0.0


@dataclass(frozen=True)
class Prior:
    """The usual variance between seeds, and the degrees of freedom that it is worth."""

    variance: float = 0.0
    df: float = 0.0

    @classmethod
    def fit(cls, samples: Iterable[Sample]) -> "Prior":
        """From the upper quartile of the variances, since cells whose error has saturated hardly vary at all."""
        varied = [sample for sample in samples if sample.variance > 0]
        if len(varied) < 2:
            return cls()
        from scipy.special import chdtri

        df = np.array([len(sample.seeds) - 1 for sample in varied])
        # Scaled so that the quartile is the true variance if all cells share one.
        scaled = np.array([sample.variance for sample in varied]) * df / chdtri(df, 0.25)
        return cls(float(np.quantile(scaled, 0.75)), min(MOST_BORROWED, (len(varied) - 1) / 2))

    def moderate(self, sample: Sample) -> tuple[float, float]:
        """The variance of a sample's centre that comes from its seeds, and its degrees of freedom.

        A cell that is quieter than usual is drawn towards the usual. A louder one keeps its own variance and borrows
        little, so quiet models cannot vouch for an erratic one.
        """
        own = len(sample.seeds) - 1
        if not own:
            return (0.0 if sample.exact else math.nan), 1
        if sample.variance > self.variance:
            variance, df = sample.variance, own + self.df * self.variance / sample.variance
        else:
            variance, df = (self.df * self.variance + own * sample.variance) / (self.df + own), own + self.df
        # With few degrees of freedom and unequal spreads, Welch's test finds too much. This factor makes up for it.
        return variance * (1 + 1 / df) / len(sample.seeds), df


@dataclass(frozen=True)
class Gap:
    """A difference of two centres, so usually the logarithm of a ratio. Each field is a number or an array.

    `variance` is NaN where there is no test: a model that learns has a single seed.
    """

    value: Any
    variance: Any
    doubt: Any  # the sum of each part of the variance, squared, over its degrees of freedom

    @property
    def tested(self) -> bool:
        return bool(np.isfinite(self.variance))

    @property
    def df(self) -> Any:
        """Welch and Satterthwaite's."""
        with np.errstate(all="ignore"):
            return np.where(self.doubt > 0, np.square(self.variance) / self.doubt, 1e9)

    def p(self, null: float = 0) -> Any:
        """The two-sided p-value of the true difference being `null`."""
        from scipy.special import stdtr

        with np.errstate(all="ignore"):
            distance = np.abs(self.value - null)
            t = np.where((distance == 0) & (self.variance == 0), 0, distance / np.sqrt(self.variance))
        return 2 * stdtr(self.df, -t)

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        from scipy.special import stdtrit

        half = float(stdtrit(self.df, 1 - alpha / 2) * np.sqrt(self.variance))
        return self.value - half, self.value + half

    @classmethod
    def mean(cls, gaps: Sequence["Gap"]) -> "Gap":
        """Over problems, which are taken as given: it says nothing of problems that were not run."""
        count = len(gaps)
        value, variance, doubt = np.sum([(gap.value, gap.variance, gap.doubt) for gap in gaps], 0)
        return cls(float(value) / count, float(variance) / count**2, float(doubt) / count**4)


class Pairs:
    """The test of every pair of the named samples, which share a problem and so a test set."""

    def __init__(self, samples: Mapping[str, Sample], prior: Prior) -> None:
        self.samples, self._places = samples, {name: place for place, name in enumerate(samples)}
        self.prior = prior

    def _of_test_set(self) -> tuple[Array, int]:
        """For each pair, the variance that comes from the choice of test trajectories; and its degrees of freedom.

        A trajectory that is hard for both models cancels. A pair without errors by trajectory gets none.
        """
        errors = [sample.trajectories for sample in self.samples.values()]
        count = max((len(values) for values in errors if values is not None), default=0)
        if count < 2:
            return np.zeros((len(errors), len(errors))), 1
        known = [values if values is not None and len(values) == count else np.full(count, np.nan) for values in errors]
        with np.errstate(all="ignore"):
            shares = np.array(known) / np.mean(known, 1, keepdims=True)
            return np.nan_to_num((shares[:, None] - shares).var(2, ddof=1) / count), count - 1

    @cached_property
    def _gaps(self) -> Gap:
        centre = np.array([sample.centre for sample in self.samples.values()])
        seeds, df = np.array([self.prior.moderate(sample) for sample in self.samples.values()]).T
        test_set, test_df = self._of_test_set()
        doubt = seeds**2 / df
        return Gap(
            centre[:, None] - centre, seeds[:, None] + seeds + test_set, doubt[:, None] + doubt + test_set**2 / test_df
        )

    @cached_property
    def _p(self) -> Array:
        return self._gaps.p()

    def gap(self, first: str, second: str) -> Gap:
        """first − second."""
        at, gaps = (self._places[first], self._places[second]), self._gaps
        return Gap(float(gaps.value[at]), float(gaps.variance[at]), float(gaps.doubt[at]))

    def apart(self, first: str, second: str) -> bool:
        """Whether every seed of one is at least `APART` times every seed of the other."""
        low, high = sorted((self.samples[first].seeds, self.samples[second].seeds), key=np.min)
        return bool(high.min() > 0 and high.min() >= APART * low.max())

    def alike(self, leader: str, among: Collection[str]) -> set[str]:
        """Those of `among` that are no better than `leader` and cannot be told from it, if they can be tested.

        The leader was chosen for looking best, so any pair could have been the one tested. The threshold therefore
        allows for all pairs of the models that are left, and loosens as each is set apart.
        """
        row, gaps = self._places[leader], self._gaps
        rivals = [name for name, at in self._places.items() if at != row and gaps.value[at, row] >= 0]
        rivals = [name for name in rivals if name in among and np.isfinite(gaps.variance[row, self._places[name]])]
        left = sorted((self._p[row, self._places[name]], name) for name in rivals)
        while left and left[0][0] <= ALPHA / math.comb(len(left) + 1, 2):
            left.pop(0)
        return {name for _, name in left if not self.apart(leader, name)}


def discovery_cutoff(p_values: Sequence[float]) -> float:
    """The largest p-value that Benjamini and Hochberg's procedure rejects; −1 if it rejects none."""
    rising = np.sort(p_values)
    return float(rising[rising * len(rising) <= ALPHA * np.arange(1, len(rising) + 1)].max(initial=-1))
