"""The work that one process does for a run: data, training, evaluation and timing."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from bench.core.model import Model
from bench.core.problem import Problem, Statistics
from bench.core.trajectories import Array
from bench.core.workplace import Workplace
from bench.data import statistics
from bench.data.source import Source
from bench.data.windows import Windows
from bench.evaluation import cost
from bench.evaluation.diagnostics import diagnose
from bench.evaluation.evaluate import Evaluation, evaluate
from bench.evaluation.samples import without_sample
from bench.execution.provenance import provenance
from bench.planning import estimate
from bench.planning.runs import Run
from bench.store.records import Result
from bench.system.devices import computing
from bench.training import checkpoint, weights
from bench.training.loop import train
from bench.training.step import Stepper

Outcome = tuple[Result, dict[str, Array]]
Report = Callable[[float], None]


def prepare(source: Source, place: Workplace, report: Report) -> list[Outcome]:
    with computing(place.threads):
        source.open(place.cache, place.device)
    return []


def normalised_problem(source: Source, place: Workplace) -> Problem:
    """The problem of a training split, with its statistics."""
    data = source.open(place.cache, place.device)
    path = source.entry(place.cache).fetch(
        "statistics.json", lambda draft: draft.write_text(statistics.measure(data).model_dump_json())
    )
    return source.problem().replace(statistics=Statistics.model_validate_json(path.read_bytes()))


def trained_model(run: Run, place: Workplace, report: Report) -> tuple[Model, float]:
    """The run's model and its training time. It comes from the cache, and is trained into it first if need be."""
    recipe, entry, device = run.recipe, run.entry(place.cache), place.device
    if (training := recipe.training) is None:
        return recipe.build(recipe.test.problem()).to(device).eval(), 0.0

    def write(path: Path) -> None:
        problem = normalised_problem(recipe.train, place)
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            torch.manual_seed(run.seed)
            model = recipe.build(problem).to(device)
            data = recipe.train.open(place.cache, device)
            windows = Windows(data, model.scaling, training.batch, training.horizon, run.seed)
            weights.save(path, model, recipe.reference, train(Stepper(model, training), windows, entry, report))

    path = entry.fetch(weights.FILE, write)
    with entry.locked():
        entry.discard(checkpoint.FILE)
    return weights.load(path, device, recipe.reference)


def perform(runs: Sequence[Run], place: Workplace, report: Report) -> list[Outcome]:
    """Train once, and score each of `runs`, which share their weights."""
    with computing(place.threads):
        model, seconds = trained_model(runs[0], place, report)
        return [_score(run, model, seconds, place) for run in runs]


def _score(run: Run, model: Model, seconds: float, place: Workplace) -> Outcome:
    recipe, device = run.recipe, place.device
    # Divergence is judged against the training data's size, for the controls as for the others.
    problem = recipe.test.problem().replace(statistics=normalised_problem(recipe.train, place).statistics)
    data = recipe.test.open(place.cache, device)
    evaluation = evaluate(model, problem, data, recipe.window)
    diagnostics, paths = diagnose(model, data, recipe.window) if model.learns else ({}, {})
    evaluation.arrays |= paths
    if run.seed:  # one seed's pictures are enough
        evaluation.arrays = without_sample(evaluation.arrays)
    costs = {
        "parameters": cost.parameter_count(model),
        "flops": cost.step_flops(model, data),
        "train_seconds": seconds,
    }
    result = _result(run).replace(
        cost=costs,
        diagnostics=diagnostics,
        weights=run.entry(place.cache).folder.name if recipe.training else "",
        provenance=provenance(device) | model.provenance(),
    )
    return outcome(result, evaluation)


def outcome(result: Result, evaluation: Evaluation) -> Outcome:
    result = result.replace(one_step=evaluation.one_step, summary=evaluation.summary, metrics=tuple(evaluation.curves))
    return result, {"curves": np.stack(list(evaluation.curves.values()), 1), **evaluation.arrays}


def time_alone(run: Run, scored: Outcome, key: str, place: Workplace, report: Report) -> list[Outcome]:
    """Add timings to a run's result, under `key`. Nothing else may be running."""
    recipe, device, (result, arrays) = run.recipe, place.device, scored
    with computing(place.threads):
        model, _ = trained_model(run, place, report)
        timings = {"latency_seconds": cost.latency(model, recipe.test.open(place.cache, device))}
        # Errors are compared at the end of a test rollout, so that is the solve to be repaid.
        timings["solve_seconds"] = timings["latency_seconds"] * recipe.test.steps / cost.LATENCY_STEPS
        if recipe.training:
            step = estimate.time_training(model, recipe.training, repeats=3)
            timings |= {
                "epoch_seconds": step * recipe.train.count / recipe.training.batch,
                "train_seconds": step * recipe.training.steps,
                "data_seconds": recipe.train.seconds_to_make(device),
                "peak_bytes": estimate.training_bytes(model, recipe.training),
            }
        timed = result.replace(key=key, cost=result.cost | timings, provenance=provenance(device) | model.provenance())
    return [(timed, {"curves": arrays["curves"]})]


def _result(run: Run) -> Result:
    return Result(key=run.key, model=run.recipe.model, seed=run.seed, settings=run.recipe.model_dump(mode="json"))


def failure(run: Run, key: str, error: str) -> Outcome:
    return _result(run).replace(key=key, status="failed", error=error), {}
