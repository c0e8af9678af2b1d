"""A user's own measure of a prediction, scored beside the built-in ones."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any, NamedTuple

from torch import Tensor

from bench.core.errors import UsageError, choose, unknown
from bench.core.plugin_code import code_behind

GROUP = "bench.metrics"  # of entry points


@dataclass(frozen=True)
class Metric:
    """A number for each predicted frame. It is averaged over trajectories, step by step.

        def peak_error(prediction, truth):
            return (prediction.mean(1).flatten(1).amax(1) - truth.flatten(1).amax(1)).abs()

        peak = bench.Metric("peak", peak_error)  # then --metric my_file.py:peak

    Args:
        name: its column in results and tables.
        function: takes a prediction (frame, member, channel, *grid) and the truth (frame, channel, *grid), and
            returns (frame,). Both are float64 in physical units, and NaN in masked cells. A single rollout is
            an ensemble of one member. A frame that is not finite gets the worst score, without a call.
        higher_is_better: whether it is a score, not an error.
    """

    name: str
    function: Callable[[Tensor, Tensor], Any]
    higher_is_better: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and re.fullmatch(r"\w[\w.-]{0,63}", self.name)):
            raise UsageError(f"a metric's name is up to 64 letters, digits, '_', '.' and '-', not {self.name!r:.80}")
        if not callable(self.function):
            raise UsageError(f"the metric {self.name} needs a function of (prediction, truth)")


class FoundMetric(NamedTuple):
    metric: Metric
    reference: str  # resolves to it in any process
    version: str  # changes whenever its code does

    @property
    def identity(self) -> str:
        """As a run's key holds it."""
        return f"{self.metric.name}@{self.version}"


def installed_metrics() -> dict[str, str]:
    """The place of each metric that a package offers, by the name of its entry point."""
    return {point.name: point.value for point in entry_points(group=GROUP)}


def find_metric(reference: str) -> FoundMetric:
    """The `Metric`, or the bare function, at file.py:name or package.module:name, or of an entry point's name."""
    if reference.endswith(".py"):
        raise UsageError(f"name the metric too, as {reference}:name")
    if ":" not in reference:
        name = choose("installed metric", reference, installed := installed_metrics())
        return find_metric(installed[name])._replace(reference=name)
    code, attribute = code_behind("metric", reference)
    place, module = code.place, code.module
    if not hasattr(module, attribute):
        raise unknown(f"metric in {place}", attribute, (k for k, v in vars(module).items() if isinstance(v, Metric)))
    source = getattr(module, attribute)
    metric = source if isinstance(source, Metric) else Metric(attribute, source)
    return FoundMetric(metric, f"{place}:{attribute}", "-".join(code.fingerprints(metric.function)))
