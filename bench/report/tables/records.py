"""The rows of CSV files: names in place of labels, and every digit."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bench.core.trajectories import Array
from bench.report import commands, learning
from bench.report.intervals import interval
from bench.report.measures import COSTS, LIMITS, STANDARD, Measure
from bench.report.scope import Contest
from bench.report.tables.layout import Quoted, Record
from bench.store.overrides import assignments, shared
from bench.store.records import MethodRecord


def _columns(values: Mapping[str, Array]) -> tuple[dict[str, Array], dict[str, Array]]:
    """The means over axis 0, and the two ends of their intervals."""
    means, ends = {}, {}
    for key, seeds in values.items():
        means[key] = seeds.mean(0)
        ends[f"{key}_ci_low"], ends[f"{key}_ci_high"] = interval(seeds, LIMITS.get(key))
    return means, ends


def _context(contest: Contest, model: MethodRecord, diverged: bool = False) -> Record:
    manifest, cell = contest.study.manifest, contest.cells.get(model.name)
    if cell:
        note = contest.shortfall(cell)
        status = "diverged" if diverged else "partial" if note else "done"
    else:
        status, note = contest.absence(model.name)
    return {
        "scale": manifest.scale,
        "overrides": ", ".join(assignments(cell.overrides if cell else shared(manifest))),
        "seeds": len(cell.results) if cell else 0,
        "status": status,
        "note": note,
        "training": learning.cell_flag(cell) if cell else "",
        "role": model.role,
        "case": ", ".join(filter(None, [contest.case.label, contest.case.group])),
    }


def by_model(
    contests: Sequence[Contest], measures: Sequence[Measure], quoted: Quoted | None = None
) -> Iterator[Record]:
    for contest in contests:
        for model in contest.models:
            cell = contest.cells.get(model.name)
            means, ends = _columns({m.key: m.read(cell) if cell else np.array([np.nan]) for m in measures})
            record: Record = {"pde": contest.case.name, "model": model.name}
            record |= {key: float(value) for key, value in (means | ends).items()}
            if quoted:
                figures = quoted.figures(contest.case.name, model.name)
                record |= {f"{quoted.source}_{key}": figures.get(key) for key in quoted.keys}
            record |= _context(contest, model, bool(cell and any(m.diverged(cell) for m in measures)))
            yield record | {"command": commands.recompute(cell) if cell else ""}


def by_step(contests: Sequence[Contest], keys: Sequence[str] = STANDARD, only: int = 0) -> Iterator[Record]:
    """A row for every step, or `only` for one. A model without a result has one row, without a step."""
    for contest in contests:
        for model in contest.models:
            cell, absent = contest.cells.get(model.name), np.full((1, 1), np.nan)
            means, ends = _columns({key: cell.curve(key) if cell else absent for key in (*keys, "diverged")})
            steps = len(means["diverged"])
            costs = {m.key: np.full(steps, m.read(cell).mean() if cell else np.nan) for m in COSTS}
            columns = means | costs | ends
            contexts = [_context(contest, model, diverged) for diverged in (False, True)]
            for step, values in enumerate(np.stack(list(columns.values()), 1).tolist(), 1):
                if not cell or only in (0, step):
                    record: Record = {"pde": contest.case.name, "model": model.name, "step": step if cell else None}
                    context = contexts[int(means["diverged"][step - 1] > 0)]
                    yield record | dict(zip(columns, values, strict=True)) | context
