"""Quantities that tables, figures and tests read from a cell, each with a value for every seed."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from bench.core.trajectories import Array
from bench.evaluation.names import CALIBRATION, HIGHER_IS_BETTER, PDEBENCH, PER_FRAME, PER_ROLLOUT
from bench.report import wording
from bench.report.significance import Sample
from bench.store.records import TaskRecord
from bench.store.results import Cell

Reader = Callable[[Cell], Array]
Step = Callable[[TaskRecord], int]

LABELS = {
    "rel_l2": "Rel.L2",
    "rel_h1": "Rel.H1",
    "mse": "MSE",
    "rmse": "RMSE",
    "mae": "MAE",
    "max_error": "MaxError",
    "nrmse": "nRMSE",
    "vrmse": "VRMSE",
    "frmse": "fRMSE",
    "crmse": "cRMSE",
    "valid_steps": "Valid steps",
    "gmean100": "GMean100",
    "crps": "CRPS",
    "spread_skill": "Spread/skill",
    "coverage": "Coverage",
}
# The range of each quantity that is not an error with a logarithm.
LIMITS = {
    "correlation": (-1.0, 1.0),
    "diverged": (0.0, 1.0),
    "coverage": (0.0, 1.0),
    "valid_steps": (0.0, np.inf),
    "growth_exponent": (-np.inf, np.inf),
}
STANDARD = [*PER_FRAME, *PDEBENCH]  # the curves of every result
SPECTRUM_FLOOR = 1e-12  # of the peak; float32 rounding lies not far below
_NOT_ERRORS = {*HIGHER_IS_BETTER, *CALIBRATION, "diverged"}


@dataclass(frozen=True)
class Measure:
    """A column of a table."""

    key: str
    label: str
    read: Reader  # (seed,), NaN where there is no value
    show: Callable[[float], str] = wording.scientific
    diverged: Callable[[Cell], float] = lambda cell: 0.0  # the share of the rollouts behind the value
    withheld: Callable[[Cell], str] = lambda cell: ""  # why a table neither shows nor ranks the value; CSV keeps it
    ranked: bool = True  # whether it is an error: tables mark the lowest and give its interval
    by_trajectory: Callable[[Cell], Array | None] = lambda cell: None  # (trajectory,), as the mean over seeds
    additive: bool = False  # whether the test takes differences, not ratios

    def mean(self, cell: Cell) -> float:
        """Over seeds. Where a rollout diverged it is infinite, and so loses every comparison."""
        if self.diverged(cell):
            return math.inf
        return math.nan if self.withheld(cell) else float(self.read(cell).mean())

    def sample(self, cell: Cell) -> Sample | None:
        """What the test takes; nothing if a value is missing or a rollout diverged."""
        if not math.isfinite(self.mean(cell)):
            return None
        return Sample(self.read(cell), exact=is_exact(cell), additive=self.additive)


def label_of(key: str) -> str:
    return LABELS.get(key, key)


def further_metrics(cells: Iterable[Cell]) -> list[str]:
    """The curves that only some results have: the scores of an ensemble, and users' metrics."""
    keys = dict.fromkeys(key for cell in cells for result in cell.results.values() for key in result.metrics)
    return [key for key in keys if key not in STANDARD]


def directed(measure: Measure, cells: Iterable[Cell]) -> Measure:
    """The measure, unranked if it is a user's metric for which higher is better."""
    settings = (result.settings for cell in cells for result in cell.results.values())
    return (
        replace(measure, ranked=False)
        if any(measure.key in s.get("higher_is_better", ()) for s in settings)
        else measure
    )


def learns(cell: Cell) -> bool:
    return bool((cell.scalars("cost", "parameters") > 0).any())


def is_exact(cell: Cell) -> bool:
    """Whether one run says all: the model has no weights. Of outside predictions that is not known."""
    return bool((cell.scalars("cost", "parameters") == 0).all())


def diverged_share(cell: Cell, step: int) -> float:
    """The share of rollouts, over all seeds, that have diverged by this step."""
    # Divergence lasts, so most cells need not open their curves.
    if step > cell.case.steps or not cell.scalars("summary", "diverged").any():
        return 0.0
    return float(cell.curve("diverged")[:, step - 1].mean())


def stored(
    section: str, key: str, label: str = "", show: Callable[[float], str] = wording.short, ranked: bool = False
) -> Measure:
    """A value of a result's `one_step`, `summary`, `cost` or `diagnostics`."""
    return Measure(key, label or label_of(key), lambda cell: cell.scalars(section, key), show, ranked=ranked)


def _metric(key: str, read: Reader, diverged: Callable[[Cell], float]) -> Measure:
    error = key not in _NOT_ERRORS
    return Measure(key, label_of(key), read, wording.scientific if error else wording.short, diverged, ranked=error)


@cache
def one_step(key: str) -> Measure:
    def diverged(cell: Cell) -> float:
        return float(np.nan_to_num(cell.scalars("one_step", "diverged")).mean())

    return _metric(key, lambda cell: cell.scalars("one_step", key), diverged)


def over_window(key: str) -> Measure:
    """A summary of the rollout. Valid steps still have a meaning where it diverged."""
    if key in _NOT_ERRORS:
        return stored("summary", key)
    return _metric(key, lambda cell: cell.scalars("summary", key), lambda cell: diverged_share(cell, cell.case.window))


def last_step(case: TaskRecord) -> int:
    return case.steps


def rank_step(case: TaskRecord) -> int:
    """The step at which the problem ranks models."""
    return min(case.rank_step or case.window, case.steps)


@cache
def fixed_step(step: int) -> Step:
    return lambda case: step


@cache
def at_step(key: str, step: Step = last_step) -> Measure:
    """A metric along the rollout. Equal calls give one object, under which the test keeps its prior."""
    if key in PER_ROLLOUT:
        return over_window(key)

    def read(cell: Cell) -> Array:
        at = step(cell.case)
        return cell.curve(key)[:, at - 1] if at <= cell.case.steps else np.full(len(cell.results), np.nan)

    def by_trajectory(cell: Cell) -> Array | None:
        at, found = step(cell.case), cell.arrays("trajectory_steps", "trajectory_rel_l2")
        marked = [a["trajectory_rel_l2"][:, a["trajectory_steps"] == at].ravel() for a in found if a]
        return np.array(marked, float).mean(0) if marked and all(errors.size for errors in marked) else None

    measure = _metric(key, read, lambda cell: diverged_share(cell, step(cell.case)))
    return replace(measure, by_trajectory=by_trajectory) if key == "rel_l2" else measure


def spectra_of(cell: Cell) -> list[Array]:
    """For each seed, the predicted and the true spectrum as two rows; none if they were not stored.

    They run from mode 1 to the Nyquist mode, beyond which a shell has only the corners of the grid.
    """
    kept, names = slice(1, min(cell.case.grid) // 2 + 1), ("spectrum_prediction", "spectrum_truth")
    found = cell.arrays(*names)
    # A packed folder holds them in float32, in which their ratio could overflow.
    return [np.array([arrays[name][kept] for name in names], np.float64) for arrays in found] if all(found) else []


PARAMETERS = stored("cost", "parameters", "Params", wording.count)
FLOPS = stored("cost", "flops", "FLOPs", wording.count)
TRAINING = stored("cost", "train_seconds", "Train (s)")
COSTS = (PARAMETERS, FLOPS, TRAINING)
TRAINING_FLOPS = stored("cost", "train_flops", "Train FLOPs", wording.count)
TRAINING_WORK = (TRAINING_FLOPS, stored("cost", "train_steps"))
