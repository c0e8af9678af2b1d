"""Predictions made elsewhere: their errors, and their row in the tables."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.metric import find_metric
from bench.core.registry import MODELS
from bench.core.settings import digest
from bench.data.pairing import Pair
from bench.evaluation import evaluate
from bench.evaluation.evaluate import Evaluation
from bench.evaluation.given import score_given
from bench.evaluation.own_metrics import own_metrics
from bench.experiment import fitting, work
from bench.numerics.grid import CPU
from bench.predictions.matching import Match
from bench.store.folder import Store
from bench.store.records import MethodRecord, Result, RunRecord

OUTSIDE = "outside"  # the base of a row that no registered model made


def errors(pair: Pair, metrics: Sequence[str] = ()) -> Evaluation:
    """The prediction's errors by step. `metrics` are references to users' own."""

    def read(rows: range, start: int, end: int) -> tuple[Tensor, Tensor]:
        return torch.from_numpy(pair.predicted(rows, start, end)), torch.from_numpy(pair.true(rows, start, end))

    def masks(rows: range) -> Tensor | None:
        return None if (mask := pair.mask(rows)) is None else torch.from_numpy(mask)

    truth, own = pair.truth, own_metrics(metrics)
    shape = len(truth.rows), len(pair.members), pair.steps
    curves, failures = score_given(read, masks, truth.problem(), shape, CPU, own, f"the truth in {truth.path}")
    return Evaluation(curves=curves, metric_failures=failures)


def check_name(name: str, matches: Sequence[Match] = ()) -> None:
    if not name.strip() or name.lower() in MODELS.names():
        raise UsageError(f"--name {name!r} is empty or the name of a registered model; choose another")
    if any(model.name.lower() == name.lower() and model.base != OUTSIDE for m in matches for model in m.study.models):
        raise UsageError(f"the results already hold a model named {name}; choose another --name")


def add_to_tables(
    pair: Pair, name: str, matches: Sequence[Match], metrics: Sequence[str], folder: Path, cache: Path
) -> Evaluation:
    """Score the prediction as `bench run` would, and store it as the model `name` on the case that matches."""
    case, train, test = matches[0].case, matches[0].train, matches[0].test
    if (first := matches[0].first_target(pair.truth)) != pair.first_target:
        raise UsageError(
            f"the models of {case.name} are scored from frame {first} of {pair.truth.path} on, and the prediction "
            f"starts at frame {pair.first_target}"
        )
    if pair.steps != case.steps:
        raise UsageError(f"tables need all {case.steps} steps of {case.name}, and the prediction has {pair.steps}")
    values, members = hashlib.sha256(), len(pair.members)

    def rollouts(rows: range, block: int) -> Iterator[Tensor]:
        for start in range(0, pair.steps, block):
            predicted = np.ascontiguousarray(pair.predicted(rows, start, min(start + block, pair.steps)))
            values.update(predicted.data)
            yield torch.from_numpy(predicted)

    problem = test.problem().replace(statistics=fitting.normalised_problem(train, cache, CPU).statistics)
    evaluation = evaluate.score_rollouts(
        rollouts,
        problem,
        test.open(cache, CPU),
        case.window,
        CPU,
        start=case.start,
        members=members,
        metrics=own_metrics(metrics),
        marks=[case.rank_step],
    )
    own = [find_metric(reference).identity for reference in metrics]
    scoring = {"start": case.start, "members": members if members > 1 else None, "metrics": own}
    scoring = {key: value for key, value in scoring.items() if value}
    key = digest(OUTSIDE, name, values.hexdigest(), evaluate.VERSION, train.key, test.key, *filter(None, [scoring]))
    sources = {"train": train.model_dump(mode="json"), "test": test.model_dump(mode="json")}
    result = Result(key=key, model=name, seed=0, settings={"prediction": str(pair.prediction.path)} | sources | scoring)
    store = Store(folder)
    store.save(*work.outcome(result, evaluation))
    for match in matches:
        listing = match.study.listing(match.case)
        row = {
            "models": (MethodRecord(name=name, label=name, role="extra", base=OUTSIDE),),
            "planned": (RunRecord(case=listing.cases[0].name, model=name, seed=0, setting=key, key=key),),
        }
        store.save_manifest(listing.replace(**row, created=time.time()))
    return evaluation
