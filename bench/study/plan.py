"""From a request to its runs. Every name and value is checked here, before anything is computed."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.core.errors import UsageError, choose
from bench.core.model import Model
from bench.core.registry import MODELS, PDES, Plugin
from bench.core.settings import digest
from bench.core.trajectories import Split
from bench.data.readers.reading import Reading
from bench.study import suite as suites
from bench.study.cases import Material, simulated
from bench.study.feasibility import Feasibility
from bench.study.overrides import Overrides, scales
from bench.study.recorded import recorded
from bench.study.records import Manifest, ModelInfo, Planned, Skipped
from bench.study.runs import Recipe, Run
from bench.study.suite import Case, Suite, Variant
from bench.training.step import Training

MAX_SEEDS = 10_000


@dataclass(frozen=True)
class Request:
    suite: str = "long-horizon"
    scale: str | None = None  # by default the suite's
    pdes: Sequence[str] = ()
    models: Sequence[str] = ()
    seeds: int | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    scored: Split = "test"
    data: str = ""  # a user's file or folder; with it, only the PDEs that are named run
    reading: Reading = field(default_factory=Reading)

    def data_case(self) -> Case:
        return Case(data=self.data, **dict(self.reading))

    def arguments(self) -> tuple[str, ...]:
        """The options that bring the user's data back when the command is repeated."""
        if not self.data:
            return ()
        pdes = [word for pde in self.pdes for word in ("--pde", pde)]
        return *pdes, "--data", self.data, *self.reading.arguments()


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


@dataclass(frozen=True)
class Entrant:
    """A row of the tables: a registered model, or a suite's variant of one."""

    info: ModelInfo
    plugin: Plugin[Model]
    options: Mapping[str, Any]

    @classmethod
    def of(cls, reference: str, name: str = "", variant: Variant | None = None) -> "Entrant":
        plugin = MODELS.get(reference)
        role = "variant" if variant and plugin.cls.role != "control" else plugin.cls.role
        label = variant.label or name if variant else plugin.label
        info = ModelInfo(name=name or plugin.name, label=label, role=role, base=plugin.name)
        return cls(info, plugin, variant.options if variant else {})

    def recipe(self, material: Material, scale: str, dims: int, overrides: Overrides) -> Recipe:
        plugin, keys = self.plugin, option_keys(self.plugin)
        values = plugin.cls.preset(scale, dims) | overrides.of(keys, plugin.name) | dict(self.options)
        values |= {key: overrides.values[own] for key in keys if (own := f"{self.info.name}.{key}") in overrides.values}
        budget = material.scale.model_dump(include=set(Training.model_fields))
        budget |= {"horizon": material.horizon, "lr": values.pop("lr", material.scale.lr)}
        return Recipe(
            model=plugin.name,
            reference=plugin.reference,
            version=plugin.version,
            options=plugin.cls.Options.parse(values, self.info.name).model_dump(mode="json"),
            training=Training.parse(budget, self.info.name) if plugin.cls.learns else None,
            train=material.train,
            test=material.test,
        )


def option_keys(plugin: Plugin[Model]) -> list[str]:
    return [*plugin.cls.Options.model_fields, "lr"]


def _entrants(suite: Suite) -> list[Entrant]:
    names = suite.models
    if names is None:
        every = [Entrant.of(name) for name in MODELS.names()]
        roles = ["paper", "extra", "control"]
        names = [entrant.info.name for role in roles for entrant in every if entrant.info.role == role]
    own = {name.lower() for name in suite.variants}
    listed = [Entrant.of(name) for name in names if name.lower() not in own]
    return listed + [Entrant.of(variant.model, name, variant) for name, variant in suite.variants.items()]


def _chosen_entrants(entrants: list[Entrant], wanted: Sequence[str], may_add: bool) -> list[Entrant]:
    """Those that --model names; naming a model also names the suite's variants of it."""
    chosen: dict[str, Entrant] = {}
    for reference in wanted:
        matches = [entrant for entrant in entrants if entrant.info.name.lower() == reference.lower()]
        if not matches or matches[0].info.name == matches[0].info.base:
            own = Entrant.of(reference)
            matches = [entrant for entrant in entrants if entrant.plugin == own.plugin]
            matches += [own] * (may_add and own not in matches)
        for entrant in matches:
            if chosen.setdefault(entrant.info.name, entrant) != entrant:
                raise UsageError(f"two models are named {entrant.info.name!r}; give one class another `name`")
    return list(chosen.values()) if wanted else list({entrant.info.name: entrant for entrant in entrants}.values())


def _cases(suite: Suite) -> dict[str, Case]:
    return {PDES.get(reference).name: Case(pde=reference) for reference in suite.pdes} | suite.cases


def _chosen_cases(cases: dict[str, Case], wanted: Sequence[str], may_add: bool) -> dict[str, Case]:
    chosen: dict[str, Case] = {}
    for reference in wanted:
        matches = {name: case for name, case in cases.items() if name.lower() == reference.lower()}
        if not matches or reference.lower() in PDES.names():
            plugin = PDES.get(reference)
            matches |= {name: case for name, case in cases.items() if case.pde and PDES.get(case.pde) == plugin}
            matches = matches or ({plugin.name: Case(pde=reference)} if may_add else {})
        chosen |= matches
    return chosen if wanted else cases


def _requested_cases(request: Request, suite: Suite, alone: bool) -> dict[str, Case]:
    """By name. That of --data is empty, since the data gives it."""
    # A suite that fixes coefficients is about its own PDEs. In a group of suites, options only narrow.
    takes_any = alone and not any(case.train or case.test for case in suite.cases.values())
    cases = _chosen_cases(_cases(suite), request.pdes, takes_any)
    if not request.data:
        if words := request.reading.arguments():
            raise UsageError(f"{words[0]} says how to read --data, and there is none; --set changes a PDE")
        return cases
    if not takes_any:
        raise UsageError(f"the suite {request.suite} is about its own PDEs; run --data with one such as long-horizon")
    return (cases if request.pdes else {}) | {"": request.data_case()}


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
    found = [(suite, cases) for _, suite in members if (cases := _requested_cases(request, suite, len(members) == 1))]
    if len(names := [name or request.data for _, cases in found for name in cases]) != 1:
        raise UsageError(f"name one case with --pde or --data; this request has {', '.join(names) or 'none'}")
    suite, cases = found[0]
    overrides = Overrides(suite.set | dict(request.overrides), *_keys(_entrants(suite), cases.values()))
    scale = choose("scale", request.scale or suite.scale, scales())
    return _materials(cases, scale, overrides, request.scored, cache)[0]


def make_plan(request: Request, feasibility: Feasibility, members: Sequence[tuple[str, Suite]] = ()) -> Plan:
    """Plan the request's suite, or `members` in its place."""
    if request.seeds is not None and not 1 <= request.seeds <= MAX_SEEDS:
        raise UsageError(f"--seeds must be from 1 to {MAX_SEEDS}, not {request.seeds}")
    members = members or list(suites.members(request.suite))
    alone, parts = len(members) == 1, []
    for reference, suite in members:
        cases = _requested_cases(request, suite, alone)
        entrants = _chosen_entrants(_entrants(suite), request.models, alone or suite.models is None)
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
        suite_cases=tuple([case.name for case in cases] if arguments else _cases(suite)),
        suite_models=tuple(entrant.info.name for entrant in _entrants(suite)),
    )
    plan.manifests.append(manifest)
    return plan
