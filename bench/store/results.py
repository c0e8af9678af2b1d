"""Stored results, as tables and reports read them."""

import shlex
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from bench.core.errors import UsageError, brief
from bench.store.folder import DEFAULT, Store
from bench.store.gather import gather
from bench.store.overrides import assignments, shared
from bench.store.records import Manifest
from bench.store.study import Cell, Study

__all__ = ["Cell", "Results", "Study", "command_line", "describe", "gather"]


class Results:
    """What the user last ran, with all else in the folders that has the same scale and shared overrides."""

    def __init__(self, folders: Sequence[Path], latest: Manifest | None = None) -> None:
        self.folders, self._stores = list(folders), [Store(folder) for folder in folders]
        self._found = sorted((m for store in self._stores for m in store.manifests()), key=lambda m: -m.created)
        if not self._found:
            places = ", ".join(map(str, folders))
            raise UsageError(f"there are no results in {places}; first run `bench run --suite long-horizon`")
        self.latest = latest or self._found[0]
        self.scale, self.overrides = self.latest.scale, shared(self.latest)
        self.manifests = [m for m in self._found if (m.scale, shared(m)) == (self.scale, self.overrides)]
        self._studies: dict[str, Study | None] = {}

    @cached_property
    def protocols(self) -> list["Results"]:
        """These results, and likewise those of each other scale and set of shared overrides in the folders."""
        newest = {describe(manifest): manifest for manifest in reversed(self._found)}
        return [self, *(Results(self.folders, m) for text, m in newest.items() if text != describe(self.latest))]

    @cached_property
    def left_out(self) -> list[str]:
        """All that the folders hold and the tables do not show: other scales and settings, and replaced runs."""
        others = {describe(manifest) for manifest in self._found} - {describe(self.latest)}
        return [brief(text, 300) for text in sorted(others | {text for s in self.studies() for text in s.replaced})]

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
        if found := self.study(study):
            words = _completing(found)
        else:
            words = ["--suite", study, "--scale", self.scale, *_options("--set", assignments(self.overrides))]
        return command_line(["run", *words], self.folders[0])


def _completing(study: Study) -> list[str]:
    """The options of the newest command that left runs undone, or else of the newest, for its whole suite."""
    undone = [cell for cell in study.cells.values() if cell.failed or cell.missing]
    manifest = undone[0].manifest if undone else study.manifest
    owed = {cell.planned.model for cell in undone if cell.manifest is manifest} - set(manifest.suite_models)
    added = [model.origin or model.name for model in manifest.models if model.name in owed]
    entered = {
        *manifest.suite_models,
        *owed,
        *(model.base for model in manifest.models if model.name in manifest.suite_models),
    }
    own = {key: value for key, value in manifest.overrides.items() if key.rpartition(".")[0] in entered}
    return [
        *("--suite", manifest.suite, "--scale", manifest.scale),
        *(["--seeds", str(study.seeds)] if study.seeds > 1 else []),
        *manifest.arguments,
        *_options("--model", [*manifest.suite_models, *added] if added else []),
        *_options("--set", assignments(shared(manifest) | own)),
    ]


def _options(flag: str, values: Sequence[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]


def command_line(words: Sequence[str], folder: Path) -> str:
    """A `bench` command on these results, ready to paste into a shell."""
    return shlex.join(["bench", *words, *([] if folder == DEFAULT else ["--results", str(folder)])])


def describe(manifest: Manifest) -> str:
    """The scale and the shared overrides, as every table and figure names them. A row's label has its own."""
    return ", ".join([f"scale {manifest.scale}", *assignments(shared(manifest))])
