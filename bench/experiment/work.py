"""The work that one process does for a run: data, scores and timings, and the result that holds them."""

import math
from collections.abc import Sequence

import numpy as np

from bench.accel import probes
from bench.core.errors import UsageError
from bench.core.metric import Metric, find_metric
from bench.core.model import Model
from bench.core.trajectories import Array
from bench.data.source import Source
from bench.evaluation import cost
from bench.evaluation.diagnostics import diagnose
from bench.evaluation.evaluate import Evaluation, evaluate
from bench.evaluation.isolation import on_a_copy
from bench.evaluation.samples import without_sample
from bench.experiment import estimate, studies
from bench.experiment.fitting import normalised_problem, trained_model
from bench.experiment.provenance import provenance
from bench.experiment.resources import Resources
from bench.experiment.run import Run
from bench.store.records import Result
from bench.system.devices import computing
from bench.system.randomness import seeded
from bench.training.loop import History, Report

Outcome = tuple[Result, dict[str, Array]]


def prepare(source: Source, resources: Resources, report: Report) -> list[Outcome]:
    with computing(resources.threads):
        source.prepare(resources.cache, resources.device)
    return []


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
    """Add timings to a run's result, under `key`. Nothing else may be running.

    Our quick paths serve some architectures better than others, so all are timed on torch's own operations.
    """
    task, device, (result, arrays) = run.task, resources.device, scored
    with computing(resources.threads), seeded(run.seed, device):
        model, history = trained_model(run, resources, report)
    with computing(resources.threads), seeded(run.seed, device), probes.plain():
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
