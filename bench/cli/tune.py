"""bench tune"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from bench.cli import options, reading

if TYPE_CHECKING:
    from bench.data.readers.options import ReadOptions


@reading.options()
def tune(
    model: options.Models = None,
    pde: options.Pdes = None,
    rate: Annotated[
        list[float] | None, typer.Option(metavar="LR", help="A rate to try. Repeatable. [default: 1e-3, 3e-3, 1e-2]")
    ] = None,
    scale: options.Scale = None,
    steps: options.Steps = None,
    assignments: options.Set = None,
    data: reading.Data = None,
    *,
    how: ReadOptions,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    results: options.Results = options.RESULTS,
) -> None:
    """Choose a model's learning rate on validation data, by the search that the built-in models had."""
    from bench.cli import display
    from bench.cli.progress import Progress
    from bench.planning.request import Request
    from bench.study import tuning
    from bench.study.session import Resources

    rates = list(dict.fromkeys(rate or tuning.RATES))
    changes = options.overrides(assignments, steps)
    request = Request(
        scale=scale, pdes=pde or (), models=model or (), overrides=changes, data=str(data or ""), reading=how
    )
    session = tuning.search(request, Resources(results / "tuning", device, jobs, scheduler), rates)
    with Progress(session) as progress:
        failures = session.run(progress, listed=False)
    rows = [
        [
            trials.model,
            f"{trials.dims}D",
            *(f"{error:.2e}" for error in trials.errors.values()),
            f"{trials.best or 'none'}",
        ]
        for trials in tuning.outcome(session, rates)
    ]
    display.table("Mean Rel.L2 of a validation rollout", ["model", "PDEs", *(f"lr={r:g}" for r in rates), "best"], rows)
    display.note("Use a rate with --set MODEL.lr=RATE, or in the model's `rates`.")
    if failures:
        display.failures(failures)
        raise typer.Exit(1)
