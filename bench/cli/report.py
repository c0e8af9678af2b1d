"""bench report"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options


def report(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")] = Path("reports"),
    folders: options.ManyResults = None,
    paper: options.Paper = False,
) -> None:
    """Judge the paper's claims, and write every table and figure with one HTML page that holds them all."""
    from bench.cli import display
    from bench.store.results import Results
    from bench.system.files import require_writable

    results = Results(folders or [options.RESULTS])
    require_writable(out, "report folder")

    from bench.report import page, scope, verdicts, wording  # after the checks, as plotting is slow to import

    judged = verdicts.verdicts(results)
    print(wording.scale_line(results))
    for number, verdict in enumerate(judged, 1):
        print(f"{number}. {verdict.word:<12}  {verdict.claim.statement}", flush=True)
    print(f"Wrote {page.write(results, judged, out, paper)}, with its tables and figures beside it", file=sys.stderr)
    display.remark(results, scope.to_complete(results, scope.STUDIES))
