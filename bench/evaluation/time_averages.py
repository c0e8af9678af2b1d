"""The statistics of long runs, gathered block by block in memory that does not grow with the steps."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bench.core.problem import Problem
from bench.core.trajectories import Array
from bench.evaluation.cells import Cells
from bench.evaluation.spectra import Spectra

REACH, BINS = 16, 4096  # the histogram spans so many standard deviations each way, in so many bins
PROBES = 64  # points whose time series give the autocorrelation
SEGMENT = 2048  # frames of them that are held at a time; lags reach half as far
ROUNDING = 1e-12  # a shell with less than this share of the true energy holds little but float32's rounding


@dataclass(frozen=True)
class Averages:
    """Over time and runs, of fields that were standardised channel by channel."""

    spectrum: Array  # (channel, shell), from shell 1 up
    distribution: Array  # (channel, bin): the share of the values that are in this bin or a lower one
    excess: Array  # (channel,): the mean distance by which values lie outside the histogram
    spread: Array  # (channel,): the standard deviation
    autocorrelation_time: float

    def distances(self, truth: "Averages") -> dict[str, float]:
        """From the same averages of true runs. Channels count alike; one that is constant does not count."""
        varies = truth.spread > 0
        held = truth.spectrum > ROUNDING * truth.spectrum.sum(1, keepdims=True)
        with np.errstate(divide="ignore"):
            ratios = np.abs(np.log10(self.spectrum[held] / truth.spectrum[held]))
        moved = np.abs(self.distribution - truth.distribution).sum(1) * 2 * REACH / BINS + abs(
            self.excess - truth.excess
        )
        return {
            "spectrum_error": float(ratios.mean()),
            "spectrum_error_weighted": float(ratios @ truth.spectrum[held] / truth.spectrum[held].sum()),
            "wasserstein": float((moved[varies] / truth.spread[varies]).mean()),
            "autocorrelation_error": abs(self.autocorrelation_time - truth.autocorrelation_time),
        }


class Averager:
    """Takes the standardised frames of one batch of runs after another."""

    def __init__(self, problem: Problem, device: torch.device) -> None:
        self.dt, self._spectra, self._frames = problem.dt, Spectra(problem.grid, device), 0
        chosen = np.random.default_rng(0).permutation(math.prod(problem.grid))[:PROBES]
        self._probes = torch.as_tensor(chosen, device=device)
        self._sums: dict[str, Tensor] = {}
        self._series: list[Tensor] = []

    def _sum(self, **terms: Tensor) -> None:
        self._sums |= {name: self._sums.get(name, 0) + term for name, term in terms.items()}

    def add(self, frames: Tensor) -> None:
        """The next frames of the present batch, (batch, time, channel, *grid), finite and in float64."""
        values = frames.movedim(2, 0).flatten(1)
        # A value is shared between the two nearest bins, so a shift by less than a bin still counts in full.
        place = (values.clamp(-REACH, REACH) + REACH) * (BINS / (2 * REACH))
        below, counts = place.long(), values.new_zeros(len(values), BINS + 2)
        counts.scatter_add_(1, below, 1 - place.frac()).scatter_add_(1, below + 1, place.frac())
        points = math.prod(frames.shape[3:])
        self._sum(
            spectrum=self._spectra.of(frames, Cells()).sum((0, 1)),
            histogram=counts / points,
            excess=(values.abs() - REACH).clamp(min=0).sum(1) / points,
            mean=values.sum(1) / points,
            square=values.square().sum(1) / points,
        )
        self._frames += frames.shape[0] * frames.shape[1]
        self._series.append(frames.flatten(3)[..., self._probes].flatten(2))
        if sum(block.shape[1] for block in self._series) >= SEGMENT:
            self.end_series()

    def end_series(self) -> None:
        """Call this after the last frames of a batch."""
        if not self._series:
            return
        series, self._series = torch.cat(self._series, 1), []
        frames, lags = series.shape[1], SEGMENT // 2
        pairs = (frames - torch.arange(lags, device=series.device)).clamp(min=0)  # at each lag
        for run in series:
            power = torch.fft.rfft(run, frames + lags, 0).abs().square().mean(1)
            running = torch.cat([torch.zeros_like(run[:1]), run.cumsum(0)])
            self._sum(
                pairs=pairs.double(),
                products=torch.fft.irfft(power, frames + lags)[:lags],
                earlier=running[pairs],
                later=running[-1] - running[frames - pairs],
            )

    def averages(self) -> Averages:
        means = {name: (total / self._frames).cpu().numpy() for name, total in self._sums.items()}
        spread = np.sqrt(np.maximum(means["square"] - means["mean"] ** 2, 0))
        return Averages(
            means["spectrum"][:, 1:], means["histogram"].cumsum(1), means["excess"], spread, self._time(means)
        )

    def _time(self, means: dict[str, Array]) -> float:
        """dt (1 + 2 Σ ρ(lag)), summed up to the first zero of ρ. Each point's own time mean is taken off."""
        known = means["pairs"] >= means["pairs"][0] / 4  # longer lags rest on too few pairs
        products, earlier, later = (means[k][known].T / means["pairs"][known] for k in ("products", "earlier", "later"))
        covariance = products - (earlier * later).mean(0)
        if covariance[0] <= ROUNDING * products[0]:  # nothing changes, so it never forgets
            return math.inf
        positive = np.logical_and.accumulate(covariance > 0)
        return float(self.dt * (2 * covariance[positive].sum() / covariance[0] - 1))
