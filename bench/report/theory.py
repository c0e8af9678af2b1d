"""Two quantities that the paper only draws: how fast an error grows, and how far a spectrum is from the truth."""

import numpy as np

from bench.core.trajectories import Array
from bench.report.measures import Measure, diverged_share, horizon
from bench.store.records import CaseInfo
from bench.store.results import Cell

SATURATED = 0.5  # a Rel.L2 that can hardly grow further, and so would flatten the fit
FEWEST_STEPS = 5
SPECTRUM_FLOOR = 1e-12  # of the peak; float32 rounding lies not far below


def growth_exponent(errors: Array) -> float:
    """p of error ∝ step^p, by least squares on logarithms until the error saturates."""
    usable = int(np.logical_and.accumulate((errors > 0) & (errors < SATURATED)).sum())
    if usable < FEWEST_STEPS:
        return np.nan
    return float(np.polyfit(np.log(np.arange(1, usable + 1)), np.log(errors[:usable]), 1)[0])


def shells(case: CaseInfo) -> slice:
    """From mode 1 to the Nyquist mode; beyond it a shell has only the corners of the grid."""
    return slice(1, min(case.grid) // 2 + 1)


def spectrum_distance(prediction: Array, truth: Array) -> float:
    """The mean distance in decades between two spectra. Energy at the level of rounding counts as none."""
    floor = SPECTRUM_FLOOR * truth.max(initial=0)
    if floor == 0:
        return np.nan
    if not np.isfinite(prediction).all():
        return np.inf
    distances = np.abs(np.log10(np.maximum(prediction, floor) / np.maximum(truth, floor)))
    return float(distances.mean())


def _exponents(cell: Cell) -> Array:
    return np.array([growth_exponent(errors[: horizon(cell.case)]) for errors in cell.curve("rel_l2")])


def spectra(cell: Cell) -> list[Array]:
    """The predicted and the true spectrum of each seed, as two rows; none if they were not stored."""
    kept, names = shells(cell.case), ("spectrum_prediction", "spectrum_truth")
    found = cell.arrays(*names)
    # A packed folder holds them in float32, in which their ratio could overflow.
    return [np.array([arrays[name][kept] for name in names], np.float64) for arrays in found] if all(found) else []


def _distances(cell: Cell) -> Array:
    return np.array([spectrum_distance(*pair) for pair in spectra(cell)] or [np.nan] * len(cell.results))


GROWTH = Measure(
    "growth_exponent",
    "Growth exponent",
    _exponents,
    "{:.2f}".format,
    lambda cell: diverged_share(cell, horizon(cell.case)),
    ranked=False,
)
SPECTRUM = Measure(
    "spectrum_distance",
    "Spectrum distance",
    _distances,
    "{:.2f}".format,
    lambda cell: diverged_share(cell, cell.case.window),
)
