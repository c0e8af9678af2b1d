"""A task: the data that models are trained on, and how they are scored."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from bench.core.errors import UsageError
from bench.core.metric import find_metric
from bench.core.problem import Equation
from bench.core.registry import PDES, equation, pde_of
from bench.core.trajectories import Split
from bench.data.selection import Caps, open_data, select
from bench.data.simulation import Simulation
from bench.data.source import Source
from bench.evaluation.own_metrics import own_metrics
from bench.experiment.overrides import Scale, bare_options, scales, values_for
from bench.experiment.suite import Case, Suite


@dataclass(frozen=True)
class Task:
    name: str
    label: str
    train: Source
    valid: Source | None  # for learning curves and for choosing a checkpoint
    test: Source  # the validation split while tuning
    budget: Mapping[str, Any]  # the recipe keys that the scale sets: optimiser steps and batch
    metrics: Mapping[str, str]  # the user's own: the name and version of each, by its reference
    ranking: tuple[int, str] = (0, "rel_l2")  # the step and metric that models are ranked by; see TaskRecord
    start: int = 0  # the frame that test rollouts start from. It leaves room for the longest history
    origin: str = ""  # where a user's data or PDE is
    notes: Sequence[str] = ()  # of a user's data: its split, what the scale takes of it, and what was assumed
    further: tuple[Source, ...] = ()  # true data that a study scores on as well; see studies.py

    @property
    def steps(self) -> int:
        """Of a test rollout."""
        return self.test.steps - self.start

    @property
    def window(self) -> int:
        """The steps over which one-step errors, frmse and crmse are taken."""
        return min(self.train.steps, self.steps)


def task_of(name: str, case: Case, suite: Suite, scored: Split, cache: Path) -> Task:
    """A case at the suite's scale and settings. Everything is checked here, before any training."""
    task = _recorded(name, case, suite, scored, cache) if case.data else _simulated(name, case, suite)
    if scored == "test":
        return task
    if task.valid is None:
        raise UsageError(f"{case.data} has too few frames to spare any for validation")
    return replace(task, test=task.valid)


def _scale(suite: Suite, dims: int, preset: Mapping[str, Any]) -> tuple[Scale, dict[str, Any]]:
    """The amount of data, and the budget of training."""
    values = scales()[suite.scale][f"{dims}d"] | dict(preset)
    given = {key: value for key, value in (values | suite.set).items() if key in Scale.model_fields}
    return Scale.parse(given, "--set"), {key: values[key] for key in ("steps", "batch")}


def _metrics(suite: Suite) -> dict[str, str]:
    own_metrics(suite.metrics)  # refuses names that clash
    return {found.reference: found.identity for found in map(find_metric, suite.metrics)}


def _rollout_steps(wanted: int, scale: Scale, suite: Suite) -> int:
    """A scale only shortens a test rollout; --set rollout decides it."""
    return scale.rollout if scale.rollout and "rollout" in suite.set else min(wanted, scale.rollout or wanted)


def _recorded(name: str, case: Case, suite: Suite, scored: Split, cache: Path) -> Task:
    recording = open_data(case.data, case.reading)
    scale, budget = _scale(suite, len(recording.grid), {})
    rollout = _rollout_steps(case.steps or sys.maxsize, scale, suite)
    caps = Caps(scale.train, scale.valid, scale.test, scale.grid, scale.window, rollout)
    # The paper's recipe chooses nothing on validation data, so it trains on all that is not test data.
    held_out = scored == "valid" or "recipe" in suite.set or suite.set.get("select") == "best"
    data = select(recording, caps, cache, name, tuning=held_out)
    label, origin = case.label or data.name, str(recording.path)
    return Task(
        data.name, label, data.train, data.valid, data.test, budget, _metrics(suite), origin=origin, notes=data.notes
    )


def _simulated(name: str, case: Case, suite: Suite) -> Task:
    plugin = PDES.get(case.pde)
    preset, fields = plugin.cls.presets.get(suite.scale, {}), plugin.cls.model_fields
    scale, budget = _scale(suite, plugin.cls.dims, preset)
    given = bare_options(suite.set, fields) | values_for(suite.set, plugin.name)
    if clash := given.keys() & (case.train | case.test).keys():
        raise UsageError(f"the case {name} fixes {min(clash)}, so --set cannot; copy the suite and change it there")
    given = bare_options(preset, fields) | given
    train, test = (_equations(plugin.reference, given | values) for values in (case.train, case.train | case.test))
    pde = pde_of(train[0])
    values = [dict(pde_of(other)) for other in train + test]
    differing = {key for other in values for key, value in other.items() if value != values[0][key]}
    if untold := differing - {*pde.conditioning, "points", "substeps"}:
        told = ", ".join(pde.conditioning) or "nothing"
        raise UsageError(f"{min(untold)} cannot vary within the case {name}; models of {plugin.name} are told {told}")
    if "grid" in suite.set and scale.grid > pde.points:
        raise UsageError(f"grid={scale.grid} is finer than the data of {plugin.name}; also set {plugin.name}.points")
    window = min(pde.train_steps, scale.window or pde.train_steps)

    def source(split: Split, equations: tuple[Equation, ...], steps: int) -> Simulation:
        count, points = getattr(scale, split), min(scale.grid, pde.points)
        return Simulation(name=plugin.name, split=split, equations=equations, count=count, steps=steps, points=points)

    return Task(
        name,
        case.label or (plugin.label if name == plugin.name else name),
        source("train", train, window),
        source("valid", train, window),
        source("test", test, _rollout_steps(case.steps or pde.test_steps, scale, suite)),
        budget,
        _metrics(suite),
        (pde.rank_step, pde.rank_metric),
        origin=plugin.origin,
    )


def _equations(reference: str, values: dict[str, Any]) -> tuple[Equation, ...]:
    """One equation for each combination of the values that are given as lists."""
    choices = [value if isinstance(value, list) and value else [value] for value in values.values()]
    return tuple(equation(reference, dict(zip(values, chosen, strict=True))) for chosen in product(*choices))
