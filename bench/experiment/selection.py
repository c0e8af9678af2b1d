"""Which of a suite's cases and models a request names."""

from collections.abc import Sequence

from bench.core.errors import UsageError
from bench.core.model import Model, Role
from bench.core.registry import MODELS, PDES, Plugin
from bench.experiment.request import Request
from bench.experiment.suite import Case, Suite, Variant


def cases_of(suite: Suite) -> dict[str, Case]:
    return {PDES.get(reference).name: Case(pde=reference) for reference in suite.pdes} | suite.cases


def requested_cases(request: Request, suite: Suite, alone: bool) -> dict[str, Case]:
    """By name. That of --data is empty, since the data gives it."""
    # A suite that fixes coefficients is about its own PDEs. In a group of suites, options only narrow.
    takes_any = alone and not any(case.train or case.test for case in suite.cases.values())
    if request.data and not takes_any:
        raise UsageError(f"the suite {request.suite} is about its own PDEs; run --data with one such as long-horizon")
    cases, chosen = cases_of(suite), dict[str, Case]()
    for reference in request.pdes:
        matches = {name: case for name, case in cases.items() if name.lower() == reference.lower()}
        if not matches or reference.lower() in PDES.names():
            plugin = PDES.get(reference)
            matches |= {name: case for name, case in cases.items() if case.pde and PDES.get(case.pde) == plugin}
            if not matches and takes_any:
                matches = {plugin.name: Case(pde=reference)}
        if clash := [name for name, case in matches.items() if chosen.setdefault(name, case) != case]:
            raise UsageError(f"two PDEs are named {clash[0]!r}; give one class another `name`")
    return chosen | {"": request.data_case()} if request.data else chosen if request.pdes else cases


def role_of(plugin: Plugin[Model]) -> Role:
    """A user's subclass of one of the paper's models is not one of the paper's models."""
    return plugin.cls.role if plugin.name in MODELS.built_in else vars(plugin.cls).get("role", "extra")


def _plain(references: Sequence[str]) -> dict[str, Variant]:
    """Registered models as they are, by name."""
    named: dict[str, Variant] = {}
    for plugin in map(MODELS.get, references):
        if named.setdefault(plugin.name, Variant(model=plugin.reference)).model != plugin.reference:
            raise UsageError(f"two models are named {plugin.name!r}; give one class another `name`")
    return named


def variants_of(suite: Suite) -> dict[str, Variant]:
    """Every row of the suite, by name: its models as they are, then its own variants."""
    names = suite.models
    if names is None:
        every = [plugin for plugin in map(MODELS.get, MODELS.names()) if plugin.cls.in_default_suites]
        names = [plugin.name for role in ("paper", "extra", "control") for plugin in every if role_of(plugin) == role]
    own = {name.lower() for name in suite.variants}
    return _plain([name for name in names if name.lower() not in own]) | suite.variants


def requested_variants(request: Request, suite: Suite, alone: bool) -> dict[str, Variant]:
    """Those that --model names; naming a model also names the suite's variants of it."""
    rows, chosen = variants_of(suite), dict[str, Variant]()
    for reference in request.models:
        matches = {name: row for name, row in rows.items() if name.lower() == reference.lower()}
        if not matches or any(name == MODELS.get(row.model).name for name, row in matches.items()):
            plugin = MODELS.get(reference)
            matches = {name: row for name, row in rows.items() if MODELS.get(row.model) == plugin}
            if alone or suite.models is None:
                matches.setdefault(plugin.name, Variant(model=plugin.reference))
        if clash := [name for name, row in matches.items() if chosen.setdefault(name, row) != row]:
            raise UsageError(f"two models are named {clash[0]!r}; give one class another `name`")
    return chosen if request.models else rows
