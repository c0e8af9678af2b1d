"""The learning-rate search that every model gets. It sees training and validation data only."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from bench.core.errors import UsageError
from bench.core.registry import MODELS
from bench.planning.request import Request
from bench.planning.suite import Suite, Variant, load
from bench.store.results import Cell
from bench.study.session import Resources, Session

RATES = (1e-3, 3e-3, 1e-2)


@dataclass(frozen=True)
class Trials:
    model: str
    dims: int
    errors: dict[float, float]  # by rate

    @property
    def best(self) -> float | None:
        rate = min(self.errors, key=self.errors.__getitem__)
        return rate if math.isfinite(self.errors[rate]) else None


def _trial(model: str, rate: float) -> str:
    return f"{model}@{rate!r}"


def search(request: Request, resources: Resources, rates: Sequence[float]) -> Session:
    """The runs that try each rate for each of the request's models, by default all that learn."""
    if any(key.lower().rpartition(".")[2] == "lr" for key in request.overrides):
        raise UsageError("the search sets lr itself; give its rates with --rate")
    plugins = [MODELS.get(name) for name in request.models or MODELS.names()]
    plugins = [plugin for plugin in plugins if plugin.cls.learns and (request.models or plugin.cls.role != "variant")]
    if not plugins:
        raise UsageError("none of these models learns, so there is no rate to choose")
    variants = {
        _trial(plugin.name, rate): Variant(model=plugin.reference, options={"lr": rate})
        for plugin in plugins
        for rate in rates
    }
    suite = Suite(models=[], variants=variants, pdes=load("long-horizon")[1].pdes)
    return Session(replace(request, models=(), scored="valid"), resources, members=[("tune", suite)])


def _log_error(cell: Cell) -> float:
    """Of Rel.L2 averaged over a validation rollout. A run that failed or diverged loses."""
    if cell.failed or cell.missing or cell.curve("diverged").any():
        return math.inf
    return math.log(cell.curve("rel_l2").mean() or math.ulp(0))


def outcome(session: Session, rates: Sequence[float]) -> list[Trials]:
    """For each model and dimension, the geometric mean of the error over the PDEs."""
    (study,) = session.studies()
    found = []
    for dims in sorted({len(case.grid) for case in study.cases}):
        for model in dict.fromkeys(info.base for info in study.models):
            cases = [
                c.name for c in study.cases if len(c.grid) == dims and (c.name, _trial(model, rates[0])) in study.cells
            ]
            if cases:
                logs = {rate: [_log_error(study.cells[case, _trial(model, rate)]) for case in cases] for rate in rates}
                found.append(Trials(model, dims, {rate: math.exp(fmean(values)) for rate, values in logs.items()}))
    return found
