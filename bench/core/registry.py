"""Finds models and PDEs: built in, from an entry point, or named as file.py:Name or package.module:Name."""

import importlib
import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar

from torch import nn

from bench.core.adapter import adapt
from bench.core.errors import UsageError, choose, one_line, unknown
from bench.core.model import Model
from bench.core.pde import PDE
from bench.core.plugin_files import fingerprints, run_file
from bench.core.problem import Equation

T = TypeVar("T", Model, PDE)


@dataclass(frozen=True)
class Plugin(Generic[T]):
    cls: type[T]
    name: str
    reference: str  # resolves to this plug-in in any process
    version: str  # changes whenever its numbers may

    @property
    def label(self) -> str:
        return vars(self.cls).get("label", self.name)


class Registry(Generic[T]):
    def __init__(self, kind: str, package: str, convert: Callable[[Any], type[T] | None]) -> None:
        self.kind, self.package = kind, package
        self._convert: Callable[[Any], type[T] | None] = convert
        self._outside: dict[tuple[object, str], Plugin[T]] = {}

    @cached_property
    def built_in(self) -> dict[str, Plugin[T]]:
        """Every class in the plug-in folder that sets a `name`. Heavy libraries load only when one is built."""
        folder = importlib.import_module(self.package)
        found = {}
        for module in pkgutil.walk_packages(folder.__path__, f"{self.package}."):
            for _, cls in inspect.getmembers(importlib.import_module(module.name), inspect.isclass):
                if "name" in vars(cls) and self._convert(cls) is cls:
                    found[cls.name] = Plugin(cls, cls.name, cls.name, _version(cls))
        return dict(sorted(found.items()))

    @cached_property
    def _installed(self) -> dict[str, str]:
        return {point.name: point.value for point in entry_points(group=self.package)}

    def names(self) -> list[str]:
        return list({**self.built_in, **self._installed})

    def get(self, reference: str) -> Plugin[T]:
        if ":" in reference:
            return self._load(reference)
        if reference.endswith(".py"):
            raise UsageError(f"name the {self.kind}'s class too, as {reference}:Name")
        name = choose(self.kind, reference, self.names())
        return self.built_in.get(name) or self._load(self._installed[name], name)

    def _load(self, reference: str, alias: str | None = None) -> Plugin[T]:
        place, _, attribute = reference.rpartition(":")
        if place.endswith(".py"):
            place = str(Path(place).expanduser().absolute())
        module: ModuleType
        try:
            module = run_file(place) if place.endswith(".py") else importlib.import_module(place)
        except Exception as error:
            raise UsageError(f"cannot load the {self.kind} {reference}: {one_line(error)}") from error
        if not hasattr(module, attribute):
            raise unknown(f"class in {place}", attribute, dict(inspect.getmembers(module, inspect.isclass)))
        source: Any = getattr(module, attribute)
        if (source, reference) not in self._outside:
            if (cls := self._convert(source)) is None:
                raise UsageError(f"{reference} is not a {self.kind} class; see docs/extending.md")
            if inspect.isabstract(cls):
                raise UsageError(f"{reference} does not define {', '.join(sorted(vars(cls)['__abstractmethods__']))}")
            cls.name = alias or vars(cls).get("name", attribute)
            if cls.name in self.built_in and self.built_in[cls.name].cls is not cls:
                raise UsageError(f"{reference} has the name of the built-in {self.kind} {cls.name!r}; rename it")
            version = "-".join([_declared(cls), *fingerprints(module, sys.modules[source.__module__])])
            self._outside[source, reference] = Plugin(cls, cls.name, alias or f"{place}:{attribute}", version)
        return self._outside[source, reference]


def _declared(cls: type) -> str:
    """The versions of a class and of those that it builds on."""
    return ".".join(str(vars(part)["version"]) for part in cls.__mro__ if "version" in vars(part))


def _version(cls: type) -> str:
    """A class that declares no version is still being written, and every edit counts as a new one."""
    return "-".join([_declared(cls), *([] if "version" in vars(cls) else fingerprints(sys.modules[cls.__module__]))])


def _as_model(source: Any) -> type[Model] | None:
    if not (inspect.isclass(source) and issubclass(source, nn.Module)):
        return None
    return source if issubclass(source, Model) else adapt(source)


def _as_pde(source: Any) -> type[PDE] | None:
    return source if inspect.isclass(source) and issubclass(source, PDE) else None


MODELS = Registry("model", "bench.models", _as_model)
PDES = Registry("PDE", "bench.datasets", _as_pde)


def equation(reference: str, values: Mapping[str, Any]) -> Equation:
    """The named PDE with `values` in place of its defaults."""
    plugin = PDES.get(reference)
    pde = plugin.cls.parse(values, plugin.name)
    return Equation(name=plugin.name, reference=plugin.reference, version=plugin.version, values=pde.model_dump())


def pde_of(stored: Equation) -> PDE:
    return PDES.get(stored.reference).cls.parse(stored.values, stored.name)
