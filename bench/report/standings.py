"""A model's standing on the leaderboard: its error relative to a fixed control, as a geometric mean over problems."""

import math
import tomllib
from collections.abc import Sequence
from importlib.resources import files

import numpy as np

from bench.core.trajectories import Array
from bench.report.scope import Contest, View
from bench.report.tables.sheet import Unfit

PROBLEMS = tomllib.loads(files("bench.report").joinpath("problems.toml").read_text(encoding="utf-8"))
REFERENCE: str = PROBLEMS["reference"]
# One blow-up must cost a model dearly, but not hide how it did everywhere else.
WORST = 10.0


def unit_of(contest: Contest, view: View) -> float:
    error, cell = view.selection.error(contest), contest.everyone.get(REFERENCE)
    if not error.ranked:
        raise Unfit(f"{error.key} is not an error, so it ranks nothing; --table summary shows it")
    if cell is None:
        raise Unfit(f"the leaderboard's unit is the error of {REFERENCE}, which has not run on {contest.case.name}")
    if not 0 < (unit := error.mean(cell)) < math.inf:
        raise Unfit(f"{REFERENCE} has an error of {unit:g} on {contest.case.name}, which cannot be a unit")
    return unit


def ratios(model: str, contest: Contest, view: View) -> dict[int, float]:
    """By seed."""
    if (cell := contest.cells.get(model)) is None:
        return {}
    error = view.selection.error(contest)
    values = np.full(len(cell.results), math.inf) if error.diverged(cell) else error.read(cell)
    return dict(zip(cell.results, np.minimum(values / unit_of(contest, view), WORST).tolist(), strict=True))


def scores(model: str, contests: Sequence[Contest], view: View) -> Array:
    """The geometric mean over the problems, for each seed that ran on them all."""
    found = [ratios(model, contest, view) for contest in contests]
    seeds = sorted(set.intersection(*map(set, found)))
    return np.array([geometric_mean([problem[seed] for problem in found]) for seed in seeds])


def geometric_mean(values: Sequence[float] | Array) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.exp(np.log(values).mean())) if len(values) else math.nan
