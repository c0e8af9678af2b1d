"""A study: the cells of one table, each with its results."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bench.core.trajectories import Array
from bench.store import overrides
from bench.store.folder import Store, damaged
from bench.store.records import Manifest, MethodRecord, Result, RunRecord, TaskRecord


@dataclass
class Cell:
    """One model on one case, under one setting, over its seeds."""

    case: TaskRecord
    model: MethodRecord
    manifest: Manifest  # the newest that planned it
    planned: RunRecord  # one of its runs there, with the names that its case and model have in that manifest
    stores: dict[str, Store] = field(default_factory=dict)  # by result key
    results: dict[int, Result] = field(default_factory=dict)  # by seed, rising
    failed: dict[int, str] = field(default_factory=dict)  # the cause, by seed
    missing: set[int] = field(default_factory=set)

    @property
    def setting(self) -> str:
        return self.planned.setting

    @property
    def own(self) -> dict[str, Any]:
        """Its model's own overrides, by key."""
        return overrides.own(self.manifest, next(m for m in self.manifest.models if m.name == self.planned.model))

    @property
    def overrides(self) -> dict[str, Any]:
        """All that it was run under, by the keys that --set takes."""
        return overrides.shared(self.manifest) | {f"{self.planned.model}.{k}": v for k, v in self.own.items()}

    def scalars(self, section: str, key: str) -> Array:
        """A value of `one_step`, `summary`, `cost` or `diagnostics` for each seed; NaN where there is none."""
        return np.array([getattr(result, section).get(key, np.nan) for result in self.results.values()], float)

    @cached_property
    def _curves(self) -> list[dict[str, Array]]:
        curves = []
        for result in self.results.values():
            store = self.stores[result.key]
            if len(values := store.curves(result.key)) != self.case.steps:
                raise damaged(store.path(result.key), f"it has {len(values)} steps, not {self.case.steps}")
            curves.append(dict(zip(result.metrics, values.T, strict=True)))
        return curves

    def curve(self, metric: str) -> Array:
        """A rollout metric as (seed, step), where column 0 is step 1; NaN where there is none."""
        absent = np.full(self.case.steps, np.nan)
        return np.array([curves.get(metric, absent) for curves in self._curves]).reshape(-1, self.case.steps)

    def arrays(self, *names: str) -> list[dict[str, Array]]:
        """For each seed, those of the named arrays that it has."""
        return [self.stores[result.key].arrays(result.key, *names) for result in self.results.values()]


@dataclass
class Study:
    """The results of one kind of suite, at one scale and under one set of shared overrides."""

    manifest: Manifest  # the newest
    cases: list[TaskRecord]
    models: list[MethodRecord]
    cells: dict[tuple[str, str], Cell]  # by the names of case and model; a cell may have no result yet
    skipped: dict[tuple[str, str], str]
    replaced: list[str]  # the results that newer ones, of other code, data or settings, have taken the place of
    covered: set[tuple[str, str]]  # the cases and models that were planned or skipped, by their names in suites

    @property
    def complete(self) -> bool:
        """Whether every model of the suite has all its planned results on every case of the suite."""
        wanted = {(case, model) for case in self.manifest.suite_cases for model in self.manifest.suite_models}
        return wanted <= self.covered and not any(cell.failed or cell.missing for cell in self.cells.values())

    @property
    def seeds(self) -> int:
        cells = self.cells.values()
        return 1 + max((seed for cell in cells for seed in (*cell.results, *cell.failed, *cell.missing)), default=0)

    def listing(self, case: TaskRecord) -> Manifest:
        """A manifest of this case alone, without models. Rows that are added to it join the case's block."""
        cell = next(cell for cell in self.cells.values() if cell.case == case)
        cases = tuple(entry for entry in cell.manifest.cases if entry.name == cell.planned.case)
        return cell.manifest.replace(
            overrides=overrides.shared(cell.manifest), cases=cases, models=(), planned=(), skipped=(), sweep=""
        )
