"""bench run"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from bench.cli import options, reading

if TYPE_CHECKING:
    from bench.data.readers.options import ReadOptions


@reading.options
def run(
    suite: options.Suite = None,
    scale: options.Scale = None,
    pde: options.Pdes = None,
    model: options.Models = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="Train each model with N seeds. [default: 1]")] = None,
    recipe: options.Recipe = None,
    steps: options.Steps = None,
    assignments: options.Set = None,
    sweep: Annotated[
        str | None, typer.Option(metavar="KEY=A,B,C", help="Run once for each value of a setting, for one table.")
    ] = None,
    metric: Annotated[
        list[str] | None, typer.Option(metavar="FILE.py:NAME", help="Score by your own metric too. Repeatable.")
    ] = None,
    data: reading.Data = None,
    *,
    how: ReadOptions,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    threads: options.Threads = 1,
    scheduler: options.Scheduler = None,
    results: options.Results = options.RESULTS,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan and its time, and do nothing.")] = False,
) -> None:
    """Generate data, train, roll out and store the results. Finished work is never repeated."""
    from bench.experiment.overrides import parse_list, split_assignment
    from bench.experiment.request import Request

    swept = [split_assignment(sweep, "--sweep takes KEY=A,B,C")] if sweep else []
    request = Request(
        suite,
        scale,
        pde or (),
        model or (),
        seeds,
        options.overrides(assignments, steps, recipe),
        data=str(data or ""),
        reading=how,
        metrics=metric or (),
        sweep={key: parse_list(text) for key, text in swept},
    )

    from bench.cli import display  # after the request's own checks, since torch is slow to import
    from bench.cli.progress import Progress
    from bench.experiment.plan import plan
    from bench.experiment.resources import Resources
    from bench.store.results import Results

    experiment = plan(request, Resources(results, device, jobs, scheduler, threads), thorough=dry_run)
    for note in experiment.notes:
        display.note(note)
    if dry_run:
        display.plan(experiment)
        return
    with Progress(experiment) as progress:
        failures = experiment.run(progress)
    for study in experiment.studies():
        display.summary(study)
    from bench.paper.outline import outline_of
    from bench.report import overview  # matplotlib, which a dry run or a refusal should not wait for

    stored, studies = outline_of(Results([results])), {manifest.study for manifest in experiment.manifests}
    for path in overview.write(stored, studies, results):
        display.note(f"Wrote {path}")
    following = " or ".join(overview.next_commands(stored, studies))
    display.note(f"Results are in the folder {results}. Next: {following}")
    if failures:
        display.failures(failures)
        raise typer.Exit(1)
