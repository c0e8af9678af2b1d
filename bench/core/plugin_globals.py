"""The variables of a user's modules and classes, which would otherwise carry one run's state into the next."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy, deepcopy
from types import ModuleType
from typing import Any

import numpy as np
from torch import Tensor, nn

from bench.system.installed import is_installed
from bench.system.randomness import GENERATORS, adopt


class Globals:
    """Remembers them as they were after the import."""

    def __init__(self, place: str) -> None:
        self.place = place
        self._modules: set[str] = set()
        self._values: list[tuple[object, str, Any]] = []
        self._contents: list[tuple[Any, Any]] = []
        self._caches: list[Any] = []

    def remember(self, modules: Iterable[ModuleType]) -> None:
        for module in [module for module in modules if module.__name__ not in self._modules]:
            self._modules.add(module.__name__)
            for owner, name, value in _variables(module):
                if isinstance(value, GENERATORS):
                    adopt(f"{self.place}:{owner.__name__}.{name}", value)
                elif type(value) in (list, dict, set) and not any(value is part for part in _libraries_own(name)):
                    self._contents.append((value, copy(value)))
                elif hasattr(type(value), "cache_clear") and value.__module__ == module.__name__:
                    self._caches.append(value)
                elif value is None or isinstance(value, int | float | Tensor | np.ndarray | nn.Module):
                    with suppress(RuntimeError, TypeError):  # not every tensor or module can be copied
                        self._values.append((owner, name, deepcopy(value)))

    def reset(self) -> None:
        for function in self._caches:
            function.cache_clear()
        for owner, name, value in self._values:
            setattr(owner, name, deepcopy(value))
        for container, contents in self._contents:
            container.clear()
            (container.extend if isinstance(container, list) else container.update)(contents)


def _libraries_own(name: str) -> list[Any]:
    """What installed modules hold under this name. After `from sys import path`, the list is still Python's."""
    spaces = [vars(module) for module in list(sys.modules.values()) if type(module) is ModuleType]
    return [space[name] for space in spaces if name in space and is_installed(space.get("__file__") or os.__file__)]


def _variables(module: ModuleType) -> Iterator[tuple[Any, str, Any]]:
    classes = [value for value in vars(module).values() if isinstance(value, type) and issubclass(value, nn.Module)]
    for owner in (module, *(cls for cls in classes if cls.__module__ == module.__name__)):
        yield from ((owner, name, value) for name, value in list(vars(owner).items()) if not name.startswith("__"))
