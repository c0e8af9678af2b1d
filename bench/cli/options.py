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
Suite = Annotated[str | None, Option(metavar="NAME|FILE.toml", help="See `bench list suites`. [default: long-horizon]")]
Recipe = Annotated[
    str | None, Option(metavar="paper|modern", help="How to train. [default: the suite's; modern for --data alone]")
]
Steps = Annotated[int | None, Option(metavar="N", min=1, help="Optimiser steps for every model.")]
Set = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="KEY=VALUE", help="Change a setting, such as batch=8, fno.width=48 or ns.nu=5e-4. Repeatable."
    ),
]
Device = Annotated[str, Option(metavar="auto|cpu|cuda", help="Where to compute.")]
Jobs = Annotated[int | None, Option(metavar="N", min=1, help="Local workers. [default: one a core, as memory allows]")]
Threads = Annotated[int, Option(metavar="N", min=1, help="CPU threads of each run.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Use this Dask scheduler in place of local workers.")]
Paper = Annotated[bool, Option("--paper", help="Show the paper's printed figures beside ours.")]
Results = Annotated[Path, Option(metavar="DIR", help="The folder of results.")]
TrainedModel = Annotated[str | None, Option(metavar="NAME", help="As in `bench run`.")]
TrainedPde = Annotated[
    str | None, Option(metavar="NAME", help="The PDE or data that it was trained on, if there are several.")
]
TrainedSeed = Annotated[int, Option(metavar="N", help="Which of the trained seeds.")]
Weights = Annotated[Path | None, Option(metavar="FILE", help="Weights, in place of the results'.")]
ManyResults = Annotated[
    list[Path] | None,
    Option("--results", metavar="DIR", help="The folder of results. Repeat it to merge. [default: results]"),
]


def overrides(assignments: list[str] | None, steps: int | None = None, recipe: str | None = None) -> dict[str, object]:
    from bench.experiment.overrides import parse_value, split_assignment

    values = {key: parse_value(text) for key, text in map(split_assignment, assignments or [])}
    return values | {key: value for key, value in {"steps": steps, "recipe": recipe}.items() if value is not None}
