"""bench table"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options


def table(
    name: Annotated[
        str, typer.Option("--table", metavar="1..7|long-horizon", help="A table of the paper, or error by step.")
    ] = "1",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.tex|.csv|.md", help="Where to write. [default: Markdown on stdout]")
    ] = None,
    folders: options.ManyResults = None,
    paper: options.Paper = False,
) -> None:
    """Make a table from the stored results."""
    from bench.cli import display
    from bench.report.tables import catalogue, formats, markdown
    from bench.store.results import Results

    name = catalogue.table_name(name)
    if out:
        formats.check_target(out)
    results = Results(folders or [options.RESULTS])
    made = catalogue.require(results, name, paper)
    if out:
        print(f"Wrote {formats.write(made, out)}", file=sys.stderr)
    else:
        print(markdown.render(made), end="")
    display.remark(results, made.commands if out else [])  # Markdown names them itself
