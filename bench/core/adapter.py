"""A plain `nn.Module` from one frame to the next, as a Model."""

import inspect
import re
import traceback
import warnings
from collections.abc import Mapping
from enum import Enum
from inspect import Parameter
from typing import Any

from pydantic import ConfigDict, create_model
from torch import Tensor, nn

from bench.core.errors import MissingSetting, NotApplicable, UsageError, brief
from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.rollout import misshapen
from bench.core.settings import Settings

FILLED = ("channels", "in_channels", "out_channels", "grid", "dims")


class _Arguments(Settings):
    # A constructor may well take an infinite bound, which plain JSON would turn into None.
    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="constants")


class _OpenArguments(_Arguments):
    model_config = ConfigDict(extra="allow")


def adapt(network: type[nn.Module]) -> type[Model]:
    """The constructor gets those of FILLED that it names or needs. Its other arguments become options."""
    _, *parameters = inspect.signature(network.__init__).parameters.values()
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    takes_any = network.__init__ is not nn.Module.__init__ and any(p.kind is p.VAR_KEYWORD for p in parameters)
    filled = [name for name in FILLED if name in named and not _means_otherwise(name, named)]
    arguments = {name: p for name, p in named.items() if name not in filled}
    if {"channels", "in_channels", "out_channels"} <= set(filled):  # it may yet be the widths, as in MONAI's UNet
        arguments["channels"] = named["channels"].replace(default=None)
    own = getattr(network, "name", None)

    class Adapted(Model):
        name = own if isinstance(own, str) else network.__name__
        predicts = getattr(network, "predicts", None)
        Options = _options(arguments, takes_any)

        def __init__(self, problem: Problem, options: Settings) -> None:
            super().__init__(problem, options)
            sizes = (problem.channels, self.inputs, problem.channels, problem.grid, problem.dims)
            known = dict(zip(FILLED, sizes, strict=True))
            given = {key: _with_none(value) for key, value in options}
            given |= {key: known[key] for key in filled if given.get(key) is None}
            self.network, used = _construct(network, self.name, given, known if takes_any else {})
            self.takes_inputs = "in_channels" in used
            if problem.history > 1 and not self.takes_inputs:
                raise NotApplicable("its constructor has no `in_channels`, through which it would get the history")

        def provenance(self) -> dict[str, str]:
            names = [*self.problem.static, *self.problem.forcing, *(["the mask"] if self.problem.mask else [])]
            return {"not_given": ", ".join(names)} if names and not self.takes_inputs else {}

        def advance(self, state: Tensor, params: Tensor) -> Tensor:
            frame = self.features(state, params) if self.takes_inputs else state
            try:
                out = self.network(frame)
            except Exception as error:
                error.add_note(f"given one input of shape {tuple(frame.shape)}")
                raise
            # A rollout checks the shape too, but would name this wrapper and let a NumPy array through.
            if not isinstance(out, Tensor) or out.shape != state.shape:
                raise misshapen(self.name, out, state.shape)
            return out

    return Adapted


def _means_otherwise(name: str, named: Mapping[str, Parameter]) -> bool:
    """Whether its default shows an argument to be the network's own, as with `channels=64` for a width."""
    default = named[name].default
    if default is Parameter.empty or default is None:
        return False
    if isinstance(default, bool | str) or (name != "grid" and isinstance(default, list | tuple)):
        return True
    if name == "dims":
        return default not in (1, 2, 3)
    return name == "channels" and {"in_channels", "out_channels"} <= named.keys()


def _with_none(value: Any) -> Any:
    """--set reads TOML, which can say None only as text."""
    if isinstance(value, dict):
        return {key: _with_none(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_with_none, value))
    return None if isinstance(value, str) and value == "None" else value


def _construct(
    network: type[nn.Module], name: str, given: dict[str, Any], spare: Mapping[str, Any]
) -> tuple[nn.Module, dict[str, Any]]:
    """The network and its arguments. What a constructor passes on in **kwargs shows only when it is called."""
    try:
        return network(**given), given
    except TypeError as error:
        found = re.search(r"__init__\(\) (missing \d+ required|got an unexpected keyword) .*", str(error))
        # Without **kwargs, only the outermost call can be at fault for what --set gave.
        if not found or not (spare or len(traceback.extract_tb(error.__traceback__)) == 1):
            raise
        names = re.findall(r"'(\w+)'", found[0])
        if found[1].startswith("got"):
            raise UsageError(f"{name}: unknown key {brief(names[0] if names else found[0], 60)!r}") from error
        if needed := {key: spare[key] for key in names if key in spare and key not in given}:
            return _construct(network, name, given | needed, spare)
        raise MissingSetting.of(name, names[0], f"; give it as --set {name}.{names[0]}=VALUE") from error


def _options(arguments: Mapping[str, Parameter], takes_any: bool) -> type[Settings]:
    """An option for each argument that has no default, or a default that JSON can hold."""
    fields: dict[str, Any] = {}
    later: dict[str, Any] = {}
    for name, argument in arguments.items():
        default = argument.default
        if name.startswith("_") or name in vars(Settings) or (name.startswith("model_") and hasattr(Settings, name)):
            takes_any |= not name.startswith("_")  # no field can be named `model_config`, but a further key can
        elif default is argument.empty:
            fields[name] = Any, ...
        elif isinstance(default, int | float | str | tuple) and _is_json(default):
            fields[name] = _kind(default, str(argument.annotation)), default
        elif _is_json(default):
            later[name] = Any, default
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Field name .* shadows")  # such as `copy`, which no one calls here
        options = create_model("Options", __base__=_OpenArguments if takes_any else _Arguments, **fields, **later)
    options.first_fields = " ".join(fields)  # so the others are in a run's key only once they are set
    return options


def _kind(default: Any, annotation: str) -> Any:
    """The type of an option, from its default."""
    plain = next(kind for kind in (bool, int, float, str, tuple) if isinstance(default, kind))
    kind: Any = type(default) if isinstance(default, Enum) else plain
    # A rate or a factor is often written as `dropout=0` or `scale=1`.
    if kind is int and ("float" in annotation or (default in (0, 1) and annotation == str(Parameter.empty))):
        kind = int | float
    if plain is not tuple and re.search("list|tuple|sequence", annotation, re.IGNORECASE):
        kind = kind | list[Any]
    return kind


def _is_json(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return all(map(_is_json, value.items() if isinstance(value, dict) else value))
    return value is None or isinstance(value, int | float | str)
