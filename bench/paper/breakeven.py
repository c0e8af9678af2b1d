"""When a model repays its data and training, against the classical solver at equal error."""

import math
from dataclasses import dataclass

from bench.paper.printed import PAPER
from bench.report.measures import at_step, learns
from bench.report.scope import Contest
from bench.store.results import Cell

ERROR = at_step("rel_l2")


@dataclass(frozen=True)
class Point:
    """Error at the end of a test rollout, infinite if any diverged, and the time that the rollout takes."""

    error: float
    seconds: float

    @classmethod
    def of(cls, cell: Cell) -> "Point":
        error = ERROR.mean(cell)
        return cls(error, float(cell.scalars("cost", "solve_seconds").mean()))


def ladder(contest: Contest) -> list[Point]:
    """The solver's rungs that did not diverge, the fastest first."""
    rungs = [Point.of(cell) for cell in contest.everyone.values() if cell.model.base == PAPER.solver]
    return sorted((rung for rung in rungs if math.isfinite(rung.error + rung.seconds)), key=lambda rung: rung.seconds)


def _free_error(contest: Contest) -> float:
    """The error to be had without solving: by predicting zero, or from a control such as repeating the input."""
    controls = [cell for cell in contest.everyone.values() if cell.model.role == "control" and not learns(cell)]
    return min([1.0, *(Point.of(cell).error for cell in controls if cell.model.base != PAPER.solver)])


def speed_up(cell: Cell, contest: Contest) -> float:
    """Against the fastest rung that is at least as accurate. NaN if none is, or if the model is of no use."""
    own = Point.of(cell)
    matched = [rung.seconds for rung in ladder(contest) if rung.error <= own.error]
    return matched[0] / own.seconds if matched and own.error < _free_error(contest) else math.nan


def break_even(cell: Cell, contest: Contest) -> float:
    """The number of solves; infinite for never, and NaN if no rung is as accurate as the model."""
    own, gain = Point.of(cell), speed_up(cell, contest)
    if own.error >= _free_error(contest) or gain <= 1:
        return math.inf
    outlay = float((cell.scalars("cost", "data_seconds") + cell.scalars("cost", "train_seconds")).mean())
    solves = outlay / (own.seconds * (gain - 1))
    return solves if math.isnan(solves) else math.ceil(solves)
