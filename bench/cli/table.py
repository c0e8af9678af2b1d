"""bench table"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bench.cli import options

if TYPE_CHECKING:
    from bench.study.results import Results

Paper = Annotated[bool, typer.Option("--paper", help="Show the paper's printed figures beside ours.")]


def remark(results: Results, commands: list[str]) -> None:
    """Say on stderr what the output lacks."""
    if results.left_out:
        print(f"Not mixed in, as the last run differs from them: {'; '.join(results.left_out)}.", file=sys.stderr)
    for command in commands:
        print(f"These results are partial. To fill the rest: {command}", file=sys.stderr)


def table(
    name: Annotated[
        str, typer.Option("--table", metavar="1..7|long-horizon", help="A table of the paper, or error by step.")
    ] = "1",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.tex|.csv|.md", help="Where to write. [default: Markdown on stdout]")
    ] = None,
    folders: options.ManyResults = None,
    paper: Paper = False,
) -> None:
    """Make a table from the stored results."""
    from bench.report.tables import catalogue, formats, markdown
    from bench.study.results import Results

    name = catalogue.table_name(name)
    if out:
        formats.check_target(out)
    results = Results(folders or [options.RESULTS])
    made = catalogue.require(results, name, paper)
    if out:
        print(f"Wrote {formats.write(made, out)}", file=sys.stderr)
    else:
        print(markdown.render(made), end="")
    remark(results, made.commands if out else [])  # Markdown names them itself
