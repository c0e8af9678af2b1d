"""The results of `bench run --sweep`: one study for each value of one setting."""

import json
from dataclasses import dataclass, replace
from typing import Any

from bench.report import wording
from bench.report.scope import Contest, Selection, contests_of
from bench.store.folder import Store
from bench.store.overrides import shared
from bench.store.records import Manifest
from bench.store.results import Results, Study, gather


@dataclass(frozen=True)
class Sweep:
    key: str
    values: list[Any]  # numbers rise; other values keep the order in which they were run
    studies: list[Study]  # one for each value
    manifests: list[Manifest]
    scale: str  # in words, with the settings that all share

    @property
    def numeric(self) -> bool:
        return all(map(_is_number, self.values))

    @property
    def labels(self) -> list[str]:
        return [value if isinstance(value, str) else json.dumps(value) for value in self.values]

    def contests(self, selection: Selection) -> dict[str, dict[int, Contest]]:
        """By the name of the case, and then by the place of the value."""
        found: dict[str, dict[int, Contest]] = {}
        for place, study in enumerate(self.studies):
            for contest in contests_of(study, selection):
                found.setdefault(contest.case.name, {})[place] = contest
        return found


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _unswept(manifest: Manifest) -> Manifest:
    return manifest.replace(overrides={k: v for k, v in manifest.overrides.items() if k != manifest.sweep})


def _kind(manifest: Manifest) -> tuple[object, ...]:
    return manifest.sweep, manifest.study, manifest.scale, shared(_unswept(manifest))


def _gathered(manifests: list[Manifest], stores: list[Store]) -> Study:
    """The swept value is a column, so it must not enter a model's label as the model's other settings do."""
    key = manifests[0].sweep
    study = gather(list(map(_unswept, manifests)), stores)
    for cell in study.cells.values():
        cell.manifest = cell.manifest.replace(overrides=cell.manifest.overrides | {key: manifests[0].overrides[key]})
    return study


def _as_one(manifest: Manifest) -> Manifest:
    """The swept value may change a case, whose earlier runs would then count as replaced."""
    return _unswept(manifest).replace(cases=tuple(case.replace(identity=case.name) for case in manifest.cases))


def _renamed(study: Study, whole: Study) -> Study:
    """A row's name depends on its namesakes, so each value takes the names that the `whole` sweep gives."""
    known = {(model.name.partition("[")[0], model.label): model for model in whole.models}
    rows = {m.name: m if "[" in m.name else known.get((m.name, m.label), m) for m in study.models}
    cells = {(case, rows[name].name): replace(cell, model=rows[name]) for (case, name), cell in study.cells.items()}
    skipped = {(case, rows[name].name): reason for (case, name), reason in study.skipped.items()}
    return replace(study, models=list(rows.values()), cells=cells, skipped=skipped)


def last_sweep(results: Results) -> Sweep | None:
    """The newest sweep in the folders, with the values of earlier ones that differ from it in nothing else."""
    stores = [Store(folder) for folder in results.folders]
    swept = sorted((m for store in stores for m in store.manifests() if m.sweep), key=lambda m: m.created)
    if not swept:
        return None
    newest, by_value = swept[-1], dict[str, list[Manifest]]()
    for manifest in swept:
        if _kind(manifest) == _kind(newest):
            by_value.setdefault(json.dumps(manifest.overrides[newest.sweep]), []).insert(0, manifest)
    manifests = [manifest for group in by_value.values() for manifest in group]
    whole = gather([_as_one(manifest) for manifest in sorted(manifests, key=lambda m: -m.created)], stores)
    found = [(json.loads(value), _renamed(_gathered(group, stores), whole)) for value, group in by_value.items()]
    if all(_is_number(value) for value, _ in found):
        found.sort(key=lambda pair: pair[0])
    values, studies = zip(*found, strict=True)
    return Sweep(newest.sweep, list(values), list(studies), manifests, wording.scale_line(_unswept(newest)))
