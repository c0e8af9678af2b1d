"""Finds models and PDEs: built in, from an entry point, or named as file.py:Name or package.module:Name."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Generic, TypeVar, get_args

from torch import nn

from bench.core.adapter import adapt
from bench.core.errors import UsageError, brief, choose, unknown
from bench.core.model import Model
from bench.core.plugin_code import Code, code_behind
from bench.core.plugin_files import folder_digest
from bench.core.problem import Equation
from bench.core.settings import Settings
from bench.core.simulator import Simulator
from bench.core.trajectories import Split

T = TypeVar("T")


@dataclass(frozen=True)
class Plugin(Generic[T]):
    cls: type[T]
    name: str
    reference: str  # resolves to this plug-in in any process
    version: str  # changes whenever its numbers may
    origin: str = ""  # the place of a user's class
    code: Code | None = field(default=None, compare=False, repr=False)

    def fresh(self) -> type[T]:
        """The class, with the global variables of the user's code as they were before any run."""
        if self.code:
            self.code.globals.reset()
        return self.cls

    def files(self, settings: Settings) -> dict[str, str]:
        """Checksums of the files that a user's class is pointed to. Those of its defaults are part of its version."""
        defaults = {name: field.default for name, field in type(settings).model_fields.items()}
        given = {key: value for key, value in settings if isinstance(value, str) and value != defaults.get(key)}
        return self.code.sources.named_by(given) if self.code else {}

    @property
    def declared(self) -> str:
        """The version without the digest of the source, so an edit leaves it as it is."""
        return _declared(self.cls)

    @property
    def label(self) -> str:
        return vars(self.cls).get("label", self.name)


class Registry(Generic[T]):
    def __init__(self, kind: str, package: str, convert: Callable[[Any], type[T] | None]) -> None:
        self.kind, self.package = kind, package
        self._convert: Callable[[Any], type[T] | None] = convert
        self._outside: dict[tuple[Code, object, str], Plugin[T]] = {}
        self._versions: dict[tuple[str, str | None], Plugin[T]] = {}

    @cached_property
    def built_in(self) -> dict[str, Plugin[T]]:
        """Every class in the plug-in folder that sets a `name`. Heavy libraries load only when one is built."""
        folder = importlib.import_module(self.package)
        found = {}
        for module in pkgutil.walk_packages(folder.__path__, f"{self.package}."):
            for _, cls in inspect.getmembers(importlib.import_module(module.name), inspect.isclass):
                if "name" in vars(cls) and self._convert(cls) is cls:
                    name = vars(cls)["name"]
                    found[name] = Plugin(cls, name, name, _version(cls))
        return dict(sorted(found.items()))

    @cached_property
    def _installed(self) -> dict[str, str]:
        return {point.name: point.value for point in entry_points(group=self.package)}

    def names(self) -> list[str]:
        return list({**self.built_in, **self._installed})

    def get(self, reference: str, version: str | None = None) -> Plugin[T]:
        """The plug-in as its files are now; or, given a `version`, that very code, whatever was edited since."""
        plugin = self._versions.get((reference, version)) or self._current(reference)
        if version not in (None, plugin.version):
            raise UsageError(
                f"the code of the {self.kind} {reference} is not the code that this run was planned with: "
                "it was edited since, or differs on this machine; run again"
            )
        return plugin

    def _current(self, reference: str) -> Plugin[T]:
        if ":" in reference:
            return self._load(reference)
        if reference.endswith(".py"):
            raise UsageError(f"name the {self.kind}'s class too, as {brief(reference)}:Name")
        name = choose(self.kind, reference, self.names())
        return self.built_in.get(name) or self._load(self._installed[name], name)

    def _load(self, reference: str, alias: str | None = None) -> Plugin[T]:
        code, attribute = code_behind(self.kind, reference)
        if not hasattr(code.module, attribute):
            raise unknown(f"class in {code.place}", attribute, dict(inspect.getmembers(code.module, inspect.isclass)))
        source: Any = getattr(code.module, attribute)
        origin = f"{code.place}:{attribute}"
        if (code, source, alias or origin) not in self._outside:
            cls: Any = self._convert(source)
            if cls is None:
                raise UsageError(f"{reference} is not a {self.kind} class; see docs/extending.md")
            if inspect.isabstract(cls):
                raise UsageError(f"{reference} does not define {', '.join(sorted(vars(cls)['__abstractmethods__']))}")
            name = alias or vars(cls).get("name", attribute)
            if name in self.built_in and self.built_in[name].cls is not cls:
                raise UsageError(f"{reference} has the name of the built-in {self.kind} {name!r}; rename it")
            cls.name = name
            version = "-".join([_declared(cls), *code.fingerprints(source)])
            plugin = Plugin(cls, name, alias or origin, version, origin, code)
            self._outside[code, source, plugin.reference] = self._versions[plugin.reference, version] = plugin
        plugin = self._outside[code, source, alias or origin]
        if not code.stays_as_read:
            self._versions.pop((plugin.reference, plugin.version), None)  # so its files are checked at every use
        return plugin


def _declared(cls: type) -> str:
    """The versions of a class and of those that it builds on."""
    return ".".join(str(vars(part)["version"]) for part in cls.__mro__ if "version" in vars(part))


def _version(cls: type) -> str:
    """A class that declares no version is still being written, and every edit counts as a new one."""
    if "version" in vars(cls):
        return _declared(cls)
    return f"{_declared(cls)}-{folder_digest(Path(inspect.getfile(cls)).parent)}"


def _as_model(source: Any) -> type[Model] | None:
    if not (inspect.isclass(source) and issubclass(source, nn.Module)):
        return None
    return source if issubclass(source, Model) else adapt(source)


def _as_pde(source: Any) -> type[Simulator] | None:
    return source if inspect.isclass(source) and issubclass(source, Simulator) else None


MODELS = Registry("model", "bench.models", _as_model)
PDES = Registry("PDE", "bench.datasets", _as_pde)


def equation(reference: str, values: Mapping[str, Any], with_variants: bool = True) -> Equation:
    """The named PDE with `values` in place of its defaults. `with_variants` is for one that will make a data set."""
    plugin = PDES.get(reference)
    pde = plugin.cls.parse(values, plugin.name)
    for key in pde.conditioning if with_variants else ():
        if key in values and _overruled(pde, key):
            raise UsageError(
                f"{plugin.name}.variants gives every trajectory its own {key}, so setting it would change nothing"
            )
    return Equation(
        name=plugin.name,
        reference=plugin.reference,
        version=plugin.version,
        values=pde.model_dump(),
        files=plugin.files(pde),
    )


def _overruled(pde: Simulator, key: str) -> bool:
    """Whether a coefficient was changed from its default, and no trajectory gets or depends on the new value."""
    field = type(pde).model_fields[key]
    if field.is_required() or getattr(pde, key) == field.default:
        return False
    now, usual = (
        [changes for split in get_args(Split) for changes in each.variants(split)]
        for each in (pde, pde.replace(**{key: field.default}))
    )
    return now == usual and all(key in changes for changes in now)


def pde_of(stored: Equation) -> Simulator:
    """The PDE. A user's has the code of the stored version; or, if that is empty, the code that it has now."""
    version = None if stored.reference in PDES.built_in else stored.version or None
    return PDES.get(stored.reference, version).cls.parse(stored.values, stored.name)
