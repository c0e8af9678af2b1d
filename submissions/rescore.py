"""Scores the predictions that the .toml files of this folder name, and holds the published results to them.

With --write it adds their rows to the published results. Without, it fails if a committed row is not what its
predictions score, or has no submission. Only data is fetched; none of a submitter's code runs.
"""

import argparse
import shutil
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import numpy as np

from bench.cli.app import invoke
from bench.core.errors import UsageError, choose
from bench.core.settings import Settings
from bench.core.trajectories import Array
from bench.evaluation.samples import without_sample
from bench.predictions.outside import OUTSIDE
from bench.store.folder import Store
from bench.store.overrides import assignments, shared
from bench.store.records import Manifest, Result
from bench.store.results import Results
from bench.system.files import sha256

TOLERANCE = 1e-4  # for float32 storage, and for another processor's rounding of the truth


class Prediction(Settings):
    url: str  # https, or a file beside the submission
    sha256: str


class Submission(Settings):
    name: str
    method: str  # where it is described
    results: str  # the folder of the published results that it joins
    study: str
    predictions: dict[str, Prediction]  # by problem


def _fetch(prediction: Prediction, beside: Path, folder: Path) -> Path:
    path = folder / f"prediction{Path(prediction.url.partition('?')[0]).suffix}"
    url = prediction.url if prediction.url.startswith("https://") else (beside / prediction.url).absolute().as_uri()
    with urlopen(url, timeout=60) as source, path.open("wb") as target:
        shutil.copyfileobj(source, target)
    if sha256(path) != prediction.sha256:
        raise UsageError(f"{prediction.url} has the SHA-256 {sha256(path)}, not the one in the submission")
    return path


def _bench(*words: object) -> None:
    if invoke(list(map(str, words))):
        raise UsageError(f"bench {words[0]} failed")


def score(
    submission: Submission, problem: str, beside: Path, folder: Path
) -> tuple[Manifest, Result, dict[str, Array]]:
    """The submission's row on one problem, as `bench score` stores it in a copy of the published `folder`."""
    if not (study := Results([folder]).study(submission.study)):
        raise UsageError(f"{folder} holds no study {submission.study}")
    manifest, prediction = study.manifest, submission.predictions[problem]
    with TemporaryDirectory() as scratch:
        work = Path(scratch)
        settings = [word for assignment in assignments(shared(manifest)) for word in ("--set", assignment)]
        protocol = ["--suite", manifest.suite, "--scale", manifest.scale, "--pde", problem, *settings]
        _bench("data", "generate", *protocol, "--out", work / "test.h5")
        copy, file = shutil.copytree(folder, work / "results"), _fetch(prediction, beside, work)
        _bench("score", file, work / "test.h5", "--name", submission.name, "--pde", problem, "--results", copy)
        cell = Results([copy]).study(submission.study).cells[problem, submission.name]
        origin = {"prediction": prediction.url, "submission": submission.method}
        result = cell.results[0].replace(settings=cell.results[0].settings | origin)
        return cell.manifest, result, without_sample(cell.arrays()[0])


def _same(store: Store, result: Result, arrays: dict[str, Array]) -> bool:
    if not store.is_done(result.key):
        return False
    stored, held = store.result(result.key), store.arrays(result.key)
    named = (stored.metrics, stored.one_step, stored.cost, list(stored.summary), sorted(held))
    if named != (result.metrics, result.one_step, result.cost, list(result.summary), sorted(arrays)):
        return False
    pairs = [(list(stored.summary.values()), list(result.summary.values())), *((held[n], arrays[n]) for n in arrays)]
    return all(np.shape(a) == np.shape(b) and np.allclose(a, b, TOLERANCE, 1e-12, equal_nan=True) for a, b in pairs)


def rescore(submissions: Path, published: Path, write: bool) -> list[str]:
    """The faults that it finds."""
    folders, faults, scored = [path.name for path in published.iterdir()], [], set()
    for path in sorted(submissions.glob("*.toml")):
        submission = Submission.parse(tomllib.loads(path.read_text(encoding="utf-8")), path.name)
        store = Store(published / choose("folder of published results", submission.results, folders))
        for problem in submission.predictions:
            manifest, result, arrays = score(submission, problem, submissions, store.folder)
            scored.add((submission.name, problem, result.key))
            if write:
                store.save(result, arrays, packed=True)
                store.save_manifest(manifest)
            elif not _same(store, result, arrays):
                faults.append(
                    f"the committed scores of {submission.name} on {problem} are not those of its predictions"
                )
    for study in (study for name in folders for study in Results([published / name]).studies()):
        for (problem, name), cell in study.cells.items():
            if cell.model.base == OUTSIDE and any((name, problem, r.key) not in scored for r in cell.results.values()):
                faults.append(f"no submission gives the row of {name} on {problem}")
    return faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    here = Path(__file__).parent
    try:
        sys.exit("\n".join(rescore(here, here.parent / "results/published", parser.parse_args().write)) or None)
    except (UsageError, OSError, tomllib.TOMLDecodeError) as error:
        sys.exit(f"error: {error}")
