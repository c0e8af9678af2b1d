"""The tables of the suites `statistics` and `resolution`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bench.report import wording
from bench.report.authorship import own_model
from bench.report.measures import Measure, rank_step, stored
from bench.report.scope import Contest, by_case
from bench.report.tables.layout import NOTHING, Entry, Record, Row, Table
from bench.report.tables.sheet import Sheet
from bench.store.results import Cell

_DISTANCES = {"spectrum_error": "Spectrum", "spectrum_error_weighted": "Weighted", "wasserstein": "Wasserstein"}
_VALUES = {"autocorrelation_time": "Autocorr. time", "lyapunov": "Lyapunov"}
_STALLED = 10  # times the true autocorrelation time, past which a run has stopped moving
_GRIDS = {"x1": "Own grid"} | {f"x{n}_{way}": f"×{n} {way}" for way in ("itself", "resampled") for n in (2, 4)}


def _stalled(cell: Cell) -> str:
    """A model that repeats its first frame keeps a true frame's spectrum and values, and must not win by that."""
    own, true = (cell.scalars("summary", f"{prefix}autocorrelation_time") for prefix in ("", "true_"))
    return "stalled" if (own > _STALLED * true).any() else ""


def _of_a_long_run(key: str, label: str = "", ranked: bool = False) -> Measure:
    measure = stored("summary", key, label, wording.scientific if ranked else wording.short, ranked)
    measure = replace(measure, diverged=lambda cell: float(cell.scalars("summary", "long_run_diverged").mean()))
    return replace(measure, withheld=_stalled) if ranked else measure


def _of_the_truth(contest: Contest, key: str) -> float:
    """A figure that every result of the case repeats."""
    found = (result.summary.get(key) for cell in contest.everyone.values() for result in cell.results.values())
    return next((value for value in found if value is not None), math.nan)


def _true_row(label: str, prefix: str, contest: Contest, shown: Sequence[Measure]) -> Row:
    values = [(measure, _of_the_truth(contest, prefix + measure.key)) for measure in shown]
    return Row(Entry(label), [Entry(NOTHING if math.isnan(v) else m.show(v)) for m, v in values], control=True)


def _length(contest: Contest) -> str:
    steps, exponent = (_of_the_truth(contest, key) for key in ("long_run_steps", "true_lyapunov"))
    times = steps * contest.case.dt * exponent
    return f"{steps:,.0f} steps ({times:.0f} Lyapunov times)" if times >= 1 else f"{steps:,.0f} steps"


def statistics(sheet: Sheet) -> Table:
    sheet.refuse_metric_and_step()
    shown = [_of_a_long_run(key, label, key in _DISTANCES) for key, label in (_DISTANCES | _VALUES).items()]
    shown.append(stored("summary", "time_to_divergence", "Time to divergence"))
    errors = [_of_a_long_run(key) for key in ("autocorrelation_error", "lyapunov_error")]
    truths = [*(f"floor_{measure.key}" for measure in (*shown, *errors)), *(f"true_{key}" for key in _VALUES)]
    further = [*errors, *(stored("summary", key) for key in (*truths, "long_run_diverged", "long_run_steps"))]
    scored = sheet.view.scored
    notes = [
        f"Runs of {by_case(scored, list(map(_length, scored)))}." if scored else "No run has finished.",
        "Spectrum: mean absolute log10 ratio of the energies by shell; Weighted: by the true energy.",
        "Wasserstein: between the distributions of values, in standard deviations.",
        "These three are distances from the reference, and the floor is that of other true runs.",
        "Times and the leading Lyapunov exponent are in the equation's units.",
        "A run that never diverges counts with its whole length.",
    ]
    if any(map(_stalled, sheet.view.cells)):
        notes.append(f"Stalled: its autocorrelation time is over {_STALLED} times the true one; never ranked best.")
    table = sheet.table("Statistics of long runs", shown, notes, further, costs=())
    truth = {"True runs (floor)": "floor_", "True runs (reference)": "true_"}
    blocks = [
        replace(block, rows=[*block.rows, *(_true_row(*row, contest, shown) for row in truth.items())])
        for block, contest in zip(table.blocks, sheet.view.contests, strict=True)
    ]
    return replace(table, blocks=blocks)


def _refusal(cell: Cell) -> str:
    """Why the network cannot change grid, if it cannot."""
    return str(next(filter(None, (r.provenance.get("cannot_change_grid") for r in cell.results.values())), ""))


def _on_a_grid(key: str, label: str) -> Measure:
    measure = stored("summary", f"rel_l2_{key}", label, wording.scientific, True)
    return replace(measure, withheld=lambda cell: "fixed grid" if np.isnan(measure.read(cell)).any() else "")


def resolution(sheet: Sheet) -> Table:
    sheet.refuse_metric_and_step()
    shown = [_on_a_grid(key, label) for key, label in _GRIDS.items()]
    further = [stored("summary", f"first_step_{key}") for key in _GRIDS]
    # The error helps to mend one's own model. For a built-in one it would only clutter a paper's table.
    causes = {
        cell.model.label: cause for cell in reversed(sheet.view.cells) if own_model(cell) and (cause := _refusal(cell))
    }
    notes = [
        f"Rel.L2 at {sheet.steps(rank_step)}, against truth solved on each grid.",
        "Itself: the network is run on the grid with so many times the points on each axis.",
        "Resampled: it stays on its own grid, and its result is interpolated.",
        *(["Fixed grid: the network runs on its own grid alone."] if any(map(_refusal, sheet.view.cells)) else []),
        *(f"{label} cannot change grid: {cause:.120}." for label, cause in reversed(causes.items())),
    ]
    table = sheet.table("Errors on finer grids", shown, notes, further, costs=())

    def records() -> Iterator[Record]:
        cells = {(cell.case.name, cell.model.name): cell for cell in sheet.view.cells}
        for record in table.records():
            cell = cells.get((str(record["pde"]), str(record["model"])))
            yield record | {"cannot_change_grid": _refusal(cell) if cell else ""}

    return replace(table, records=records)
