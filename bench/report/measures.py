"""Quantities that tables and claims read from a cell, each with a value for every seed."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bench.core.trajectories import Array
from bench.evaluation.names import HIGHER_IS_BETTER
from bench.report import wording
from bench.store.records import CaseInfo
from bench.store.results import Cell

Reader = Callable[[Cell], Array]
Step = Callable[[CaseInfo], int]

HORIZON = 100  # the step at which the paper compares long rollouts
LABELS = {
    "rel_l2": "Rel.L2",
    "rel_h1": "Rel.H1",
    "mse": "MSE",
    "rmse": "RMSE",
    "mae": "MAE",
    "max_error": "MaxError",
    "nrmse": "nRMSE",
    "frmse": "fRMSE",
    "crmse": "cRMSE",
}
# The range of each quantity that is not an error with a logarithm.
LIMITS = {
    "correlation": (-1.0, 1.0),
    "diverged": (0.0, 1.0),
    "valid_steps": (0.0, np.inf),
    "growth_exponent": (-np.inf, np.inf),
}


@dataclass(frozen=True)
class Measure:
    key: str
    label: str
    read: Reader
    show: Callable[[float], str] = wording.scientific
    diverged: Callable[[Cell], float] = lambda cell: 0.0  # the share of the rollouts behind the value
    ranked: bool = True  # whether tables mark the lowest and give its interval

    def by_seed(self, cell: Cell) -> dict[int, float]:
        """The values that there are. Where a rollout diverged all are infinite, and so lose every comparison."""
        values = np.full(len(cell.results), np.inf) if self.diverged(cell) else self.read(cell)
        return {seed: value for seed, value in zip(cell.results, values.tolist(), strict=True) if not np.isnan(value)}


def diverged_share(cell: Cell, step: int) -> float:
    """The share of rollouts, over all seeds, that have diverged by this step."""
    # Divergence lasts, so most cells need not open their curves.
    if step > cell.case.steps or not cell.scalars("summary", "diverged").any():
        return 0.0
    return float(cell.curve("diverged")[:, step - 1].mean())


def stored(
    section: str, key: str, label: str = "", show: Callable[[float], str] = wording.short, ranked: bool = False
) -> Measure:
    return Measure(key, label or key, lambda cell: cell.scalars(section, key), show, ranked=ranked)


def one_step(key: str) -> Measure:
    measure = stored("one_step", key, LABELS.get(key, key), wording.scientific, key not in HIGHER_IS_BETTER)
    return replace(measure, diverged=lambda cell: float(np.nan_to_num(cell.scalars("one_step", "diverged")).mean()))


def over_window(key: str) -> Measure:
    measure = stored("summary", key, LABELS[key], wording.scientific, ranked=True)
    return replace(measure, diverged=lambda cell: diverged_share(cell, cell.case.window))


def last_step(case: CaseInfo) -> int:
    return case.steps


def horizon(case: CaseInfo) -> int:
    return min(HORIZON, case.steps)


def at_step(key: str, step: Step = last_step, label: str = "") -> Measure:
    def read(cell: Cell) -> Array:
        at = step(cell.case)
        return cell.curve(key)[:, at - 1] if at <= cell.case.steps else np.full(len(cell.results), np.nan)

    return Measure(
        key,
        label or LABELS.get(key, key),
        read,
        diverged=lambda cell: diverged_share(cell, step(cell.case)),
        ranked=key not in HIGHER_IS_BETTER,
    )


def option(key: str, label: str, name: str, place: int = 0) -> Measure:
    """One of the model's numeric options; `place` picks from a list."""

    def read(cell: Cell) -> Array:
        values = [result.settings.get("options", {}).get(name, np.nan) for result in cell.results.values()]
        return np.array([value[place] if isinstance(value, list) else value for value in values], float)

    return Measure(key, label, read, wording.short, ranked=False)


def learns(cell: Cell) -> bool:
    return bool((cell.scalars("cost", "parameters") > 0).any())


PARAMETERS = stored("cost", "parameters", "Params", wording.count)
FLOPS = stored("cost", "flops", "FLOPs", wording.count)
TRAINING = stored("cost", "train_seconds", "Train (s)")
COSTS = (PARAMETERS, FLOPS, TRAINING)
LATENCY = stored("cost", "latency_seconds", "100 steps (s)", ranked=True)
