"""The manifest of planned runs, which gives their results a place in the tables."""

from collections.abc import Sequence

from bench.core.registry import MODELS
from bench.core.settings import digest
from bench.evaluation import evaluate
from bench.experiment.method import shared_changes
from bench.experiment.request import Request
from bench.experiment.run import VERSION, Run
from bench.experiment.selection import cases_of, role_of, variants_of
from bench.experiment.suite import Suite
from bench.experiment.task import Task
from bench.store.records import Manifest, MethodRecord, RunRecord, Skipped, TaskRecord
from bench.training.recipe import Recipe


def manifest(
    request: Request,
    reference: str,
    whole: Suite,
    suite: Suite,
    runs: Sequence[Run],
    skipped: Sequence[tuple[Run, str]],
    machine: object = None,
) -> Manifest:
    """`suite` is the part of `whole` that was asked for. Timings from unlike machines get keys of their own."""

    def here(key: str) -> str:
        return digest(key, machine) if machine else key

    tasks = {run.task.name: run.task for run in (*runs, *(run for run, _ in skipped))}
    cases = [_case(task, suite) for task in tasks.values()]
    planned = [
        RunRecord(
            case=run.task.name,
            model=run.method.name,
            seed=run.seed,
            setting=here(run.setting),
            key=here(run.key),
            protocol=_protocol(run),
        )
        for run in runs
    ]
    swept = [key for key in suite.set if key.lower() in map(str.lower, request.sweep)]
    return Manifest(
        suite=reference,
        study=suite.study,
        scale=suite.scale,
        overrides=suite.set,
        arguments=request.arguments(),
        created=0,
        cases=tuple(case.replace(identity=here(case.identity)) for case in cases),
        models=tuple(_model(name, reference, whole, suite) for name in suite.variants),
        planned=tuple(planned),
        skipped=tuple(Skipped(case=run.task.name, model=run.method.name, reason=reason) for run, reason in skipped),
        suite_cases=tuple(tasks if request.data else cases_of(whole)),
        suite_models=tuple(variants_of(whole)),
        sweep=next(iter([*swept, *request.sweep]), ""),
    )


def _case(task: Task, suite: Suite) -> TaskRecord:
    problem, case = task.test.problem(), suite.cases.get(task.name) or suite.cases[""]
    shared = {key: value for key, value in shared_changes(suite).items() if key in ("steps", "batch", "horizon")}
    budget = Recipe.parse({**task.budget, **shared}, "--set")
    training = budget.steps, budget.batch, min(budget.horizon, task.train.steps)
    start = [task.start] if task.start else []
    return TaskRecord(
        name=task.name,
        label=task.label,
        group=case.group,
        identity=digest((VERSION, evaluate.VERSION), task.train.key, task.test.key, *training, *start),
        grid=problem.grid,
        lengths=problem.lengths,
        dt=problem.dt,
        window=task.window,
        steps=task.steps,
        origin=task.origin,
        start=task.start,
        rank_step=min(task.ranking[0], task.steps),
        rank_metric=task.ranking[1],
    )


def _model(name: str, reference: str, whole: Suite, suite: Suite) -> MethodRecord:
    variant, plugin = suite.variants[name], MODELS.get(suite.variants[name].model)
    info = MethodRecord(name=name, label=plugin.label, role=role_of(plugin), base=plugin.name)
    if plugin.origin:
        info = info.replace(origin=plugin.origin, version=plugin.version)
    if whole.variants.get(name) == variant:
        info = info.replace(label=variant.label or name, role="control" if info.role == "control" else "variant")
    if any(key.startswith(f"{name}.") for case in suite.cases.values() for key in case.set):
        info = info.replace(label=f"{info.label} (tuned)", origin=reference)  # so that it stands beside the plain one
    return info


def _protocol(run: Run) -> str:
    """What decides a run's numbers apart from the user's own code, which `bench check` lets change."""
    plugin, task = MODELS.get(run.method.reference), run.task
    problem = task.train.problem()
    own_pde = problem.equation and task.origin
    if not (plugin.origin or own_pde):
        return ""
    defaults = plugin.cls.Options.model_construct().model_dump(mode="json", warnings=False)
    options = {key: value for key, value in run.method.options.items() if key not in defaults or defaults[key] != value}
    data = [(s.count, s.steps, problem.grid) if own_pde else s.key for s in (task.train, task.test)]
    scoring = {key: value for key, value in run.scoring.items() if key != "metrics"}
    return digest(VERSION, evaluate.VERSION, plugin.name, plugin.declared, options, run.training, data, scoring)
