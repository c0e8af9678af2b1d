"""The project's published scores, which ship with the package, and how they join a user's results.

`python -m bench.report.published FOLDER...` rebuilds the shipped file from folders of results.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from bench.core.errors import UsageError
from bench.core.trajectories import Array
from bench.evaluation.names import round_steps
from bench.report import wording
from bench.report.measures import rank_step
from bench.report.provenance import leaves
from bench.store import archive
from bench.store.folder import Store, archived
from bench.store.records import Manifest, Result, TaskRecord
from bench.store.results import Results, describe

ARCHIVE = Path(__file__).with_name("published.tar.xz")
SCALE, SUITE = "quick", "leaderboard"  # what a reader without results of their own is shown first
LISTED = "listed"  # the archive keeps its manifests apart from its runs, so that only chosen ones are seen
WHOLE_CURVES = ("rel_l2", "diverged")  # and the ranking's; other metrics are kept at round steps only
_ARRAYS = ("history", "trajectory_rel_l2", "trajectory_steps", "spectrum_prediction", "spectrum_truth")


def _thinned(store: Store, result: Result, case: TaskRecord) -> dict[str, Array]:
    curves = store.arrays(result.key, "curves")["curves"]
    dropped = ~np.isin(np.arange(1, len(curves) + 1), [*round_steps(case.steps), case.window, rank_step(case)])
    thinned = np.outer(dropped, ~np.isin(result.metrics, [*WHOLE_CURVES, case.rank_metric]))
    return {"curves": np.asfortranarray(np.where(thinned, np.nan, curves))} | store.arrays(result.key, *_ARRAYS)


def contents(folders: Sequence[Path]) -> dict[str, bytes]:
    """The files of the archive, by name: results without their pictures."""
    files: dict[str, bytes] = {}
    for store in map(Store, folders):
        files |= {f"{LISTED}/studies/{path.name}": path.read_bytes() for path in store.folder.glob("studies/*.json")}
        files |= archived(_outcomes(store))
    return files


def _outcomes(store: Store) -> Iterator[tuple[Result, dict[str, Array]]]:
    for manifest in store.manifests():
        cases = {case.name: case for case in manifest.cases}
        for run in manifest.planned:
            if result := store.result(run.key):
                yield result, _thinned(store, result, cases[run.case]) if result.status == "done" else {}


def _showing(manifests: Sequence[Manifest]) -> list[Path]:
    """Folders of the published runs that list only these manifests, as older than any run of a user's."""
    root = archive.unpacked(ARCHIVE)
    listing = Store(Path(mkdtemp(dir=root)))
    for place, manifest in enumerate(sorted(manifests, key=lambda one: (one.suite == SUITE, one.created))):
        listing.save_manifest(manifest.replace(created=place))
    return [root, listing.folder]


def _protocol(manifest: Manifest, case: TaskRecord, stores: Sequence[Store]) -> dict[str, Any]:
    """The settings that every model shares on a case."""
    found = (store.result(run.key) for run in manifest.planned if run.case == case.name for store in stores)
    settings = next((result.settings for result in found if result and result.settings), {})
    data = dict(leaves({key: settings.get(key) for key in ("train", "test")}))
    return {"first frame": case.start, "test steps": case.steps, "grid": case.grid, "data file": case.origin} | data


def _difference(own: Mapping[str, Any], theirs: Mapping[str, Any]) -> str:
    keys = [key for key in own if key in theirs and own[key] != theirs[key]]
    named = [f"{key} is {own[key] or 'none'} here and {theirs[key] or 'none'} there" for key in keys[:3]]
    return ", ".join(named) or "the training budget, the machine that timed it, or the version of afno-bench differs"


def _only(manifest: Manifest, cases: set[str]) -> Manifest:
    return manifest.replace(
        cases=tuple(case for case in manifest.cases if case.name in cases),
        planned=tuple(run for run in manifest.planned if run.case in cases),
        skipped=tuple(skip for skip in manifest.skipped if skip.case in cases),
    )


def _alike(own: Results, manifests: Sequence[Manifest]) -> list[Manifest]:
    """Those of the user's studies, scale and shared settings."""
    studied = [manifest for manifest in manifests if own.study(manifest.study)]
    if alike := [manifest for manifest in studied if describe(manifest) == describe(own.latest)]:
        return alike
    if not studied:
        known = wording.listed(sorted({manifest.study for manifest in manifests}))
        raise UsageError(f"no scores are published for {own.latest.study}, only for {known}")
    theirs = " or ".join(sorted({describe(manifest) for manifest in studied}))
    raise UsageError(f"the published scores cannot join yours: yours have {describe(own.latest)}, and they {theirs}")


def join(folders: Sequence[Path]) -> tuple[Results, list[str]]:
    """The user's results with the published ones of the same protocol; and a note on each problem that has none.

    Without results of the user's, it is the newest published protocol alone.
    """
    shipped, stores = Store(archive.unpacked(ARCHIVE)), [Store(folder) for folder in folders]
    manifests = Store(shipped.folder / LISTED).manifests()
    if not any(store.manifests() for store in stores):
        return Results([*folders, *_showing([manifest for manifest in manifests if manifest.scale == SCALE])]), []
    own, kept, differences = Results(folders), [], {}
    for manifest in _alike(own, manifests):
        # The newest manifest that has a case decides what its name stands for.
        mine = {case.name: (m, case) for m in reversed(own.manifests) if m.study == manifest.study for case in m.cases}
        shared = [(case, *mine[case.name]) for case in manifest.cases if case.name in mine]
        for case, own_manifest, own_case in shared:
            if case.identity != own_case.identity:
                protocols = _protocol(own_manifest, own_case, stores), _protocol(manifest, case, [shipped])
                differences[case.name] = f"on {case.name}, {_difference(*protocols)}"
        if same := {case.name for case, _, own_case in shared if case.identity == own_case.identity}:
            kept.append(_only(manifest, same))
    if not kept:
        cause = next(iter(differences.values()), "none of your problems is among theirs")
        raise UsageError(f"the published scores cannot join yours: {cause}")
    return Results([*folders, *_showing(kept)]), [
        f"Published scores are left out {text}." for text in differences.values()
    ]


if __name__ == "__main__":
    archive.write(ARCHIVE, contents(list(map(Path, sys.argv[1:]))))
