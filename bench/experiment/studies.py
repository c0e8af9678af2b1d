"""The two studies that score a model on more than its test set: long-run statistics, and finer grids."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from bench.core.errors import UsageError
from bench.core.model import Model
from bench.core.problem import Equation, Problem
from bench.core.registry import equation, pde_of
from bench.data.simulation import Simulation
from bench.evaluation import long_run, resolution
from bench.experiment.method import Method
from bench.experiment.suite import Case, Suite
from bench.experiment.task import Task
from bench.experiment.true_runs import TrueRuns

LONG_STEPS = 6000  # where a case gives none
FACTORS = (2, 4)


def extended(task: Task, case: Case, suite: Suite) -> Task:
    """The task with the further true data that its suite's study needs."""
    if suite.study not in ("statistics", "resolution"):
        return task
    if not isinstance(test := task.test, Simulation):
        raise UsageError(f"the {suite.study} study solves the equation anew, so it needs a PDE and not --data")
    simulator, problem = pde_of(test.equations[0]), test.problem()
    if suite.study == "resolution":
        if not simulator.coarsening:
            raise UsageError(f"{task.name} is a lattice, which has no finer grid")
        return replace(task, further=tuple(_finer(test, factor) for factor in FACTORS))
    if problem.forcing or problem.mask:
        raise UsageError(f"the statistics study takes no problem with a forcing or a mask as input, as {task.name} has")
    # The case's steps are those of the long runs. The usual scores keep the problem's own, shorter, test set.
    capped = "rollout" in suite.set or test.steps < simulator.test_steps
    steps = test.steps if case.steps or capped else max(LONG_STEPS, test.steps)
    test = test.replace(steps=min(test.steps, simulator.test_steps))
    return replace(task, test=test, further=TrueRuns.of(test, steps))


def _finer(test: Simulation, factor: int) -> Simulation:
    """The test set with more points. A solver whose own grid is too coarse gets more, and more steps to match."""

    def refined(stored: Equation) -> Equation:
        if (ratio := -(-factor * test.points // stored.values["points"])) == 1:
            return stored
        return equation(stored.reference, stored.values | {k: ratio * stored.values[k] for k in ("points", "substeps")})

    return test.replace(points=factor * test.points, equations=tuple(map(refined, test.equations)))


def identity(task: Task) -> list[Any]:
    """What a run's key holds of the further data."""
    if task.further and not isinstance(task.further[0], TrueRuns):
        return [resolution.VERSION, _compared_at(task), *(source.key for source in task.further)]
    return [source.key for source in task.further]


def further_scores(
    task: Task, method: Method, model: Model, cache: Path, device: torch.device
) -> tuple[dict[str, float], dict[str, str]]:
    """What the study adds to a result's `summary`, and to its `provenance`."""
    if not task.further:
        return {}, {}
    if isinstance(task.further[0], TrueRuns):
        return _statistics(task, model, cache, device), {}
    return _resolution(task, method, model, cache, device)


def _statistics(task: Task, model: Model, cache: Path, device: torch.device) -> dict[str, float]:
    reference, second = task.further
    assert isinstance(reference, TrueRuns) and isinstance(second, TrueRuns)
    (truth, units), floor = reference.measured(cache, device), second.measured(cache, device)[0]
    data, steps = task.test.open(cache, device), reference.steps
    runs = long_run.model_runs(model, data, task.start, units, steps, reference.twin_distance)
    scores = runs.scores(truth) | {f"floor_{key}": value for key, value in floor.scores(truth).items()}
    own = truth.scores(truth)
    return (
        scores | {f"true_{key}": own[key] for key in ("autocorrelation_time", "lyapunov")} | {"long_run_steps": steps}
    )


def _compared_at(task: Task) -> int:
    return min(task.ranking[0] or task.window, task.steps)


def _resolution(
    task: Task, method: Method, model: Model, cache: Path, device: torch.device
) -> tuple[dict[str, float], dict[str, str]]:
    def moved(problem: Problem) -> Model:
        """A control has no weights to carry over, so it is built for the finer grid."""
        return model if method.learns else method.build(problem).to(device).eval()

    step, scores, notes = _compared_at(task), dict[str, float](), dict[str, str]()
    found = {"x1": resolution.errors(resolution.itself, model, task.test.open(cache, device), task.start, step)}
    for factor, source in zip(FACTORS, task.further, strict=True):
        data = source.open(cache, device)
        both, refusal = resolution.on_finer_grid(model, partial(moved, source.problem()), data, task.start, step)
        found |= {f"x{factor}_{way}": values for way, values in both.items()}
        if refusal:
            notes.setdefault("cannot_change_grid", refusal)
    for name, (first, last) in found.items():
        scores |= {f"rel_l2_{name}": last, f"first_step_{name}": first}
    return scores, notes
