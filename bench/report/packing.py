"""A copy of the results that holds only what tables and figures show, at the precision at which they show it."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.core.errors import UsageError
from bench.core.trajectories import Array
from bench.evaluation.samples import ERROR, FRAMES, NAMES, STEPS, TRUTH, coarse, without_sample
from bench.report.outline import Outline
from bench.report.scope import Contest
from bench.report.sweeps import last_sweep
from bench.store.folder import Store
from bench.store.records import Result
from bench.system.files import require_writable

_BITS, _CURVE_BITS = 5, 15  # of the mantissa of an error map, and of a curve
_FINER = ("rel_l2", "correlation", "diverged")  # curves that keep all of float32's


def pack(outline: Outline, folder: Path) -> int:
    """Returns the number of runs. The copy is lossy, so it never goes over anything."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not empty; --out must be a new folder")
    require_writable(folder.absolute().parent, "folder")
    with TemporaryDirectory(dir=folder.absolute().parent, prefix=".pack-") as scratch:
        runs = _copy(outline, Store(Path(scratch) / "results"))
        (Path(scratch) / "results").replace(folder)
    return runs


def _single(values: Array) -> Array:
    """In float32, unless a value is beyond its range. Each column is kept together, which compresses better."""
    if values.dtype.kind != "f":
        return values
    with np.errstate(over="ignore"):
        single = values.astype(np.float32, order="F")
    return single if np.allclose(single, values, rtol=1e-6, atol=0, equal_nan=True) else values


def _copy(outline: Outline, target: Store) -> int:
    results = outline.results
    pictured = {key: sample for contest in outline.view().scored for key, sample in _samples(contest).items()}
    sweep = last_sweep(results) if results.latest.sweep else None
    cells = [cell for study in (*results.studies(), *(sweep.studies if sweep else ())) for cell in study.cells.values()]
    runs = {result.key: (result, cell.stores[result.key]) for cell in cells for result in cell.results.values()}
    failed = {(cell.setting, seed): cause for cell in cells for seed, cause in cell.failed.items()}
    manifests = [*results.manifests, *(sweep.manifests if sweep else ())]

    def outcomes() -> Iterator[tuple[Result, dict[str, Array]]]:
        for key, (result, store) in runs.items():
            arrays = {name: _single(values) for name, values in without_sample(store.arrays(key)).items()}
            yield result, arrays | {"curves": _rounded(arrays["curves"], result)} | pictured.get(key, {})
        for run in (run for manifest in manifests for run in manifest.planned):
            if (cause := failed.get((run.setting, run.seed))) is not None:
                yield Result(key=run.key, model=run.model, seed=run.seed, status="failed", error=cause), {}

    target.save_archive(outcomes())
    for manifest in manifests:
        target.save_manifest(manifest)
    return len(runs)


def _rounded(curves: Array, result: Result) -> Array:
    if curves.dtype != np.float32:
        return curves
    return np.asfortranarray(np.where(np.isin(result.metrics, _FINER), curves, coarse(curves, _CURVE_BITS)))


def _samples(contest: Contest) -> dict[str, dict[str, Array]]:
    """By result: every other frame of a whole film. The truth is the same in all, and only the first keeps it."""
    found: dict[str, dict[str, Array]] = {}
    for cell in contest.cells.values():
        if arrays := cell.arrays(*NAMES)[0]:
            stride = 2 if len(contest.case.grid) > 1 and len(arrays[STEPS]) == FRAMES[2] else 1
            kept = {name: array[::stride] for name, array in arrays.items()}
            if any(TRUTH in earlier for earlier in found.values()):
                kept.pop(TRUTH, None)
            found[next(iter(cell.results.values())).key] = kept | {ERROR: coarse(kept[ERROR], _BITS)}
    return found
