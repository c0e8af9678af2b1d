"""The work that one process does for a run: data, training, evaluation and timing."""

import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from bench.core.errors import UsageError
from bench.core.metric import Metric, find_metric
from bench.core.model import Model
from bench.core.problem import Problem, Statistics
from bench.core.trajectories import Array
from bench.data import statistics
from bench.data.source import Source
from bench.data.windows import Windows
from bench.evaluation import cost
from bench.evaluation.diagnostics import diagnose
from bench.evaluation.evaluate import Evaluation, evaluate
from bench.evaluation.isolation import on_a_copy
from bench.evaluation.samples import without_sample
from bench.evaluation.validation import validation_error
from bench.experiment import estimate, studies
from bench.experiment.provenance import provenance
from bench.experiment.resources import Resources
from bench.experiment.run import Run
from bench.store.records import Result
from bench.system.devices import computing
from bench.system.randomness import seeded
from bench.training import checkpoint, weights
from bench.training.loop import History, Report, train

Outcome = tuple[Result, dict[str, Array]]

HISTORY = "history.json"
VALIDATION_SHARE = 0.05  # of the frames that training passes through, forward and backward
VALIDATION_STEPS = 100


def prepare(source: Source, resources: Resources, report: Report) -> list[Outcome]:
    with computing(resources.threads):
        source.prepare(resources.cache, resources.device)
    return []


def normalised_problem(source: Source, cache: Path, device: torch.device) -> Problem:
    """The problem of a training split, with its statistics."""
    data = source.open(cache, device)
    path = source.entry(cache).fetch(
        "statistics.json", lambda draft: draft.write_text(statistics.measure(data).model_dump_json())
    )
    return source.problem().replace(statistics=Statistics.model_validate_json(path.read_bytes()))


def _in_own_units(measured: Statistics) -> Statistics:
    """Statistics that leave the predicted fields as they are."""
    channels, increment = len(measured.mean), tuple(np.multiply(measured.increment, measured.std).tolist())
    return measured.replace(mean=(0.0,) * channels, std=(1.0,) * channels, increment=increment)


def _validation(run: Run, resources: Resources) -> tuple[Callable[[Model], float] | None, int]:
    """The validation error and how often it is taken. Its size follows from the recipe, never from the clock."""
    source, recipe = run.task.valid, run.method.recipe
    if source is None or source.steps < recipe.history:
        return None, 0
    data, frames = source.open(resources.cache, resources.device), VALIDATION_SHARE * 3 * recipe.steps * recipe.batch
    steps = min(source.steps + 1 - recipe.history, VALIDATION_STEPS, max(8, int(frames / 5)))
    checks = 10 if frames >= 10 * steps * source.count else 5
    count = max(1, round(frames / (checks * steps)))

    def error(model: Model) -> float:
        # On a copy, so that measuring changes nothing in training.
        return on_a_copy(model, lambda copy: validation_error(copy, data, steps, count), math.nan)

    return error, checks


def trained_model(run: Run, resources: Resources, report: Report) -> tuple[Model, History]:
    """The run's model. It comes from the cache, and is trained into it first if need be."""
    method, entry, device = run.method, run.entry(resources.cache), resources.device
    if (recipe := run.training) is None:
        with seeded(run.seed, device):
            return method.build(run.task.test.problem()).to(device).eval(), History()

    def write(path: Path) -> None:
        problem = normalised_problem(run.task.train, resources.cache, device)
        if problem.statistics and not recipe.normalise:
            problem = problem.replace(statistics=_in_own_units(problem.statistics))
        data, validation = run.task.train.open(resources.cache, device), _validation(run, resources)
        with computing(resources.threads), seeded(run.seed, device):
            model = method.build(problem).to(device)
            windows = Windows(data, model.scaling, recipe.batch, recipe.horizon, run.seed, recipe.sampling == "pairs")
            history = train(model, windows, recipe, entry, report, *validation)
            entry.store(HISTORY, lambda draft: draft.write_text(json.dumps(vars(history))))
            weights.save(path, model, method.reference, history.seconds, method.version, run.seed)

    path = entry.fetch(weights.FILE, write)
    with entry.locked():
        entry.discard(checkpoint.FILE)
        kept = entry.find(HISTORY)
    model, seconds = weights.load(path, device, method.reference, method.version)
    return model, History(**json.loads(kept.read_bytes())) if kept else History(seconds=seconds)


