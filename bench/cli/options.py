"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

RESULTS = Path("results")

Scale = Annotated[
    str | None, Option(metavar="smoke|quick|paper", help="Size of data, models and training. [default: quick]")
]
Pdes = Annotated[list[str] | None, Option("--pde", metavar="NAME", help="Only this PDE, or file.py:Name. Repeatable.")]
Models = Annotated[
    list[str] | None,
    Option("--model", metavar="NAME", help="Only this model, or file.py:Name or package.module:Name. Repeatable."),
]
Steps = Annotated[int | None, Option(metavar="N", min=1, help="Optimiser steps for every model.")]
Set = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="KEY=VALUE", help="Change a setting, such as batch=8, fno.width=48 or ns.nu=5e-4. Repeatable."
    ),
]
Device = Annotated[str, Option(metavar="auto|cpu|cuda", help="Where to compute.")]
Jobs = Annotated[int | None, Option(metavar="N", min=1, help="Local workers. [default: one a core or a GPU]")]
Threads = Annotated[int, Option(metavar="N", min=1, help="CPU threads of each run.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Use this Dask scheduler in place of local workers.")]
Paper = Annotated[bool, Option("--paper", help="Show the paper's printed figures beside ours.")]
Results = Annotated[Path, Option(metavar="DIR", help="The folder of results.")]
ManyResults = Annotated[
    list[Path] | None,
    Option("--results", metavar="DIR", help="The folder of results. Repeat it to merge. [default: results]"),
]


def overrides(assignments: list[str] | None, steps: int | None) -> dict[str, object]:
    from bench.planning.overrides import parse_assignments

    return parse_assignments(assignments or []) | ({} if steps is None else {"steps": steps})
