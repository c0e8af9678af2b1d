"""The settings that a search may choose from."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from bench.core.errors import UsageError
from bench.core.registry import MODELS
from bench.experiment import limits, overrides
from bench.experiment.method import takes_increment
from bench.experiment.run import Run
from bench.experiment.suite import Suite

Space = Mapping[str, BaseDistribution]

DEFAULT_SPACE: Space = {
    "lr": FloatDistribution(5e-4, 3e-2, log=True),
    "output": CategoricalDistribution(["native", "increment"]),
    "horizon": CategoricalDistribution([1, 3, 5]),
    "noise": CategoricalDistribution([0.0, 0.03, 0.3]),
}


def parse_range(assignment: str) -> tuple[str, BaseDistribution]:
    """KEY=A,B,C or KEY=LOW..HIGH. A positive range that spans a factor of ten is searched by its logarithm."""
    key, text = overrides.split_assignment(assignment, "--space takes KEY=A,B,C or KEY=LOW..HIGH")
    if ".." not in text:
        limits.check_settings({key: (values := overrides.parse_list(text))})
        return key, choice(values)
    ends = [overrides.parse_value(end) for end in text.split("..")]
    if (
        len(ends) != 2
        or not all(type(end) in (int, float) and math.isfinite(end) for end in ends)
        or ends[0] >= ends[1]
    ):
        raise UsageError(f"--space {key:.40} needs two numbers, the lower first, as in 1e-4..1e-2; not {text!r:.40}")
    limits.check_settings({key: ends})
    kind = IntDistribution if all(isinstance(end, int) for end in ends) else FloatDistribution
    return key, kind(ends[0], ends[1], log=0 < 10 * ends[0] <= ends[1])


class _Choice(CategoricalDistribution):
    """Optuna stores only plain values, so a list such as [8, 8] is drawn by its place among `values`."""

    values: Sequence[Any]


def choice(values: Sequence[Any]) -> BaseDistribution:
    places = _Choice(range(len(values)))
    places.values = values
    return places


def value_of(distribution: BaseDistribution, drawn: Any) -> Any:
    if isinstance(distribution, _Choice):
        return distribution.values[drawn]
    return float(f"{drawn:.3g}") if isinstance(distribution, FloatDistribution) else drawn


def space_of(run: Run, suite: Suite, given: Space, use_default: bool) -> Space:
    """The keys that apply to this model: the default ones that are not fixed by --set, then those given."""
    method, cls = run.method, MODELS.get(run.method.reference).cls
    owners = ("", overrides.TRAINING, method.name, method.model)
    fixed = {key.rpartition(".")[2] for key in suite.set if key.rpartition(".")[0] in owners}
    fixed |= (cls.Options.model_fields.keys() - {"lr"}) | suite.variants[method.name].options.keys()
    if not takes_increment(MODELS.get(method.reference)):
        fixed.add("output")
    space = {key: values for key, values in DEFAULT_SPACE.items() if use_default and key not in fixed}
    space |= {
        key: values for key, values in given.items() if key in (*overrides.RECIPE_KEYS, *cls.Options.model_fields)
    }
    return space | overrides.values_for(given, method.model) | overrides.values_for(given, method.name)


def extremes(distribution: Any) -> list[Any]:
    drawn = distribution.choices if hasattr(distribution, "choices") else (distribution.low, distribution.high)
    return [value_of(distribution, value) for value in drawn]


def grid_size(space: Space) -> float:
    return math.prod(len(d.choices) if isinstance(d, CategoricalDistribution) else math.inf for d in space.values())
