"""Options that say how to read a user's file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from bench.data.readers.options import ReadOptions

Data = Annotated[Path | None, Option(metavar="PATH", help="Your own trajectories, as a file or a folder.")]
Axes = Annotated[
    str | None,
    Option(metavar="LETTERS", help="The array's axes in order, such as ntx: n trajectory, t time, c channel, x, y."),
]
Key = Annotated[str | None, Option(metavar="NAME[,NAME]", help="The arrays in the file that are the channels.")]
Dt = Annotated[float | None, Option(metavar="NUMBER", help="Time between frames. [default: the file's, or 1]")]
Length = Annotated[str | None, Option(metavar="LX[,LY]", help="Size of the box. [default: the file's, or 1]")]
Periodic = Annotated[
    bool | None, Option("--periodic/--no-periodic", help="Whether the axes wrap. [default: as the file says, or not]")
]
PeriodicIn = Annotated[str | None, Option(metavar="x|y", help="Only this axis wraps.")]


def parse(
    axes: str | None = None,
    key: str | None = None,
    dt: float | None = None,
    length: str | None = None,
    periodic: bool | None = None,
    periodic_in: str | None = None,
) -> ReadOptions:
    from bench.core.errors import UsageError
    from bench.data.readers.options import ReadOptions

    if periodic_in and periodic is not None:
        raise UsageError("give --periodic-in or --periodic/--no-periodic, not both")
    return ReadOptions.given(axes=axes, key=key, dt=dt, length=length, periodic=periodic_in or periodic)
