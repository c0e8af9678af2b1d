"""Calling a simulator's methods: with the arguments that they name, and with one line if they fail."""

import inspect
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import UsageError, one_line


class Call:
    """A function that is given, of the `offered` values, those that it names.

    Args:
        who: its name in errors.
        leading: what its first arguments get if their names are its own, such as `u` for the state.
    """

    def __init__(
        self, function: Callable[..., Any], who: str, offered: Collection[str], leading: Sequence[str] = ()
    ) -> None:
        self.function, self.who = function, who
        self._by_position: list[str] = []
        self._by_name: list[str] = []
        for place, (name, argument) in enumerate(inspect.signature(function).parameters.items()):
            required = argument.default is argument.empty
            if argument.kind is argument.VAR_KEYWORD:
                self._by_name += [key for key in offered if key not in self.names]
            elif name in offered and not (place == 0 and leading and leading[0] not in offered):
                self._by_name.append(name)
            elif place < len(leading) and not self._by_name and (required or place == 0):
                self._by_position.append(leading[place])
            elif required and argument.kind is not argument.VAR_POSITIONAL:
                raise UsageError(f"{who} takes {name!r}, and can be given only {', '.join(offered)}")

    @property
    def names(self) -> list[str]:
        return self._by_position + self._by_name

    def __call__(self, values: Mapping[str, Any]) -> Any:
        return self.function(*(values[key] for key in self._by_position), **{key: values[key] for key in self._by_name})


@contextmanager
def blamed(who: str, owner: type) -> Iterator[None]:
    """An error in this block is reported as one line, with its place in the files of the class `owner`."""
    try:
        with np.errstate(all="ignore"):  # a blow-up is reported once, by the check of the frames
            yield
    except (UsageError, MemoryError):
        raise
    except Exception as error:
        modules = {part.__module__ for part in owner.__mro__ if not part.__module__.startswith("bench.core")}
        own = [
            f" at {Path(frame.f_code.co_filename).name}:{line}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__") in modules
        ]
        raise UsageError(f"{who} failed{own[-1] if own else ''}: {one_line(error):.300}") from error
