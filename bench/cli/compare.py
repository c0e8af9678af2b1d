"""bench compare"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bench.cli import filters, options


def compare(
    first: Annotated[str, typer.Argument(metavar="A", help="A model in the results.")],
    second: Annotated[str, typer.Argument(metavar="B", help="The model to compare it with.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv|.tex|.md", help="Also write the table.")] = None,
    pde: filters.Pdes = None,
    metric: filters.Metric = None,
    step: filters.Step = None,
    published: filters.Published = False,
    folders: options.ManyResults = None,
) -> None:
    """Is A better than B, by how much, and is it real? The ratio of their errors, with its interval and p-value."""
    from bench.analysis import comparison_of
    from bench.cli import display
    from bench.report.tables import formats, markdown
    from bench.report.wording import plain

    if out:
        formats.check_target(out)
    outline = filters.opened(folders, None, pde, metric, step, published)
    made = comparison_of(outline, first, second)
    if out:
        print(f"Wrote {formats.write(made.table(), out)}", file=sys.stderr)
    print(markdown.render(made.table()), plain(made.sentence), sep="\n")
    display.remark(outline.results)
