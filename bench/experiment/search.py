"""The search that every model gets, on Optuna. It sees training and validation data only.

The sampler is seeded and every trial is a stored run, so a search that is stopped replays to where it was.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import optuna
from optuna.trial import TrialState

from bench.core.errors import MissingSetting, UsageError
from bench.core.registry import MODELS
from bench.experiment import feasibility, overrides
from bench.experiment.experiment import Experiment
from bench.experiment.method import method_of
from bench.experiment.plan import chosen_suites, owners_of, pairings
from bench.experiment.request import Request
from bench.experiment.resources import Resources
from bench.experiment.run import Run
from bench.experiment.space import Space, extremes, grid_size, space_of, value_of
from bench.experiment.suite import Case, Suite

TRIALS = 12
ROUND = 4  # trials that are proposed together, whatever the number of workers
PILOT_SHARE, PILOT_LEAST = 0.2, 20  # a trial first trains for this share of the steps, if that is enough to judge by


@dataclass
class Search:
    """The trials of one model on one task."""

    first: Run  # with the settings as they were given
    suite: Suite
    case: tuple[str, Case]
    space: Space
    study: optuna.Study
    errors: list[tuple[dict[str, Any], float | None]] = field(default_factory=list)  # None for a pruned trial

    @property
    def best(self) -> tuple[dict[str, Any], float] | None:
        finite = [(values, error) for values, error in self.errors if error is not None and math.isfinite(error)]
        return min(finite, key=lambda trial: trial[1], default=None)

    def run(self, values: Mapping[str, Any]) -> Run:
        name, given = self.first.method.name, self.case[1].set | self.suite.set
        suite = self.suite.replace(set=given | {f"{name}.{key}": value for key, value in values.items()})
        return replace(self.first, method=method_of(name, self.suite.variants[name], self.first.task, suite))


def searches(request: Request, resources: Resources, given: Space, use_default: bool) -> list[Search]:
    """One for each model that learns, on each task. Every value of the space is checked here."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    request, found = replace(request, scored="valid"), []
    for *_, suite in chosen_suites(request):
        spaces = overrides.standard(dict(given), *owners_of(suite.variants, suite.cases.values()))
        options = (MODELS.get(variant.model).cls.Options.model_fields for variant in suite.variants.values())
        searchable = {*overrides.RECIPE_KEYS, *(name for names in options for name in names)}
        for key in spaces:
            if key not in searchable and key.rpartition(".")[0] not in {*MODELS.names(), *suite.variants}:
                raise UsageError(
                    f"{key} changes the task, and trials must share theirs; compare its values with --sweep"
                )
        if both := [key.rpartition(".")[2] for key in spaces if any(_overlap(key, other) for other in suite.set)]:
            raise UsageError(f"the search sets {min(both)} itself; give its values with --space, and no --set")
        found += _completed(suite, request, resources, spaces, use_default)
    if not found:
        raise UsageError("none of these models learns on these tasks, so there is nothing to choose")
    for search in found:
        ends = {key: extremes(distribution) for key, distribution in search.space.items()}
        tried = [search.run({key: value}) for key, values in ends.items() for value in values]
        # Trials with different histories are judged on the same target frames.
        start = max(run.method.recipe.history for run in [search.first, *tried]) - 1
        search.first = replace(search.first, task=replace(search.first.task, start=start))
    return found


def _overlap(first: str, second: str) -> bool:
    """Whether two keys set the same thing for some model."""
    (one, _, name), (other, _, same) = first.rpartition("."), second.rpartition(".")
    return name == same and (one == other or not {"", overrides.TRAINING}.isdisjoint((one, other)))


def _completed(suite: Suite, request: Request, resources: Resources, spaces: Space, use_default: bool) -> list[Search]:
    """The searches of a suite. An argument that has no default starts from the first value of its space."""
    found = []
    try:
        for named, (_, task, methods) in zip(
            suite.cases.items(), pairings(suite, request, resources.cache), strict=True
        ):
            feasibility.check_data(task, resources)
            for run in (Run(task, method, 0) for method in methods):
                if run.method.learns and not feasibility.objection(run, resources):
                    found.append(Search(run, suite, named, space_of(run, suite, spaces, use_default), _study()))
    except MissingSetting as missing:
        key = f"{missing.owner}.{missing.key}"
        if key in suite.set or (values := spaces.get(key, spaces.get(missing.key))) is None:
            raise
        suite = suite.replace(set=suite.set | {key: extremes(values)[0]})
        return _completed(suite, request, resources, spaces, use_default)
    return found


def _study() -> optuna.Study:
    sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=ROUND, constant_liar=True)
    return optuna.create_study(sampler=sampler, pruner=optuna.pruners.MedianPruner(n_startup_trials=ROUND - 1))


def _error(run: Run, resources: Resources) -> float:
    """Rel.L2 averaged over a validation rollout. A run that failed or diverged loses."""
    result = resources.store.result(run.key)
    if result is None or result.status == "failed" or result.summary["diverged"]:
        return math.inf
    return float(resources.store.curves(run.key)[:, result.metrics.index("rel_l2")].mean())


def conduct(
    found: Sequence[Search], trials: int, resources: Resources, carry_out: Callable[[Experiment], object]
) -> None:
    """Give each search so many trials. `carry_out` does the runs of one round."""
    for search in found:
        if grid_size(search.space) <= trials:  # small enough to try all of it
            for drawn in product(*(getattr(values, "choices", ()) for values in search.space.values())):
                search.study.enqueue_trial(dict(zip(search.space, drawn, strict=True)))

    def errors(runs: Sequence[Run]) -> list[float]:
        if runs:
            carry_out(Experiment(resources, {run.key: run for run in runs}))
        return [_error(run, resources) for run in runs]

    for done in range(0, trials, ROUND):
        asked = []
        for search in found:
            size = grid_size(search.space)
            for number in range(done, int(min(done + ROUND, trials, size if size <= trials else trials))):
                # The first trial of a sampled search is the model as it was given, so tuning never ends worse.
                trial = search.study.ask({} if number == 0 and size > trials else dict(search.space))
                values = {key: value_of(search.space[key], drawn) for key, drawn in trial.params.items()}
                asked.append((search, trial, values, search.run(values)))
        pilots = [(search, trial, _pilot(run)) for search, trial, _, run in asked if grid_size(search.space) > trials]
        pilots = [pilot for pilot in pilots if pilot[2].method.recipe.steps >= PILOT_LEAST]
        for (_, trial, _), error in zip(pilots, errors([run for *_, run in pilots]), strict=True):
            trial.report(min(error, 1e30), 0)
        kept = [entry for entry in asked if not entry[1].should_prune()]
        scores = dict(zip((entry[1] for entry in kept), errors([entry[3] for entry in kept]), strict=True))
        for search, trial, values, _ in asked:
            search.errors.append((values, scores.get(trial)))
            if trial in scores:
                search.study.tell(trial, math.log(max(scores[trial], math.ulp(0))))
            else:
                search.study.tell(trial, state=TrialState.PRUNED)


def _pilot(run: Run) -> Run:
    recipe = run.method.recipe
    return replace(run, method=replace(run.method, recipe=recipe.replace(steps=round(PILOT_SHARE * recipe.steps))))
