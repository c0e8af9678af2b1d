"""bench curves"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from bench.cli import filters, options


def curves(
    out: Annotated[Path, typer.Option(metavar="FILE.csv|.pdf|.png", help="Where to write.")],
    model: filters.Models = None,
    pde: filters.Pdes = None,
    published: filters.Published = False,
    folders: options.ManyResults = None,
) -> None:
    """Training loss and validation error by optimiser step, as a table or a figure."""
    from bench.cli import display
    from bench.core.errors import UsageError
    from bench.report import learning
    from bench.report.figures import files, training
    from bench.report.figures.style import themed
    from bench.report.tables import spreadsheet
    from bench.system.files import require_writable, write_text

    files.check_target(out, ".csv")
    outline = filters.opened(folders, model, pde, published=published)
    # A study with tables of its own has learning curves too, which are wanted just after it has run.
    last = outline.results.latest.study
    view = replace(outline.view(), studies=outline.main if last in outline.main else [last])
    if not (records := list(learning.records(view.contests))):
        raise UsageError("none of these runs has a learning curve: they did not train, or an older release stored them")
    if out.suffix.lower() == ".csv":
        require_writable(out.parent, "folder")
        write_text(out, spreadsheet.of_records(records))
    else:
        with themed():
            files.write(training.learning_curves(view)[0], out)
    print(f"Wrote {out}", file=sys.stderr)
    display.remark(outline.results)
