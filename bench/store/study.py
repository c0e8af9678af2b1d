"""The manifests of several commands, joined into the cells of one table."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bench.core.trajectories import Array
from bench.store import overrides
from bench.store.folder import Store, damaged
from bench.store.naming import Block, Row, named_blocks, named_rows
from bench.store.records import CaseInfo, Manifest, ModelInfo, Planned, Result


@dataclass
class Cell:
    """One model on one case, under one setting, over its seeds."""

    case: CaseInfo
    model: ModelInfo
    manifest: Manifest  # the newest that planned it
    planned: Planned  # one of its runs there, with the names that its case and model have in that manifest
    stores: dict[str, Store] = field(default_factory=dict)  # by result key
    results: dict[int, Result] = field(default_factory=dict)  # by seed, rising
    failed: dict[int, str] = field(default_factory=dict)  # the cause, by seed
    missing: set[int] = field(default_factory=set)

    @property
    def setting(self) -> str:
        return self.planned.setting

    @property
    def overrides(self) -> dict[str, Any]:
        """Those that it was run under: the shared ones, and its model's own."""
        model = next(model for model in self.manifest.models if model.name == self.planned.model)
        own = {f"{model.name}.{key}": value for key, value in overrides.own(self.manifest, model).items()}
        return overrides.shared(self.manifest) | own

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
    cases: list[CaseInfo]
    models: list[ModelInfo]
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

    def listing(self, case: CaseInfo) -> Manifest:
        """A manifest of this case alone, without models. Rows that are added to it join the case's block."""
        cell = next(cell for cell in self.cells.values() if cell.case == case)
        cases = tuple(entry for entry in cell.manifest.cases if entry.name == cell.planned.case)
        return cell.manifest.replace(
            overrides=overrides.shared(cell.manifest), cases=cases, models=(), planned=(), skipped=(), sweep=""
        )


class _Finder:
    """Finds the results of runs, and the rows and blocks that they belong to. It is given manifests newest first."""

    def __init__(self, stores: Sequence[Store]) -> None:
        self.stores = stores
        self.newest: dict[tuple[str, str], str] = {}  # the version, by a model's name and origin
        self._origins: dict[tuple[str, str], str] = {}  # by name and content: what was only moved is still the same
        self._results: dict[str, tuple[Store, Result] | None] = {}

    def result(self, key: str) -> tuple[Store, Result] | None:
        """The best of what the folders hold: a whole result, a packed one, or a failure."""
        if key not in self._results:
            found = [(store, result) for store in self.stores if (result := store.result(key))]
            self._results[key] = min(found, key=lambda x: (x[1].status != "done", x[0].is_packed(key)), default=None)
        return self._results[key]

    def _settings(self, runs: Iterable[Planned]) -> dict[str, Any]:
        """Results record the origins and versions that a manifest may lack."""
        return next((found[1].settings for run in runs if (found := self.result(run.key)) and found[1].settings), {})

    def row(self, manifest: Manifest, model: ModelInfo) -> Row:
        settings = self._settings(run for run in manifest.planned if run.model == model.name)
        origin = next(filter(_is_class, [model.origin, str(settings.get("reference"))]), "")
        if version := model.version or str(settings.get("version", "")):
            origin = self._origins.setdefault((model.name, version), origin)
        if not self.newest.get((model.name, origin)):
            self.newest[model.name, origin] = version
        own = ", ".join(overrides.assignments(overrides.own(manifest, model)))
        return Row(model.name, origin, version, own, "" if _is_class(model.origin) else model.origin)

    def block(self, manifest: Manifest, case: CaseInfo) -> Block:
        origin = case.origin or _origin_of(self._settings(run for run in manifest.planned if run.case == case.name))
        return Block(case.name, self._origins.setdefault((case.name, case.identity), origin), case.start)


def _is_class(origin: str) -> bool:
    return re.search(r":\w+$", origin) is not None


def _origin_of(settings: dict[str, Any]) -> str:
    match settings.get("train"):
        case {"path": str(path)}:
            return path
        case {"equations": [{"reference": str(reference)}, *_]} if _is_class(reference):
            return reference
    return ""


def gather(manifests: Sequence[Manifest], stores: Sequence[Store]) -> Study:
    """Join manifests, newest first.

    Namesakes from other places, and a model under other settings of its own, stand side by side. Where the same
    model met the same case again after a change, only the newest is shown, and `Study.replaced` says so.
    """
    finder = _Finder(stores)
    listed = [{model.name: (finder.row(m, model), model) for model in m.models} for m in manifests]
    blocks: dict[Block, CaseInfo] = {}
    rows: dict[Row, ModelInfo] = {}
    # By a block and a row of any version: the row, and its newest run with that manifest, or why it was skipped.
    holders: dict[tuple[Block, Row], tuple[Row, Manifest, Planned | str]] = {}
    keys: dict[tuple[Block, Row], dict[int, str]] = {}
    replaced: dict[str, dict[str, None]] = {}
    for manifest, models in zip(manifests, listed, strict=True):
        cases = {case.name: (finder.block(manifest, case), case) for case in manifest.cases}
        current = {
            name for name, (block, case) in cases.items() if blocks.setdefault(block, case).identity == case.identity
        }
        for entry in (*manifest.skipped, *manifest.planned):
            (row, model), block = models[entry.model], cases[entry.case][0]
            # A run that has no result yet does not tell its version.
            row = row._replace(version=row.version or finder.newest[row.name, row.origin])
            place, held = (block, row._replace(version="")), entry if isinstance(entry, Planned) else entry.reason
            if entry.case in current and place not in holders:
                holders[place] = row, manifest, held
                rows.setdefault(row, model)
            if isinstance(entry, Planned):
                shown = holders[place][2] if entry.case in current else None
                if isinstance(shown, Planned) and shown.setting == entry.setting:
                    keys.setdefault(place, {})[entry.seed] = entry.key
                elif any(store.path(entry.key).exists() for store in stores):
                    replaced.setdefault(entry.case, {})[entry.model] = None
    row_names, block_names = named_rows(rows, finder.newest), named_blocks(blocks)
    cells, skipped = {}, {}
    for place, (row, manifest, held) in holders.items():
        case, model = block_names[place[0]], row_names[row]
        if isinstance(held, str):
            skipped[case.name, model.name] = held
        else:
            cells[case.name, model.name] = _filled(Cell(case, model, manifest, held), keys[place], finder)
    newest = manifests[0]
    in_rows = sorted(
        rows, key=lambda row: (rows[row].role == "control", _rank(newest.suite_models, row.name), row_names[row].name)
    )
    in_blocks = sorted(blocks, key=lambda block: (_rank(newest.suite_cases, block.name), block_names[block].name))
    return Study(
        newest,
        [block_names[block] for block in in_blocks],
        [row_names[row] for row in in_rows],
        cells,
        skipped,
        [f"earlier runs of {', '.join(models)} on {case}" for case, models in replaced.items()],
        {(block.name, row.name) for block, row in holders},
    )


def _filled(cell: Cell, keys: dict[int, str], finder: _Finder) -> Cell:
    for seed, key in sorted(keys.items()):
        if (found := finder.result(key)) is None:
            cell.missing.add(seed)
        elif found[1].status == "done":
            cell.stores[key], cell.results[seed] = found
        else:
            cell.failed[seed] = found[1].error
    return cell


def _rank(order: Sequence[str], name: str) -> tuple[int, str]:
    return order.index(name) if name in order else len(order), name
