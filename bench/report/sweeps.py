"""The results of `bench run --sweep`: one study for each value of one setting."""

import json
from dataclasses import dataclass
from typing import Any

from bench.report import wording
from bench.report.scope import Contest, Selection, contests_of
from bench.store.folder import Store
from bench.store.gather import gather_apart
from bench.store.overrides import shared
from bench.store.records import Manifest
from bench.store.results import Results, Study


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


def _gathered(groups: list[list[Manifest]], stores: list[Store]) -> list[Study]:
    """The swept value is a column, so it must not enter a model's label as the model's other settings do."""
    studies = gather_apart([list(map(_unswept, group)) for group in groups], stores)
    for (newest, *_), study in zip(groups, studies, strict=True):
        swept = {newest.sweep: newest.overrides[newest.sweep]}
        for cell in study.cells.values():
            cell.manifest = cell.manifest.replace(overrides=cell.manifest.overrides | swept)
    return studies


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
    found = list(zip(map(json.loads, by_value), _gathered(list(by_value.values()), stores), strict=True))
    if all(_is_number(value) for value, _ in found):
        found.sort(key=lambda pair: pair[0])
    values, studies = zip(*found, strict=True)
    return Sweep(newest.sweep, list(values), list(studies), manifests, wording.scale_line(_unswept(newest)))
