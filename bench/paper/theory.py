"""What the paper only draws or proves: how fast an error grows, and how far a spectrum is from the truth."""

import numpy as np

from bench.core.trajectories import Array
from bench.paper.printed import HORIZON
from bench.report import wording
from bench.report.measures import SPECTRUM_FLOOR, Measure, diverged_share, spectra_of, stored
from bench.report.tables.layout import Table
from bench.report.tables.sheet import Sheet
from bench.store.records import TaskRecord
from bench.store.results import Cell

SATURATED = 0.5  # a Rel.L2 that can hardly grow further, and so would flatten the fit
FEWEST_STEPS = 5


def horizon(case: TaskRecord) -> int:
    return min(HORIZON, case.steps)


def growth_exponent(errors: Array) -> float:
    """p of error ∝ step^p, by least squares on logarithms until the error saturates."""
    usable = int(np.logical_and.accumulate((errors > 0) & (errors < SATURATED)).sum())
    if usable < FEWEST_STEPS:
        return np.nan
    return float(np.polyfit(np.log(np.arange(1, usable + 1)), np.log(errors[:usable]), 1)[0])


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


def _distances(cell: Cell) -> Array:
    return np.array([spectrum_distance(*pair) for pair in spectra_of(cell)] or [np.nan] * len(cell.results))


GROWTH = Measure(
    "growth_exponent",
    "Growth exponent",
    _exponents,
    "{:.2f}".format,
    lambda cell: diverged_share(cell, horizon(cell.case)),
    ranked=False,
    additive=True,
)
SPECTRUM = Measure(
    "spectrum_distance",
    "Spectrum distance",
    _distances,
    "{:.2f}".format,
    lambda cell: diverged_share(cell, cell.case.window),
)


def table(sheet: Sheet) -> Table:
    sheet.refuse_metric_and_step()
    shown = [
        GROWTH,
        stored("diagnostics", "gain", "Gain", "{:#.4g}".format),
        stored("diagnostics", "latent_gain", "Latent gain", "{:#.4g}".format),
        stored("diagnostics", "reconstruction", "Reconstruction", wording.scientific),
        stored("diagnostics", "latent_spread", "Latent spread"),
        SPECTRUM,
    ]
    notes = [
        f"Growth exponent: the slope of log Rel.L2 against log step, until the error reaches {SATURATED} or"
        f" {sheet.steps(horizon)}. 1 is linear; a dash means that fewer than {FEWEST_STEPS} steps were left.",
        "Gain and latent gain: the most that one step stretches a small error, in the field (the paper's"
        " Proposition 1) and in the latent space (Proposition 2).",
        "Reconstruction: Rel.L2 of encoding and decoding a true frame, a floor under a latent model's error.",
        "Latent spread: the standard deviation of the latent channels; near 0, the latent has collapsed.",
        "Spectrum distance: the mean gap to the true energy spectrum, in decades, at the end of the training window.",
    ]
    return sheet.table("The theory, measured", shown, notes, costs=())
