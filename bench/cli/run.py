"""bench run"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from bench.cli import options, reading

if TYPE_CHECKING:
    from bench.data.readers.options import ReadOptions


@reading.options()
def run(
    suite: Annotated[str, typer.Option(metavar="NAME|FILE.toml", help="See `bench list suites`.")] = "long-horizon",
    scale: options.Scale = None,
    pde: options.Pdes = None,
    model: options.Models = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="Train each model with N seeds. [default: 1]")] = None,
    steps: options.Steps = None,
    assignments: options.Set = None,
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
    from bench.cli import display
    from bench.cli.progress import Progress
    from bench.planning.request import Request
    from bench.store.results import Results
    from bench.study.session import Resources, Session

    changes = options.overrides(assignments, steps)
    request = Request(suite, scale, pde or (), model or (), seeds, changes, data=str(data or ""), reading=how)
    session = Session(request, Resources(results, device, jobs, scheduler, threads), thorough=dry_run)
    for note in session.plan.notes:
        display.note(note)
    if dry_run:
        display.plan(session)
        return
    with Progress(session) as progress:
        failures = session.run(progress)
    for study in session.studies():
        display.summary(study)
    from bench.report import overview  # matplotlib, which a dry run or a refusal should not wait for

    stored, studies = Results([results]), {manifest.study for manifest in session.plan.manifests}
    for path in overview.write(stored, studies, results):
        display.note(f"Wrote {path}")
    following = " or ".join(overview.next_commands(stored, studies))
    display.note(f"Results are in the folder {results}. Next: {following}")
    if failures:
        display.failures(failures)
        raise typer.Exit(1)
