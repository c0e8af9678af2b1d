"""Predictions made elsewhere: their errors, and their row in the tables."""

import hashlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from bench.core.errors import UsageError, choose
from bench.core.registry import MODELS
from bench.core.rollout import fields_per_pass
from bench.core.settings import digest
from bench.core.trajectories import Trajectories
from bench.data.file_source import FileSource
from bench.data.pairing import INPUT_FRAME, Pair
from bench.data.simulation import Simulation
from bench.data.source import Source
from bench.evaluation import evaluate
from bench.evaluation.given import by_step, score_given
from bench.experiment import work
from bench.numerics.grid import CPU
from bench.store.folder import Store
from bench.store.records import CaseInfo, ModelInfo, Planned, Result
from bench.store.results import Results, Study

OUTSIDE = "outside"  # the base of a row that no registered model made
SAME = 1e-6  # of the largest value: float32's rounding


def errors(pair: Pair) -> pd.DataFrame:
    def read(rows: range, start: int, end: int) -> tuple[Tensor, Tensor]:
        return torch.from_numpy(pair.predicted(rows, start, end))[:, None], torch.from_numpy(
            pair.true(rows, start, end)
        )

    truth = pair.truth
    shape, name = (len(truth.rows), 1, pair.steps), f"the truth in {truth.path}"
    return by_step(score_given(read, lambda rows: None, truth.problem(), shape, CPU, name=name)[0])


def add_to_tables(pair: Pair, name: str, case_name: str | None, folder: Path, cache: Path) -> CaseInfo:
    """Store the prediction as the model `name`, on the case of the results whose test set is the truth."""
    if not name.strip() or name.lower() in MODELS.names():
        raise UsageError(f"--name {name!r} is empty or the name of a registered model; choose another")
    matches = _matches(pair, case_name, Results([folder]), cache)
    _, case, train, test = matches[0]
    if pair.steps != test.steps:
        raise UsageError(f"tables need all {test.steps} steps of {case.name}, and the prediction has {pair.steps}")
    for study, *_ in matches:
        if any(model.name.lower() == name.lower() and model.base != OUTSIDE for model in study.models):
            raise UsageError(f"the results already hold a model named {name}; choose another --name")
    values = hashlib.sha256()

    def rollouts(rows: range, block: int) -> Iterator[Tensor]:
        for start in range(0, pair.steps, block):
            predicted = np.ascontiguousarray(pair.predicted(rows, start, min(start + block, pair.steps)))
            values.update(predicted.data)
            yield torch.from_numpy(predicted)[:, None]

    problem = test.problem().replace(statistics=work.normalised_problem(train, cache, CPU).statistics)
    evaluation = evaluate.score_rollouts(rollouts, problem, test.open(cache, CPU), case.window, CPU)
    key = digest(OUTSIDE, name, values.hexdigest(), evaluate.VERSION, train.key, test.key)
    settings = {"prediction": str(pair.prediction.path), "train": train.model_dump(mode="json")}
    result = Result(key=key, model=name, seed=0, settings=settings | {"test": test.model_dump(mode="json")})
    store = Store(folder)
    store.save(*work.outcome(result, evaluation))
    for study, shown, *_ in matches:
        listing = study.listing(shown)
        row = {
            "models": (ModelInfo(name=name, label=name, role="extra", base=OUTSIDE),),
            "planned": (Planned(case=listing.cases[0].name, model=name, seed=0, setting=key, key=key),),
        }
        store.save_manifest(listing.replace(**row, created=time.time()))
    return case


def _source(stored: dict[str, Any]) -> Source:
    return Simulation.model_validate(stored) if "equations" in stored else FileSource.model_validate(stored)


def _matches(
    pair: Pair, wanted: str | None, results: Results, cache: Path
) -> list[tuple[Study, CaseInfo, Source, Source]]:
    """The places of one case in the studies, oldest first, with its training and test sets."""
    known = []
    for study in sorted(results.studies(), key=lambda study: study.manifest.created):
        for case in study.cases:
            cells = [cell for cell in study.cells.values() if cell.case == case]
            for settings in [result.settings for cell in cells for result in cell.results.values()][:1]:
                known.append((study, case, _source(settings["train"]), _source(settings["test"])))
    wanted = wanted and choose("case in the results", wanted, [case.name for _, case, *_ in known])
    shape = len(pair.truth.rows), len(pair.truth.channels), pair.truth.grid
    found = [
        (study, case, train, test)
        for study, case, train, test in known
        if case.name == (wanted or case.name)
        and shape == (test.count, test.problem().channels, case.grid)
        and _holds(pair, test.open(cache, CPU))
    ]
    if not found:
        raise UsageError(
            f"{pair.truth.path} is not the test set of {wanted or 'any case'} in {results.folders[0]} (scale "
            f"{results.scale}); export it with `bench data generate`, with the options that `bench run` had"
        )
    if len({(train.key, test.key) for *_, train, test in found}) > 1:
        raise UsageError(f"{', '.join(case.name for _, case, *_ in found)} share this test set; choose with --pde")
    return found


def _holds(pair: Pair, data: Trajectories) -> bool:
    """Whether the truth has the values of `data` at every step. Labels in a file would prove nothing."""
    steps, block = data.frames - 1, fields_per_pass(pair.truth.grid, CPU, cpu_points=1 << 20)
    if any(part.frames - INPUT_FRAME[pair.input_frame][1] != steps for part in pair.truth.parts):
        return False
    for row in range(data.count):
        for start in range(0, steps, block):
            end = min(start + block, steps)
            ours, theirs = data.read(row, start + 1, end + 1), pair.true(range(row, row + 1), start, end)[0]
            if not np.abs(ours - theirs).max() <= SAME * np.abs(ours).max():
                return False
    return True
