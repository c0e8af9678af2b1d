"""How training went: the stored history of each run, and whether it stopped too early or too late."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from bench.core.trajectories import Array
from bench.report.scope import Contest
from bench.report.tables.layout import Record
from bench.store.results import Cell

Flag = Literal["", "improving", "overfit"]

COLUMNS = ("step", "train_loss", "valid_rel_l2")
FACTOR = 1.25  # of the validation error, either way
SIGNS = {"improving": "↓", "overfit": "↑"}
NOTES = {
    "↓": f"↓ Still improving quickly: the lowest validation error in the first two thirds of training is over {FACTOR}"
    " times the last two.",
    "↑": f"↑ Had begun to overfit: the last two validation errors are over {FACTOR} times two successive earlier ones,"
    " while the training loss fell.",
}


def histories(cell: Cell) -> dict[int, Array]:
    """By seed, (point, 3) with the `COLUMNS`. Runs that did not train, or stored none, are left out."""
    found = zip(cell.results, cell.arrays("history"), strict=True)
    return {seed: arrays["history"].astype(np.float64) for seed, arrays in found if len(arrays.get("history", ()))}


def flag(history: Array) -> Flag:
    """Whether a run was still improving quickly, or had begun to overfit.

    The rate decays to zero, so every curve ends flat, and progress is judged over the whole last third. One validation
    rollout can be lucky or unlucky, so each side of a comparison must hold at two points or more.
    """
    steps, losses, errors = history.T
    measured = ~np.isnan(errors)
    at, errors = steps[measured], errors[measured]
    if len(errors) < 4 or not np.isfinite(errors[-2:]).all():
        return ""
    early = errors[:-2][at[:-2] <= steps[-1] * 2 / 3]
    if len(early) and errors[-2:].max() < early.min() / FACTOR:
        return "improving"
    pairs = np.maximum(errors[:-3], errors[1:-2])
    best = int(pairs.argmin())
    then, now = (losses[(start <= steps) & (steps <= end)] for start, end in (at[best : best + 2], at[-2:]))
    then, now = then[np.isfinite(then)], now[np.isfinite(now)]
    fell = len(then) and len(now) and np.median(now) < np.median(then)
    return "overfit" if fell and errors[-2:].min() > FACTOR * pairs[best] else ""


def cell_flag(cell: Cell) -> Flag:
    """The flag that at least half of the seeds have."""
    flags = [flag(history) for history in histories(cell).values()]
    return next((name for name, runs in Counter(flags).most_common() if name and 2 * runs >= len(flags)), "")


def sign(cell: Cell) -> str:
    return SIGNS.get(cell_flag(cell), "")


def records(contests: Sequence[Contest]) -> Iterator[Record]:
    """A row for each point of each run."""
    for contest in contests:
        for name, cell in contest.cells.items():
            for seed, history in histories(cell).items():
                for step, *values in history.tolist():
                    run: Record = {"pde": contest.case.name, "model": name, "seed": seed}
                    yield run | dict(zip(COLUMNS, [int(step), *values], strict=True))
