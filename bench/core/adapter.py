"""A plain `nn.Module` from one frame to the next, as a Model."""

import inspect
from typing import Any

from pydantic import create_model
from torch import Tensor, nn

from bench.core.errors import UsageError
from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.settings import Settings

FILLED = ("channels", "in_channels", "out_channels", "grid", "dims")


def adapt(network: type[nn.Module]) -> type[Model]:
    """The constructor gets those of FILLED that it names. Its other arguments become options."""
    arguments = {
        name: argument
        for name, argument in inspect.signature(network).parameters.items()
        if argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    }
    fields: dict[str, Any] = {
        name: (Any, ...) if argument.default is argument.empty else (type(argument.default), argument.default)
        for name, argument in arguments.items()
        if name not in FILLED
        and (argument.default is argument.empty or isinstance(argument.default, int | float | str | tuple))
    }

    options_type: Any = create_model("Options", __base__=Settings, **fields)

    class Adapted(Model):
        name = getattr(network, "name", network.__name__)
        Options = options_type

        def __init__(self, problem: Problem, options: Settings) -> None:
            super().__init__(problem, options)
            known = (problem.channels, self.inputs, problem.channels, problem.grid, problem.dims)
            given = {name: value for name, value in zip(FILLED, known, strict=True) if name in arguments}
            self.network = network(**given, **dict(options))

        def advance(self, state: Tensor, params: Tensor) -> Tensor:
            out = self.network(self.features(state, params) if "in_channels" in arguments else state)
            if out.shape != state.shape:
                raise UsageError(f"{self.name} returned shape {tuple(out.shape)} for a frame {tuple(state.shape)}")
            return out

    return Adapted
