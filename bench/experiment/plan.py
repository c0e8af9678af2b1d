"""From a request to its runs. Every name and value is checked here, before anything is computed."""

import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from bench.core.errors import UsageError
from bench.core.registry import MODELS, PDES
from bench.experiment import estimate, feasibility, limits, listing, overrides, studies
from bench.experiment.experiment import Experiment
from bench.experiment.method import Method, method_of
from bench.experiment.request import Request
from bench.experiment.resources import Resources
from bench.experiment.run import Run
from bench.experiment.selection import requested_cases, requested_variants
from bench.experiment.suite import Case, Suite, Variant
from bench.experiment.task import Task, task_of


def chosen_suites(request: Request) -> list[tuple[str, Suite, Suite]]:
    """Each suite that the request takes runs from: its name, the whole of it, and the part that is asked for.

    In the part, `cases` and `variants` hold every task and model, and `set` holds all settings.
    """
    members, parts = request.members(), []
    for reference, whole in members:
        cases = requested_cases(request, whole, len(members) == 1)
        variants = requested_variants(request, whole, len(members) == 1)
        if cases and variants:
            part = whole.replace(pdes=[], cases=cases, models=[], variants=variants)
            parts += [(reference, whole, suite) for suite in request.applied(part)]
    if not parts:
        raise UsageError(f"the suite {request.suite} has no case for the PDEs and models asked for")
    limits.check("the number of runs", sum(len(s.cases) * len(s.variants) * s.seeds for *_, s in parts), limits.RUNS)
    variants = {name: variant for *_, suite in parts for name, variant in suite.variants.items()}
    owners = owners_of(variants, [case for *_, suite in parts for case in suite.cases.values()])

    def standard(suite: Suite) -> Suite:
        cases = {name: case.replace(set=overrides.standard(case.set, *owners)) for name, case in suite.cases.items()}
        values = overrides.standard(suite.set, *owners)
        return suite.replace(cases=cases, set={k: v for k, v in values.items() if (k, v) != ("recipe", "paper")})

    return [(reference, whole, standard(suite)) for reference, whole, suite in parts]


def owners_of(
    variants: Mapping[str, Variant], cases: Collection[Case]
) -> tuple[dict[str, list[str]], list[str], dict[str, list[str]]]:
    """The arguments of `overrides.standard`."""
    models = {name: MODELS.get(variant.model) for name, variant in variants.items()}
    models |= {plugin.name: plugin for plugin in models.values()}
    pdes = {plugin.name: plugin for plugin in (PDES.get(case.pde) for case in cases if case.pde)}
    options = {name: list(plugin.cls.model_fields) for name, plugin in (PDES.built_in | pdes).items()}
    owners = dict(options)
    for name, plugin in (MODELS.built_in | models).items():
        options[name] = list(plugin.cls.Options.model_fields)
        takes_any = [overrides.ANY] if plugin.cls.Options.model_config.get("extra") == "allow" else []
        owners[name] = [*options[name], *overrides.RECIPE_KEYS, *takes_any]
    own = [plugin.name for plugin in models.values() if plugin.origin] + [name for name in pdes if pdes[name].origin]
    return owners, [*pdes, *models], {name: options[name] for name in own}


def pairings(suite: Suite, request: Request, cache: Path) -> Iterator[tuple[Case, Task, list[Method]]]:
    """Each task of a chosen suite, with the methods that meet it."""
    names = set()
    for name, case in suite.cases.items():
        here = suite.replace(set=case.set | suite.set)
        task = studies.extended(task_of(name, case, here, request.scored, cache), case, here)
        if task.name in names:
            raise UsageError(f"the data and a case are both named {task.name}; rename one")
        names.add(task.name)
        yield case, task, [method_of(row, variant, task, here) for row, variant in suite.variants.items()]


def one_task(request: Request, cache: Path) -> Task:
    """The single task that a request names, as `bench run` would use it."""
    found = [(name, case, suite) for *_, suite in chosen_suites(request) for name, case in suite.cases.items()]
    if len(found) > 1:
        names = ", ".join(name or request.data for name, *_ in found)
        raise UsageError(f"name one case with --pde or --data; this request has {names:.200}")
    return task_of(*found[0], request.scored, cache)


def plan(request: Request, resources: Resources, thorough: bool = False) -> Experiment:
    """Plan and check everything, and write nothing. With `thorough`, users' models are timed too."""
    suites = chosen_suites(request)
    paired = [list(pairings(suite, request, resources.cache)) for *_, suite in suites]
    # All methods are scored on the same target frames, so rollouts start where the longest history ends.
    history: dict[str, int] = {}
    for _, task, methods in (pairing for pairs in paired for pairing in pairs):
        feasibility.check_data(task, resources)
        history[task.name] = max(history.get(task.name, 1), *(method.recipe.history for method in methods))
        if history[task.name] > task.test.steps:
            frames = f"the test trajectories of {task.name} have {task.test.steps + 1} frames"
            raise UsageError(f"history={history[task.name]} leaves nothing to predict: {frames}")
    experiment, objections = Experiment(resources, thorough=thorough), dict[str, str]()
    for (reference, whole, suite), pairs in zip(suites, paired, strict=True):
        runs, skipped = [], []
        for _, task, methods in pairs:
            task = replace(task, start=history[task.name] - 1)
            experiment.notes += [
                line for note in task.notes if (line := f"{task.name}: {note}") not in experiment.notes
            ]
            for first in (Run(task, method, 0) for method in methods):
                if (kind := estimate.kind_of(first)) not in objections and not resources.store.is_done(first.key):
                    objections[kind] = feasibility.objection(first, resources)
                if objections.get(kind):
                    skipped.append((first, objections[kind]))
                else:
                    runs += [first, *(replace(first, seed=s) for s in range(1, suite.seeds if first.training else 1))]
        machine = resources.machine if suite.timed else None
        manifest = listing.manifest(request, reference, whole, suite, runs, skipped, machine)
        experiment.manifests.append(manifest.replace(created=time.time()))
        experiment.runs |= {run.key: run for run in runs}
        experiment.timed |= {row.key: run for row, run in zip(manifest.planned, runs, strict=True) if suite.timed}
    if not experiment.runs:
        skip = experiment.manifests[0].skipped[0]
        raise UsageError(f"{skip.model} cannot run on {skip.case}: {skip.reason}")
    return experiment
