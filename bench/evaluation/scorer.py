"""Means of the metrics over trajectories, by step. It takes rollouts piece by piece and keeps only sums."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from bench.core.rollout import fields_per_pass
from bench.core.trajectories import Array
from bench.evaluation import pdebench
from bench.evaluation.metrics import Comparison, Geometry
from bench.evaluation.spectra import Spectra

DIVERGENCE = 10  # times the data's RMS
CORRELATED = 0.8


class Scorer:
    """`size` is the RMS of the data in general; a trajectory that grows past it is judged by its own."""

    def __init__(self, grid: tuple[int, ...], geometry: Geometry, steps: int, device: torch.device, size: float = 0):
        self.geometry, self.steps, self.device, self.size = geometry, steps, device, size
        self.spectra = Spectra(grid, device)
        self._sums: dict[str, Tensor] = {}
        self._count, self._valid = 0, 0.0

    def frames_per_block(self, batch: int) -> int:
        """A length of block that is quick to score."""
        return max(1, fields_per_pass(self.spectra.grid.shape, self.device, cpu_points=32768) // batch)

    @torch.inference_mode()
    def add(self, blocks: Iterable[tuple[Tensor, Tensor]]) -> None:
        """Score a batch of rollouts, given as successive (prediction, truth) blocks without the input frame."""
        step = 0
        size = torch.full((1, 1), self.size, dtype=torch.float64, device=self.device)
        diverged = lost = torch.zeros(1, 1, dtype=torch.bool, device=self.device)
        for prediction, truth in blocks:
            comparison = Comparison(prediction.to(self.device), truth.to(self.device), self.spectra)
            values = comparison.metrics(self.geometry)
            size = torch.maximum(size[:, -1:], comparison.truth_square.mean(2).sqrt().cummax(1).values)
            diverged = diverged[:, -1:] | ((values["rmse"] > DIVERGENCE * size).cumsum(1) > 0)
            lost = lost[:, -1:] | diverged | ((values["correlation"] < CORRELATED).cumsum(1) > 0)
            self._valid += float((~lost).sum())
            for key, value in (values | {"diverged": diverged, "pdebench": pdebench.terms(comparison)}).items():
                if key not in self._sums:
                    self._sums[key] = size.new_zeros(self.steps, *value.shape[2:])
                self._sums[key][step : step + value.shape[1]] += value.sum(0)
            step += truth.shape[1]
        self._count += len(diverged)

    @property
    def valid_steps(self) -> float:
        return self._valid / self._count

    def curves(self) -> dict[str, Array]:
        means = {key: total / self._count for key, total in self._sums.items()}
        means |= pdebench.metrics(means.pop("pdebench"))
        return {key: values.cpu().numpy() for key, values in means.items()}


def typical_size(mean: Iterable[float], std: Iterable[float]) -> float:
    """The RMS of data with these channel means and spreads."""
    squares = [m**2 + s**2 for m, s in zip(mean, std, strict=True)]
    return math.sqrt(sum(squares) / len(squares))
