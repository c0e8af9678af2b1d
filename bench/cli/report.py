"""bench report"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bench.cli import filters, options


def report(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")] = Path("reports"),
    model: filters.Models = None,
    pde: filters.Pdes = None,
    metric: filters.Metric = None,
    step: filters.Step = None,
    published: filters.Published = False,
    folders: options.ManyResults = None,
    paper: options.Paper = False,
) -> None:
    """Write one HTML page to explore the results, with every table and figure beside it."""
    from bench.cli import display
    from bench.system.files import require_writable

    outline = filters.opened(folders, model, pde, metric, step, published, paper)
    require_writable(out, "report folder")

    from bench.paper import chapter, figures  # after the checks, as plotting is slow to import
    from bench.report import findings, page
    from bench.report.figures import gallery
    from bench.report.wording import plain

    claims = chapter.on_the_claims(outline.results, asked=paper)
    found = map(plain, [outline.view().scale, *findings.found(outline.overall)])
    print(*found, *(claims.lines if claims else ()), sep="\n", flush=True)
    written = page.write(outline, out, gallery.DRAWINGS | figures.DRAWINGS, [claims] if claims else [])
    print(f"Wrote {written}, with its tables and figures beside it", file=sys.stderr)
    display.remark(outline.results, outline.view(outline.studies).to_complete)
