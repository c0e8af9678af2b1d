"""When a model repays its data and training, against the classical solver at equal error."""

import math
from dataclasses import dataclass

from bench.report.measures import at_step
from bench.report.paper import PAPER
from bench.report.scope import Contest
from bench.study.results import Cell

ERROR = at_step("rel_l2")


@dataclass(frozen=True)
class Point:
    """Error at the end of a test rollout, infinite if any diverged, and the time that the rollout takes."""

    error: float
    seconds: float

    @classmethod
    def of(cls, cell: Cell) -> "Point":
        error = math.inf if ERROR.diverged(cell) else float(ERROR.read(cell).mean())
        return cls(error, float(cell.scalars("cost", "solve_seconds").mean()))


def ladder(contest: Contest) -> list[Point]:
    """The solver's rungs that did not diverge, the fastest first."""
    rungs = [Point.of(cell) for cell in contest.cells.values() if cell.model.base == PAPER.solver]
    return sorted((rung for rung in rungs if math.isfinite(rung.error + rung.seconds)), key=lambda rung: rung.seconds)


def speed_up(cell: Cell, rungs: list[Point]) -> float:
    """Against the fastest rung that is at least as accurate. NaN if none is, or if the model diverged."""
    own = Point.of(cell)
    matched = [rung.seconds for rung in rungs if rung.error <= own.error < math.inf]
    return matched[0] / own.seconds if matched else math.nan


def break_even(cell: Cell, rungs: list[Point]) -> float:
    """The number of solves; infinite for never, and NaN if no rung is as accurate as the model."""
    own, gain = Point.of(cell), speed_up(cell, rungs)
    if own.error == math.inf or gain <= 1:
        return math.inf
    outlay = float((cell.scalars("cost", "data_seconds") + cell.scalars("cost", "train_seconds")).mean())
    solves = outlay / (own.seconds * (gain - 1))
    return solves if math.isnan(solves) else math.ceil(solves)
