"""Stored results, gathered into the cells of tables. This is all that reports read."""

import json
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from bench.core.errors import UsageError
from bench.core.trajectories import Array
from bench.store.folder import DEFAULT, Store
from bench.store.records import CaseInfo, Manifest, ModelInfo, Result


@dataclass
class Cell:
    """One model on one case, under one setting, over its seeds."""

    case: CaseInfo
    model: ModelInfo
    setting: str
    stores: dict[str, Store] = field(default_factory=dict)  # by result key
    results: dict[int, Result] = field(default_factory=dict)  # by seed, rising
    failed: dict[int, str] = field(default_factory=dict)  # the cause, by seed
    missing: set[int] = field(default_factory=set)

    def scalars(self, section: str, key: str) -> Array:
        """A value of `one_step`, `summary`, `cost` or `diagnostics` for each seed; NaN where there is none."""
        return np.array([getattr(result, section).get(key, np.nan) for result in self.results.values()], float)

    @cached_property
    def _curves(self) -> list[dict[str, Array]]:
        return [
            dict(zip(result.metrics, self.stores[result.key].curves(result.key).T, strict=True))
            for result in self.results.values()
        ]

    def curve(self, metric: str) -> Array:
        """A rollout metric as (seed, step), where column 0 is step 1; NaN where there is none."""
        absent = np.full(self.case.steps, np.nan)
        return np.array([curves.get(metric, absent) for curves in self._curves]).reshape(-1, self.case.steps)

    def arrays(self, *names: str) -> list[dict[str, Array]]:
        """For each seed, those of the named arrays that it has."""
        return [self.stores[result.key].arrays(result.key, *names) for result in self.results.values()]


@dataclass
class Study:
    """The results of one kind of suite, at one scale and under one set of overrides."""

    manifest: Manifest  # the newest
    cases: list[CaseInfo]
    models: list[ModelInfo]
    cells: dict[tuple[str, str], Cell]  # by the names of case and model; a cell may have no result yet
    skipped: dict[tuple[str, str], str]

    @property
    def complete(self) -> bool:
        """Whether every model of the suite has all its planned results on every case of the suite."""
        known = self.cells.keys() | self.skipped.keys()
        wanted = {(case, model) for case in self.manifest.suite_cases for model in self.manifest.suite_models}
        return wanted <= known and not any(cell.failed or cell.missing for cell in self.cells.values())

    @property
    def seeds(self) -> int:
        cells = self.cells.values()
        return 1 + max((seed for cell in cells for seed in (*cell.results, *cell.failed, *cell.missing)), default=0)


class Results:
    """What the user last ran, with all else in the folders that has the same scale and overrides."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders, self._stores = list(folders), [Store(folder) for folder in folders]
        found = sorted((m for store in self._stores for m in store.manifests()), key=lambda m: -m.created)
        if not found:
            places = ", ".join(map(str, folders))
            raise UsageError(f"there are no results in {places}; first run `bench run --suite long-horizon`")
        self.latest = found[0]
        self.scale, self.overrides = self.latest.scale, self.latest.overrides
        self.manifests = [m for m in found if (m.scale, m.overrides) == (self.scale, self.overrides)]
        self.left_out = sorted({describe(m) for m in found} - {describe(self.latest)})
        self._studies: dict[str, Study | None] = {}

    def study(self, name: str) -> Study | None:
        if name not in self._studies:
            manifests = [manifest for manifest in self.manifests if manifest.study == name]
            self._studies[name] = gather(manifests, self._stores) if manifests else None
        return self._studies[name]

    def studies(self) -> list[Study]:
        names = sorted({manifest.study for manifest in self.manifests})
        return [study for name in names if (study := self.study(name))]

    def command(self, study: str) -> str:
        """The command that makes, or completes, a study that goes with these results."""
        found = self.study(study)
        words = ["run", "--suite", found.manifest.suite if found else study, "--scale", self.scale]
        words += ["--seeds", str(found.seeds)] * (found.seeds > 1) + list(found.manifest.arguments) if found else []
        words += [word for pair in _assignments(self.overrides) for word in ("--set", pair)]
        return command_line(words, self.folders[0])


def command_line(words: Sequence[str], folder: Path) -> str:
    """A `bench` command on these results, ready to paste into a shell."""
    return shlex.join(["bench", *words, *["--results", str(folder)] * (folder != DEFAULT)])


def _assignments(overrides: dict[str, object]) -> list[str]:
    return [f"{key}={json.dumps(value, separators=(',', ':'))}" for key, value in sorted(overrides.items())]


def describe(manifest: Manifest) -> str:
    """The scale and overrides, as every table and figure names them."""
    return ", ".join([f"scale {manifest.scale}", *_assignments(manifest.overrides)])


def gather(manifests: Sequence[Manifest], stores: Sequence[Store]) -> Study:
    """Join manifests, newest first. Where a name has had several settings, only the newest is shown."""
    cases: dict[str, CaseInfo] = {}
    models: dict[str, ModelInfo] = {}
    cells: dict[tuple[str, str], Cell] = {}
    keys: dict[tuple[str, str], dict[int, str]] = {}
    skipped: dict[tuple[str, str], str] = {}
    for manifest in manifests:
        current = {case.name for case in manifest.cases if cases.setdefault(case.name, case).identity == case.identity}
        for model in manifest.models:
            models.setdefault(model.name, model)
        for skip in manifest.skipped:
            if skip.case in current and (skip.case, skip.model) not in cells:
                skipped.setdefault((skip.case, skip.model), skip.reason)
        for run in manifest.planned:
            place = run.case, run.model
            if run.case in current and place not in skipped:
                if place not in cells:
                    cells[place] = Cell(cases[run.case], models[run.model], run.setting)
                if cells[place].setting == run.setting:
                    keys.setdefault(place, {})[run.seed] = run.key
    for place, cell in cells.items():
        for seed, key in sorted(keys[place].items()):
            _fill(cell, seed, key, stores)
    newest, shown = manifests[0], {model for _, model in (*cells, *skipped)}
    in_cases = _ordered(newest.suite_cases, cases)
    in_models = _ordered(newest.suite_models, [name for name in models if name in shown])
    in_models.sort(key=lambda name: models[name].role == "control")
    return Study(newest, [cases[name] for name in in_cases], [models[name] for name in in_models], cells, skipped)


def _fill(cell: Cell, seed: int, key: str, stores: Sequence[Store]) -> None:
    found = [(store, result) for store in stores if (result := store.result(key))]
    if done := [pair for pair in found if pair[1].status == "done"]:
        cell.stores[key], cell.results[seed] = min(done, key=lambda pair: pair[0].is_packed(key))
    elif found:
        cell.failed[seed] = found[0][1].error
    else:
        cell.missing.add(seed)


def _ordered(order: Sequence[str], names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (order.index(name) if name in order else len(order), name))
