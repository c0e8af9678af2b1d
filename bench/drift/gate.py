"""Results against a baseline, number by number."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeVar

from pydantic import Field, NonNegativeFloat

from bench.core.settings import Settings
from bench.store.records import Record
from bench.store.results import Cell, Study

Verdict = Literal["drift", "not comparable", "missing", "failed", "not finite", "new"]

T = TypeVar("T")

ONE_STEP = ("rel_l2", "rel_h1", "mse", "rmse", "mae", "max_error", "nrmse", "vrmse")
SUMMARY = ("frmse", "crmse")


class Tolerance(Settings):
    """A number may move by `relative` of itself. The defaults' measurement is in docs/drift.md."""

    relative: NonNegativeFloat = 5e-3
    # A row whose Rel.L2 is near float32's rounding moves with it: by this much Rel.L2, and its other numbers in step.
    rounding: NonNegativeFloat = 1e-6


class Row(Settings):
    model_config = Record.model_config

    first_fields = "setting values"

    setting: str  # digest of all that decides the numbers
    protocol: str = ""  # the same without the user's own code, where the run has any
    values: dict[str, float] = Field(min_length=1)


class Baseline(Record):
    suite: str
    scale: str
    tolerance: Tolerance = Tolerance()
    rows: dict[str, Row]  # by study/case/model/seed


@dataclass(frozen=True)
class Finding:
    row: str
    verdict: Verdict
    detail: str = ""  # the metric, or the cause
    before: float = math.nan
    after: float = math.nan
    allowed: float = math.nan

    @property
    def change(self) -> float:
        return (self.after - self.before) / abs(self.before) if self.before else math.inf


def folded(rows: Mapping[str, T]) -> dict[str, T]:
    """The rows under names in lower case, but for those that only their case tells apart, as `fno` and `FNO`."""
    counts = Counter(name.lower() for name in rows)
    return {name if counts[name.lower()] > 1 else name.lower(): row for name, row in rows.items()}


def _rows(studies: list[Study]) -> dict[str, tuple[Cell, int]]:
    rows = {
        f"{study.manifest.study}/{case}/{model}/{seed}": (cell, seed)
        for study in studies
        for (case, model), cell in study.cells.items()
        for seed in sorted({*cell.results, *cell.failed, *cell.missing})
    }
    return folded(rows)


def _values(cell: Cell, seed: int) -> dict[str, float]:
    result, last = cell.results[seed], cell.curve("rel_l2")[list(cell.results).index(seed), -1]
    values = {key: result.one_step[key] for key in ONE_STEP if key in result.one_step}
    return values | {key: result.summary[key] for key in SUMMARY} | {"last_rel_l2": float(last)}


def unusable(studies: list[Study]) -> list[Finding]:
    """The runs that have no finite result. They fail the gate, and cannot enter a baseline."""
    findings = []
    for name, (cell, seed) in _rows(studies).items():
        if seed in cell.failed:
            findings.append(Finding(name, "failed", cell.failed[seed]))
        elif seed in cell.missing:
            findings.append(Finding(name, "missing", "it was planned and has no result"))
        elif broken := [key for key, value in _values(cell, seed).items() if not math.isfinite(value)]:
            findings.append(Finding(name, "not finite", ", ".join(broken)))
    return findings


def snapshot(studies: list[Study], suite: str, tolerance: Tolerance) -> Baseline:
    rows = {
        name: Row(setting=cell.setting, protocol=cell.planned.protocol, values=_values(cell, seed))
        for name, (cell, seed) in _rows(studies).items()
        if seed in cell.results
    }
    return Baseline(suite=suite, scale=studies[0].manifest.scale, tolerance=tolerance, rows=rows)


def compare(baseline: Baseline, current: Baseline, but: set[str]) -> list[Finding]:
    """How the rows differ, but for those named. An improvement is drift too."""
    findings, now = [], current.rows
    for name in [name for name in baseline.rows | now if name not in but]:
        if name not in now:
            findings.append(Finding(name, "missing", "the baseline has it and the results do not"))
        elif name not in baseline.rows:
            findings.append(Finding(name, "new", "the results have it and the baseline does not"))
        else:
            findings += _differences(name, baseline.rows[name], now[name], baseline.tolerance)
    return findings


def _differences(name: str, before: Row, after: Row, tolerance: Tolerance) -> list[Finding]:
    """Any edit changes the setting of a run of the user's own code, so such a run passes on its numbers alone.

    If they have moved, its protocol tells drift from a change of settings. An older baseline has none, so it is drift.
    """
    moves = _moves(name, before.values, after.values, tolerance)
    if after.setting == before.setting or (after.protocol and (not moves or before.protocol in ("", after.protocol))):
        return moves
    return [Finding(name, "not comparable", "its settings, or a model's or PDE's version, changed")]


def _moves(name: str, before: dict[str, float], after: dict[str, float], tolerance: Tolerance) -> list[Finding]:
    allowed = tolerance.relative + tolerance.rounding / (before.get("rel_l2") or math.inf)
    moves = []
    for key, old in before.items():
        limit = (1 + allowed) ** 2 - 1 if key == "mse" else allowed
        new = after.get(key, math.nan)
        if not (math.isfinite(old) and abs(new - old) <= limit * abs(old)):
            moves.append(Finding(name, "drift", key, old, new, limit))
    return moves
