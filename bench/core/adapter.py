"""A plain `nn.Module` from one frame to the next, as a Model."""

import inspect
import re
from collections.abc import Mapping
from inspect import Parameter
from typing import Any

from pydantic import ConfigDict, create_model
from torch import Tensor, nn

from bench.core.errors import NotApplicable, UsageError, brief
from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.settings import Settings

FILLED = ("channels", "in_channels", "out_channels", "grid", "dims")


class _OpenSettings(Settings):
    model_config = ConfigDict(extra="allow")


def adapt(network: type[nn.Module]) -> type[Model]:
    """The constructor gets those of FILLED that it names or needs. Its other arguments become options."""
    _, *parameters = inspect.signature(network.__init__).parameters.values()
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    takes_any = network.__init__ is not nn.Module.__init__ and any(p.kind is p.VAR_KEYWORD for p in parameters)

    class Adapted(Model):
        name = getattr(network, "name", network.__name__)
        predicts = getattr(network, "predicts", None)
        Options = _options({name: p for name, p in named.items() if name not in FILLED}, takes_any)

        def __init__(self, problem: Problem, options: Settings) -> None:
            super().__init__(problem, options)
            sizes = (problem.channels, self.inputs, problem.channels, problem.grid, problem.dims)
            known = dict(zip(FILLED, sizes, strict=True))
            # --set reads TOML, which cannot say None.
            given = {key: None if isinstance(value, str) and value == "None" else value for key, value in options}
            given |= {key: value for key, value in known.items() if key in named}
            self.network, used = _construct(network, self.name, given, known if takes_any else {})
            self.takes_inputs = "in_channels" in used
            if problem.history > 1 and not self.takes_inputs:
                raise NotApplicable("its constructor has no `in_channels`, through which it would get the history")

        def advance(self, state: Tensor, params: Tensor) -> Tensor:
            out = self.network(self.features(state, params) if self.takes_inputs else state)
            if not isinstance(out, Tensor) or out.shape != state.shape:
                got = f"shape {tuple(out.shape)}" if isinstance(out, Tensor) else f"a {type(out).__name__}"
                raise UsageError(f"{self.name} returned {got} for a frame {tuple(state.shape)}")
            return out

    return Adapted


def _construct(
    network: type[nn.Module], name: str, given: dict[str, Any], spare: Mapping[str, Any]
) -> tuple[nn.Module, dict[str, Any]]:
    """The network and its arguments. What a constructor passes on in **kwargs shows only when it is called."""
    try:
        return network(**given), given
    except TypeError as error:
        found = re.search(r"__init__\(\) (missing \d+ required|got an unexpected keyword) .*", str(error))
        if not (found and spare):
            raise
        names = re.findall(r"'(\w+)'", found[0])
        if found[1].startswith("got"):
            raise UsageError(f"{name}: unknown key {brief(names[0] if names else found[0], 60)!r}") from error
        if needed := {key: spare[key] for key in names if key in spare and key not in given}:
            return _construct(network, name, given | needed, spare)
        raise UsageError(f"{name}: {names[0]} is missing; give it as --set {name}.{names[0]}=VALUE") from error


def _options(arguments: Mapping[str, Parameter], takes_any: bool) -> type[Settings]:
    """An option for each argument that has no default, or a default that JSON can hold."""
    fields: dict[str, Any] = {}
    later: dict[str, Any] = {}
    for name, argument in arguments.items():
        default, annotation = argument.default, str(argument.annotation)
        if default is argument.empty:
            fields[name] = Any, ...
        elif isinstance(default, int | float | str | tuple):
            kind: Any = type(default)
            if kind is int and "float" in annotation:
                kind = int | float
            if not isinstance(default, tuple) and re.search("list|tuple|sequence", annotation, re.IGNORECASE):
                kind = kind | list[Any]
            fields[name] = kind, default
        elif _is_json(default) and not name.startswith("_"):
            later[name] = Any, default
    options = create_model("Options", __base__=_OpenSettings if takes_any else Settings, **fields, **later)
    options.first_fields = " ".join(fields)  # so the others are in a run's key only once they are set
    return options


def _is_json(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return all(map(_is_json, value.items() if isinstance(value, dict) else value))
    return value is None or isinstance(value, int | float | str)
