"""The options that say how to read a user's file, defined once for every command that takes them."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from bench.data.readers.options import ReadOptions

Data = Annotated[Path | None, Option(metavar="PATH", help="Your own trajectories, as a file or a folder.")]
Axes = Annotated[
    str | None,
    Option(metavar="LETTERS", help="The array's axes in order, such as ntx: n trajectory, t time, c channel, x, y, z."),
]
Key = Annotated[str | None, Option(metavar="NAME[,NAME]", help="The arrays in the file that are the channels.")]
Static = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="An input field that is fixed in time. Repeatable. [default: those that never change]"),
]
Forcing = Annotated[list[str] | None, Option(metavar="NAME", help="An input that changes in time. Repeatable.")]
Shape = Annotated[str | None, Option(metavar="NX,NY[,NZ]", help="The grid, if the array holds it as one flat axis.")]
Dt = Annotated[float | None, Option(metavar="NUMBER", help="Time between frames. [default: the file's, or 1]")]
Length = Annotated[str | None, Option(metavar="LX[,LY,LZ]", help="Size of the box. [default: the file's, or 1]")]
Periodic = Annotated[
    bool | None, Option("--periodic/--no-periodic", help="Whether the axes wrap. [default: as the file says, or not]")
]
PeriodicIn = Annotated[str | None, Option(metavar="LETTERS", help="Only these axes wrap, such as x or xz.")]

_OPTIONS = {
    "axes": Axes,
    "key": Key,
    "static": Static,
    "forcing": Forcing,
    "shape": Shape,
    "dt": Dt,
    "length": Length,
    "periodic": Periodic,
    "periodic_in": PeriodicIn,
}

Command = Callable[..., None]


def options(command: Command) -> Command:
    """Give a command the data options in place of its parameter `how: ReadOptions`."""

    @wraps(command)
    def reading_command(**values: Any) -> None:
        how = parse(**{name: values.pop(name) for name in _OPTIONS})
        command(**values, how=how)

    keyword = inspect.Parameter.KEYWORD_ONLY
    added = [inspect.Parameter(name, keyword, default=None, annotation=option) for name, option in _OPTIONS.items()]
    # Importing ReadOptions would slow down --help.
    own = inspect.signature(command, eval_str=True, locals={"ReadOptions": None}).parameters.values()
    shown = [new for old in own for new in (added if old.name == "how" else [old.replace(kind=keyword)])]
    vars(reading_command)["__signature__"] = inspect.Signature(shown)
    reading_command.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return reading_command


def parse(periodic: bool | None = None, periodic_in: str | None = None, **others: Any) -> ReadOptions:
    """The options of a command line, where None stands for one that was left out."""
    from bench.core.errors import UsageError
    from bench.data.readers.options import ReadOptions

    if periodic_in and periodic is not None:
        raise UsageError("give --periodic-in or --periodic/--no-periodic, not both")
    return ReadOptions.given(periodic=periodic_in or periodic, **others)