def perform(runs: Sequence[Run], resources: Resources, report: Report) -> list[Outcome]:
    """Train once, and score each of `runs`, which share their weights. Each starts from the stored model."""
    outcomes = []
    for run in runs:
        with computing(resources.threads):
            model, history = trained_model(run, resources, report)
            with seeded(run.seed, resources.device):
                outcomes.append(_score(run, model, history, resources))
    return outcomes


def _planned_metric(reference: str, planned: str) -> Metric:
    found = find_metric(reference)
    if found.identity != planned:
        raise UsageError(f"the metric {reference} has changed since this run was planned; run again")
    return found.metric


def _score(run: Run, model: Model, history: History, resources: Resources) -> Outcome:
    task, device, recipe = run.task, resources.device, run.method.recipe
    # Divergence is judged against the training data's size, for the controls as for the others.
    problem = task.test.problem().replace(statistics=normalised_problem(task.train, resources.cache, device).statistics)
    data = task.test.open(resources.cache, device)
    evaluation = evaluate(
        model,
        problem,
        data,
        task.window,
        start=task.start,
        members=recipe.members,
        metrics=[_planned_metric(*metric) for metric in task.metrics.items()],
        marks=[task.ranking[0]] if task.ranking[0] else [],
    )
    diagnostics, paths = diagnose(model, data, task.window) if model.learns else ({}, {})
    evaluation.arrays |= paths
    scores, notes = studies.further_scores(task, run.method, model, resources.cache, device)
    evaluation.summary |= scores
    if run.seed:  # one seed's pictures are enough
        evaluation.arrays = without_sample(evaluation.arrays)
    costs = {
        "parameters": cost.parameter_count(model),
        "flops": cost.step_flops(model, data),
        "train_seconds": history.seconds,
    }
    if history.points:
        evaluation.arrays["history"] = np.array(history.points)
        flops = on_a_copy(model, lambda copy: estimate.training_cost(copy, recipe.replace(batch=1))[1], math.nan)
        costs |= {"train_steps": recipe.steps, "train_flops": flops * recipe.batch * recipe.steps}
        costs |= {"chosen_step": history.chosen} if recipe.select == "best" else {}
    result = _result(run).replace(
        cost=costs,
        diagnostics=diagnostics,
        weights=run.entry(resources.cache).folder.name if run.training else "",
        provenance=provenance(device) | model.provenance() | notes,
    )
    return outcome(result, evaluation)


def outcome(result: Result, evaluation: Evaluation) -> Outcome:
    result = result.replace(one_step=evaluation.one_step, summary=evaluation.summary, metrics=tuple(evaluation.curves))
    if evaluation.higher_is_better:
        result = result.replace(settings=result.settings | {"higher_is_better": list(evaluation.higher_is_better)})
    if evaluation.metric_failures:
        result = result.replace(provenance=result.provenance | {"metric_failures": evaluation.metric_failures})
    return result, {"curves": np.stack(list(evaluation.curves.values()), 1), **evaluation.arrays}


def time_alone(run: Run, scored: Outcome, key: str, resources: Resources, report: Report) -> list[Outcome]:
    """Add timings to a run's result, under `key`. Nothing else may be running."""
    task, device, (result, arrays) = run.task, resources.device, scored
    with computing(resources.threads), seeded(run.seed, device):
        model, history = trained_model(run, resources, report)
        timings = {"latency_seconds": cost.latency(model, task.test.open(resources.cache, device))}
        # Errors are compared at the end of a test rollout, so that is the solve to be repaid.
        timings["solve_seconds"] = timings["latency_seconds"] * task.steps / cost.LATENCY_STEPS
        if recipe := run.training:
            timings |= {"train_seconds": history.seconds, "data_seconds": task.train.seconds_to_make(device)}
        if recipe and any(weight.requires_grad for weight in model.parameters()):
            step = on_a_copy(model, lambda copy: estimate.time_training(copy, recipe, repeats=3), math.nan)
            timings |= {
                "epoch_seconds": step * task.train.count / recipe.batch,
                "train_seconds": step * recipe.steps,
                "peak_bytes": on_a_copy(model, lambda copy: float(estimate.training_cost(copy, recipe)[0]), math.nan),
            }
        timed = result.replace(key=key, cost=result.cost | timings, provenance=provenance(device) | model.provenance())
    return [(timed, {"curves": arrays["curves"]})]


def _result(run: Run) -> Result:
    return Result(key=run.key, model=run.method.model, seed=run.seed, settings=run.settings())


def failure(run: Run, key: str, error: str) -> Outcome:
    return _result(run).replace(key=key, status="failed", error=error), {}
