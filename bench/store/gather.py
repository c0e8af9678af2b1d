"""The manifests of several commands, joined into the cells of one table."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from bench.store import overrides
from bench.store.folder import Store
from bench.store.naming import Block, Row, named_blocks, named_rows
from bench.store.records import Manifest, MethodRecord, Result, RunRecord, Skipped, TaskRecord
from bench.store.study import Cell, Study


class _Joined(NamedTuple):
    """What several manifests hold together, before its rows and blocks have names."""

    blocks: dict[Block, TaskRecord]
    rows: dict[Row, MethodRecord]
    # By a block and a row of any version: the row, and its newest run with that manifest, or why it was skipped.
    holders: dict[tuple[Block, Row], tuple[Row, Manifest, RunRecord | str]]
    keys: dict[tuple[Block, Row], dict[int, str]]  # of those runs, by seed
    replaced: dict[str, dict[str, None]]  # by case, the models whose earlier runs are not shown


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

    def _settings(self, runs: Iterable[RunRecord]) -> dict[str, Any]:
        """Results record the origins and versions that a manifest may lack."""
        return next((found[1].settings for run in runs if (found := self.result(run.key)) and found[1].settings), {})

    def row(self, manifest: Manifest, model: MethodRecord) -> Row:
        settings = self._settings(run for run in manifest.planned if run.model == model.name)
        origin = next(filter(_is_class, [model.origin, str(settings.get("reference"))]), "")
        if version := model.version or str(settings.get("version", "")):
            origin = self._origins.setdefault((model.name, version), origin)
        if not self.newest.get((model.name, origin)):
            self.newest[model.name, origin] = version
        own = ", ".join(overrides.assignments(overrides.own(manifest, model)))
        return Row(model.name, origin, version, own, "" if _is_class(model.origin) else model.origin)

    def block(self, manifest: Manifest, case: TaskRecord) -> Block:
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
    return gather_apart([manifests], stores)[0]


def gather_apart(groups: Sequence[Sequence[Manifest]], stores: Sequence[Store]) -> list[Study]:
    """A study for each group of manifests, such that a row's name means the same in all of them."""
    finder = _Finder(stores)
    # The newest code is the newest of any group, so every row is found before any is joined.
    listed = {
        id(manifest): {model.name: (finder.row(manifest, model), model) for model in manifest.models}
        for manifest in sorted(chain(*groups), key=lambda m: -m.created)
    }
    joined = [_join(group, [listed[id(manifest)] for manifest in group], finder) for group in groups]
    names = named_rows({row: model for one in joined for row, model in one.rows.items()}, finder.newest)
    return [_study(group[0], one, names, finder) for group, one in zip(groups, joined, strict=True)]


def _join(
    manifests: Sequence[Manifest], listed: Sequence[Mapping[str, tuple[Row, MethodRecord]]], finder: _Finder
) -> _Joined:
    blocks, rows, holders, keys, replaced = joined = _Joined({}, {}, {}, {}, {})
    for manifest, models in zip(manifests, listed, strict=True):
        cases = {case.name: (finder.block(manifest, case), case) for case in manifest.cases}
        current = {
            name for name, (block, case) in cases.items() if blocks.setdefault(block, case).identity == case.identity
        }
        entries: list[Skipped | RunRecord] = [*manifest.skipped, *manifest.planned]
        for entry in entries:
            (row, model), block = models[entry.model], cases[entry.case][0]
            # A run that has no result yet does not tell its version.
            row = row._replace(version=row.version or finder.newest[row.name, row.origin])
            place, held = (block, row._replace(version="")), entry if isinstance(entry, RunRecord) else entry.reason
            if entry.case in current and place not in holders:
                holders[place] = row, manifest, held
                rows.setdefault(row, model)
            if isinstance(entry, RunRecord):
                shown = holders[place][2] if entry.case in current else None
                if isinstance(shown, RunRecord) and shown.setting == entry.setting:
                    keys.setdefault(place, {})[entry.seed] = entry.key
                elif any(store.path(entry.key).exists() for store in finder.stores):
                    replaced.setdefault(entry.case, {})[entry.model] = None
    return joined


def _study(newest: Manifest, joined: _Joined, row_names: Mapping[Row, MethodRecord], finder: _Finder) -> Study:
    blocks, rows, holders, keys, replaced = joined
    block_names = named_blocks(blocks)
    cells, skipped = {}, {}
    for place, (row, manifest, held) in holders.items():
        case, model = block_names[place[0]], row_names[row]
        if isinstance(held, str):
            skipped[case.name, model.name] = held
        else:
            cells[case.name, model.name] = _filled(Cell(case, model, manifest, held), keys[place], finder)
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
