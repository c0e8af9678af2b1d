"""Means of the metrics over trajectories, by step. It takes rollouts piece by piece and keeps only sums."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.metric import Metric
from bench.core.rollout import fields_per_pass
from bench.core.trajectories import Array
from bench.evaluation import ensemble, own_metrics, pdebench
from bench.evaluation.cells import Cells
from bench.evaluation.metrics import Comparison, Geometry
from bench.evaluation.spectra import Spectra

DIVERGENCE = 10  # times the data's RMS
CORRELATED = 0.8


class Scorer:
    """Scores rollouts of `steps` steps.

    Args:
        size: the RMS of the data in general; a trajectory that grows past it is judged by its own.
        metrics: users' metrics, scored beside the built-in ones.
        marks: the steps, rising, at which each trajectory's own Rel.L2 is kept.
    """

    def __init__(
        self,
        grid: tuple[int, ...],
        geometry: Geometry,
        steps: int,
        device: torch.device,
        size: float = 0,
        metrics: Sequence[Metric] = (),
        marks: Sequence[int] = (),
    ) -> None:
        self.geometry, self.steps, self.device, self.size = geometry, steps, device, size
        self.spectra, self.metrics, self.marks = Spectra(grid, device), metrics, marks
        self.failures: dict[str, str] = {}  # the cause, by the name of a user's metric
        self._sums: dict[str, Tensor] = {}
        self._own = {metric.name: np.zeros(steps) for metric in metrics}
        self._marked: list[Tensor] = []
        self._count, self._valid = 0, 0.0

    def frames_per_block(self, batch: int) -> int:
        """A length of block that is quick to score."""
        return max(1, fields_per_pass(self.spectra.grid.shape, self.device, cpu_points=32768) // batch)

    def add(self, blocks: Iterable[tuple[Tensor, Tensor]], mask: Tensor | None = None) -> None:
        """Score a batch of rollouts, given as successive blocks without the input frame.

        Args:
            blocks: a prediction (batch, member, time, channel, *grid) and the truth (batch, time, channel, *grid).
            mask: True where a cell holds data, (batch, *grid).
        """
        step, cells, marked = 0, Cells(None if mask is None else mask.to(self.device)), []
        size = torch.full((1, 1), self.size, dtype=torch.float64, device=self.device)
        diverged = lost = torch.zeros(1, 1, dtype=torch.bool, device=self.device)
        for predicted, true in blocks:
            members, truth, end = predicted.to(self.device), true.to(self.device), step + true.shape[1]
            self._add_own(members, truth, cells, slice(step, end))
            # Only here: models run while the next block is fetched, and much of users' code breaks in this mode.
            with torch.inference_mode():
                values, truth_rms = self._frame_values(members, truth, cells)
                size = torch.maximum(size[:, -1:], truth_rms.cummax(1).values)
                diverged = diverged[:, -1:] | ((values["rmse"] > DIVERGENCE * size).cumsum(1) > 0)
                lost = lost[:, -1:] | diverged | ((values["correlation"] < CORRELATED).cumsum(1) > 0)
                self._valid += float((~lost).sum())
                for key, value in (values | {"diverged": diverged}).items():
                    if key not in self._sums:
                        self._sums[key] = size.new_zeros(self.steps, *value.shape[2:])
                    self._sums[key][step:end] += value.sum(0)
                marked += [values["rel_l2"][:, mark - step - 1].float() for mark in self.marks if step < mark <= end]
            step = end
        self._count += len(diverged)
        if marked:
            self._marked.append(torch.stack(marked, 1))

    def _frame_values(self, members: Tensor, truth: Tensor, cells: Cells) -> tuple[dict[str, Tensor], Tensor]:
        """What is summed over trajectories, and the truth's RMS. Pointwise errors are those of the ensemble's mean."""
        several = members.shape[1] > 1
        mean = members.mean(1, dtype=torch.float64) if several else members[:, 0]
        comparison = Comparison(mean, truth, self.spectra, cells)
        values = comparison.metrics(self.geometry) | {"pdebench": pdebench.terms(comparison)}
        if several:
            values["ensemble"] = ensemble.terms(members, comparison.truth, cells)
        return values, comparison.truth_square.mean(2).sqrt()

    def _add_own(self, members: Tensor, truth: Tensor, cells: Cells, steps: slice) -> None:
        for metric in self.metrics:
            if metric.name not in self.failures:
                try:
                    self._own[metric.name][steps] += own_metrics.measure(metric, members, truth, cells).sum(0).tolist()
                except UsageError as error:
                    self._own[metric.name][:], self.failures[metric.name] = math.nan, str(error)

    @property
    def valid_steps(self) -> float:
        return self._valid / self._count

    def curves(self) -> dict[str, Array]:
        """Each metric by step. A user's metric that failed is NaN."""
        means = {key: total / self._count for key, total in self._sums.items()}
        means |= pdebench.metrics(means.pop("pdebench"))
        if "ensemble" in means:
            means |= ensemble.metrics(means.pop("ensemble"), means["mse"])
        own = {name: total / self._count for name, total in self._own.items()}
        return {key: values.cpu().numpy() for key, values in means.items()} | own

    def by_trajectory(self) -> Array:
        """Rel.L2 as (trajectory, mark)."""
        return torch.cat(self._marked).cpu().numpy()


def typical_size(mean: Iterable[float], std: Iterable[float]) -> float:
    """The RMS of data with these channel means and spreads."""
    squares = [m**2 + s**2 for m, s in zip(mean, std, strict=True)]
    return math.sqrt(sum(squares) / len(squares))
