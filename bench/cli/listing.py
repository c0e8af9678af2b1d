"""bench list"""

import inspect
from collections.abc import Iterator
from typing import Annotated

import typer

Rows = Iterator[tuple[str, ...]]


def _first_line(cls: type) -> str:
    """The class's own summary, or else its file's."""
    return (vars(cls).get("__doc__") or inspect.getdoc(inspect.getmodule(cls)) or "").partition("\n")[0]


def _models() -> Rows:
    from bench.core.registry import MODELS

    yield "name", "role", "what it is", "options"
    for plugin in map(MODELS.get, MODELS.names()):
        yield plugin.name, plugin.cls.role, _first_line(plugin.cls), ", ".join(plugin.cls.Options.model_fields)


def _pdes() -> Rows:
    from bench.core.pde import PDE
    from bench.core.registry import PDES

    yield "name", "axes", "what it is", "defaults"
    for plugin in map(PDES.get, PDES.names()):
        values = dict(plugin.cls.parse({}, plugin.name))
        shown = {key: values[key] for key in [*(key for key in values if key not in PDE.model_fields), "length", "dt"]}
        defaults = ", ".join(f"{key}={v:.4g}" if isinstance(v, float) else f"{key}={v}" for key, v in shown.items())
        yield plugin.name, str(plugin.cls.dims), _first_line(plugin.cls), defaults


def _suites() -> Rows:
    from bench.experiment import suite

    yield "name", "what it gives"
    yield from ((name, suite.load(name)[1].description) for name in suite.built_in())


def _metrics() -> Rows:
    from bench.core.metric import find_metric, installed_metrics
    from bench.evaluation.names import METRICS

    yield "key", "meaning, with e = prediction − truth"
    yield from METRICS.items()
    for name in installed_metrics():
        metric = find_metric(name).metric
        summary = (inspect.getdoc(metric.function) or metric.name).partition("\n")[0]
        yield name, f"{summary} (with --metric; {'higher' if metric.higher_is_better else 'lower'} is better)"


KINDS = {"models": _models, "pdes": _pdes, "suites": _suites, "metrics": _metrics}


def listing(kind: Annotated[str | None, typer.Argument(metavar="[models|pdes|suites|metrics]")] = None) -> None:
    """List what there is."""
    from bench.cli import display
    from bench.core.errors import choose

    for name in [choose("list", kind, KINDS)] if kind else KINDS:
        header, *rows = KINDS[name]()
        display.table("" if kind else f"\n{name}", header, rows, left=len(header))
