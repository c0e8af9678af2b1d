"""bench tune"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bench.cli import options, reading
from bench.core.errors import UsageError

if TYPE_CHECKING:
    from bench.data.readers.options import ReadOptions
    from bench.experiment.experiment import Experiment
    from bench.experiment.search import Search


@reading.options
def tune(
    suite: options.Suite = None,
    model: options.Models = None,
    pde: options.Pdes = None,
    trials: Annotated[int | None, typer.Option(metavar="N", help="For each model on each PDE. [default: 12]")] = None,
    space: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,C|KEY=LOW..HIGH", help="Search this setting too, or in this range. Repeatable."),
    ] = None,
    rate: Annotated[
        list[float] | None,
        typer.Option(metavar="LR", help="Try these rates in place of the default space. Repeatable."),
    ] = None,
    only: Annotated[
        bool, typer.Option("--only", help="Search just what --space gives, without the default space.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="The suite to write. [default: tuned.toml in --results]")
    ] = None,
    scale: options.Scale = None,
    recipe: options.Recipe = None,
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
    """Search each model's recipe and options on validation data, and write the best as a suite."""
    from bench.experiment import limits
    from bench.experiment.request import Request

    limits.check_count("trials", trials)
    if only and not (space or rate):
        raise UsageError("--only leaves nothing to search; give --space too")
    changes = options.overrides(assignments, steps, recipe)
    request = Request(suite, scale, pde or (), model or (), None, changes, data=str(data or ""), reading=how)

    from bench.cli import display
    from bench.cli.progress import Progress
    from bench.data.export import check_target
    from bench.experiment import search, tuned_suite
    from bench.experiment.resources import Resources
    from bench.experiment.space import choice, parse_range
    from bench.store.results import command_line

    given = dict(map(parse_range, space or ())) | ({"lr": choice(list(dict.fromkeys(rate)))} if rate else {})
    resources, failures = Resources(results / "tuning", device, jobs, scheduler), {}
    found = search.searches(request, resources, given, use_default=not (rate or only))
    out = out or results / "tuned.toml"
    check_target(out, [Path(name) for name, _ in request.members() if name.lower().endswith(".toml")], [".toml"])

    def carry_out(experiment: Experiment) -> None:
        with Progress(experiment) as progress:
            failures.update(experiment.run(progress))

    search.conduct(found, trials or max(search.TRIALS, len(rate or ())), resources, carry_out)
    tuned_suite.write(out, found)
    for one in found:
        _show(one)
    display.table("\nThe best of each", ["model", "PDE", "Rel.L2", "settings"], map(_best, found), left=4)
    display.note(
        f"Wrote {out}. To score these on the test set: `{command_line(['run', '--suite', str(out)], results)}`"
    )
    if failures:
        display.failures(failures)
        raise typer.Exit(1)


def _words(values: dict[str, Any]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in values.items()) or "as given"


def _show(found: Search) -> None:
    from bench.cli import display

    rows = [
        [str(number), _words(values), "pruned" if error is None else f"{error:.2e}"]
        for number, (values, error) in enumerate(found.errors, 1)
    ]
    title = f"\n{found.first.method.name} on {found.first.task.name}: mean Rel.L2 of a validation rollout"
    display.table(title, ["trial", "settings", "Rel.L2"], rows)


def _best(found: Search) -> list[str]:
    outcome = [f"{found.best[1]:.2e}", _words(found.best[0])] if found.best else ["", "none: all failed or diverged"]
    return [found.first.method.name, found.first.task.name, *outcome]
