"""A long-rollout benchmark for neural PDE solvers.

Tensors are (batch, [time,] channel, *grid), in physical units. Names load on first use, so that the
command line starts without importing torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench.analysis import compare, figure, load_results, table
    from bench.api import build_model, load_model, run, score, solve
    from bench.core.errors import UsageError
    from bench.core.metric import Metric
    from bench.core.model import Model
    from bench.core.pde import PDE
    from bench.core.settings import Settings
    from bench.core.simulator import Simulator
    from bench.numerics.random_fields import random_waves

__all__ = [
    "PDE",
    "Metric",
    "Model",
    "Settings",
    "Simulator",
    "UsageError",
    "build_model",
    "compare",
    "figure",
    "load_model",
    "load_results",
    "random_waves",
    "run",
    "score",
    "solve",
    "table",
]

_HOMES = {
    "PDE": "core.pde",
    "Metric": "core.metric",
    "Model": "core.model",
    "Settings": "core.settings",
    "Simulator": "core.simulator",
    "UsageError": "core.errors",
    "compare": "analysis",
    "figure": "analysis",
    "load_results": "analysis",
    "table": "analysis",
    "random_waves": "numerics.random_fields",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    return getattr(import_module(f"bench.{_HOMES.get(name, 'api')}"), name)
