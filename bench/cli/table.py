"""bench table"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bench.cli import filters, options


def table(
    name: Annotated[
        str,
        typer.Option(
            "--table",
            metavar="NAME",
            help="summary, ranking, leaderboard, long-horizon, sweep, statistics, resolution;"
            " or the paper's 1 to 7, and verdicts.",
        ),
    ] = "1",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.tex|.csv|.md", help="Where to write. [default: Markdown on stdout]")
    ] = None,
    model: filters.Models = None,
    pde: filters.Pdes = None,
    metric: filters.Metric = None,
    step: filters.Step = None,
    deviation: Annotated[bool, typer.Option("--deviation", help="Show mean ± standard deviation over seeds.")] = False,
    published: filters.Published = False,
    folders: options.ManyResults = None,
    paper: options.Paper = False,
) -> None:
    """Make a table from the stored results."""
    from bench.cli import display
    from bench.report.outline import SWEEP
    from bench.report.tables import formats, markdown

    if out:
        formats.check_target(out)
    outline = filters.opened(folders, model, pde, metric, step, published, paper, name)
    made = outline.require(name, deviation)
    if out:
        print(f"Wrote {formats.write(made, out)}", file=sys.stderr)
    else:
        print(markdown.render(made), end="")
    if made.name not in (SWEEP, "verdicts"):  # which gather the very settings that other tables leave out
        display.remark(outline.results, made.commands if out else [])  # Markdown names them itself
