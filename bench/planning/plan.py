"""From a request to its runs. Every name and value is checked here, before anything is computed."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.core.errors import UsageError, choose
from bench.core.registry import MODELS, PDES
from bench.core.settings import digest
from bench.core.trajectories import Split
from bench.planning import suite as suites
from bench.planning.cases import Material, simulated
from bench.planning.entrants import Entrant, chosen_entrants, entrants_of, option_keys
from bench.planning.feasibility import Feasibility
from bench.planning.overrides import Overrides, scales
from bench.planning.recorded import recorded
from bench.planning.request import Request, cases_of, requested_cases
from bench.planning.runs import Run
from bench.planning.suite import Case, Suite
from bench.store.records import Manifest, Planned, Skipped

MAX_SEEDS = 10_000


@dataclass
class Plan:
    manifests: list[Manifest] = field(default_factory=list)
    runs: dict[str, Run] = field(default_factory=dict)  # by key
    timed: dict[str, Run] = field(default_factory=dict)  # by the key of the result with timings
    notes: list[str] = field(default_factory=list)  # how users' data is used

    def merge(self, other: "Plan") -> None:
        self.manifests += other.manifests
        self.runs |= other.runs
        self.timed |= other.timed
        self.notes += other.notes


def _keys(entrants: Iterable[Entrant], cases: Iterable[Case]) -> tuple[dict[str, list[str]], list[str]]:
    """The keys that --set knows, by the model or PDE that owns them; and the owners that are in use."""
    used = {name: option_keys(one.plugin) for one in entrants for name in (one.info.name, one.plugin.name)}
    used |= {pde.name: list(pde.cls.model_fields) for pde in (PDES.get(case.pde) for case in cases if case.pde)}
    owners = {name: option_keys(plugin) for name, plugin in MODELS.built_in.items()}
    owners |= {name: list(plugin.cls.model_fields) for name, plugin in PDES.built_in.items()}
    return owners | used, list(used)


def _materials(cases: dict[str, Case], scale: str, overrides: Overrides, scored: Split, cache: Path) -> list[Material]:
    materials = [
        recorded(name, case, scale, overrides, scored, cache)
        if case.data
        else simulated(name, case, scale, overrides, scored)
        for name, case in cases.items()
    ]
    if len({material.name for material in materials}) < len(materials):
        raise UsageError(f"the data and a case are both named {materials[-1].name}; rename one")
    return materials


def one_material(request: Request, cache: Path) -> Material:
    """The data of the single case that a request names, as `bench run` would use it."""
    members = list(suites.members(request.suite))
    found = [(suite, cases) for _, suite in members if (cases := requested_cases(request, suite, len(members) == 1))]
    if len(names := [name or request.data for _, cases in found for name in cases]) != 1:
        raise UsageError(f"name one case with --pde or --data; this request has {', '.join(names) or 'none'}")
    suite, cases = found[0]
    overrides = Overrides(suite.set | dict(request.overrides), *_keys(entrants_of(suite), cases.values()))
    scale = choose("scale", request.scale or suite.scale, scales())
    return _materials(cases, scale, overrides, request.scored, cache)[0]


def make_plan(request: Request, feasibility: Feasibility, members: Sequence[tuple[str, Suite]] = ()) -> Plan:
    """Plan the request's suite, or `members` in its place."""
    if request.seeds is not None and request.seeds not in range(1, MAX_SEEDS + 1):
        raise UsageError(f"--seeds must be a count from 1 to {MAX_SEEDS}, not {request.seeds}")
    members = members or list(suites.members(request.suite))
    alone, parts = len(members) == 1, []
    for reference, suite in members:
        cases = requested_cases(request, suite, alone)
        entrants = chosen_entrants(entrants_of(suite), request.models, alone or suite.models is None)
        if cases and entrants:
            parts.append((reference, suite, cases, entrants))
    if not parts:
        raise UsageError(f"the suite {request.suite} has no case for the PDEs and models asked for")
    owners, used = _keys((e for part in parts for e in part[3]), (c for part in parts for c in part[2].values()))
    plan = Plan()
    for reference, suite, cases, entrants in parts:
        scale = choose("scale", request.scale or suite.scale, scales())
        overrides = Overrides(suite.set | dict(request.overrides), owners, used)
        materials = _materials(cases, scale, overrides, request.scored, feasibility.place.cache)
        suite = suite.replace(scale=scale, seeds=request.seeds or suite.seeds)
        plan.merge(_plan_suite(reference, suite, materials, entrants, overrides, feasibility, request.arguments()))
    if not plan.runs:
        skip = plan.manifests[0].skipped[0]
        raise UsageError(f"{skip.model} cannot run on {skip.case}: {skip.reason}")
    return plan


def _plan_suite(
    reference: str,
    suite: Suite,
    materials: Sequence[Material],
    entrants: Sequence[Entrant],
    overrides: Overrides,
    feasibility: Feasibility,
    arguments: tuple[str, ...],
) -> Plan:
    plan, planned, skipped = Plan(), [], []
    for material in materials:
        problem = material.train.problem()
        plan.notes += [f"{material.name}: {note}" for note in material.notes]
        for entrant in entrants:
            recipe = entrant.recipe(material, suite.scale, problem.dims, overrides)
            place = {"case": material.name, "model": entrant.info.name}
            runs = recipe.runs(suite.seeds)
            if reason := feasibility.objection(runs, problem):
                skipped.append(Skipped(**place, reason=reason))
                continue
            for run in runs:
                plan.runs[run.key] = run
                key, setting = run.key, run.setting
                if suite.timed:  # timings from unlike machines must not meet in one table
                    key, setting = (digest(part, feasibility.machine) for part in (key, setting))
                    plan.timed[key] = run
                planned.append(Planned(**place, seed=run.seed, setting=setting, key=key))
    cases = [material.info() for material in materials]
    if suite.timed:
        cases = [case.replace(identity=digest(case.identity, feasibility.machine)) for case in cases]
    manifest = Manifest(
        suite=reference,
        study=suite.study,
        scale=suite.scale,
        overrides=overrides.values,
        arguments=arguments,
        created=time.time(),
        cases=tuple(cases),
        models=tuple(entrant.info for entrant in entrants),
        planned=tuple(planned),
        skipped=tuple(skipped),
        suite_cases=tuple([case.name for case in cases] if arguments else cases_of(suite)),
        suite_models=tuple(entrant.info.name for entrant in entrants_of(suite)),
    )
    plan.manifests.append(manifest)
    return plan
