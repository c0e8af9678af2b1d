"""A run's trained model: from the cache, or trained into it."""

import json
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from bench.core.model import Model
from bench.core.problem import Problem, Statistics
from bench.data import statistics
from bench.data.source import Source
from bench.data.windows import Windows
from bench.evaluation.isolation import on_a_copy
from bench.evaluation.validation import validation_error
from bench.experiment.resources import Resources
from bench.experiment.run import Run
from bench.system.devices import computing
from bench.system.randomness import seeded
from bench.training import checkpoint, weights
from bench.training.loop import History, Report, train

HISTORY = "history.json"
VALIDATION_SHARE = 0.05  # of the frames that training passes through, forward and backward
VALIDATION_STEPS = 100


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
