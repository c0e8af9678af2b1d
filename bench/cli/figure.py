"""bench figure"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bench.cli import filters, options

_NAMES = "leaderboard, error-against-step, error-against-training-flops, sweep, spectra, fields, ..."


def figure(
    out: Annotated[Path, typer.Option(metavar="FILE.pdf|.svg|.png", help="Where to write.")],
    name: Annotated[str, typer.Argument(metavar="NAME", help=_NAMES)] = "error-against-step",
    model: filters.Models = None,
    pde: filters.Pdes = None,
    metric: filters.Metric = None,
    step: filters.Step = None,
    published: filters.Published = False,
    folders: options.ManyResults = None,
) -> None:
    """Draw one figure from the stored results."""
    from bench.analysis import chart_of
    from bench.cli import display
    from bench.report.figures import files
    from bench.report.figures.style import themed
    from bench.report.outline import SWEEP

    files.check_target(out)
    outline = filters.opened(folders, model, pde, metric, step, published, wanted=name)
    with themed():
        chart = chart_of(outline, name)
        print(f"Wrote {files.write(chart, out)}", file=sys.stderr)
    if chart.name != SWEEP:
        display.remark(outline.results)
