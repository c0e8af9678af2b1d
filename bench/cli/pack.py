"""bench pack"""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options


def pack(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
    folders: options.ManyResults = None,
) -> None:
    """Copy the results that the report shows, small enough to commit."""
    from bench.cli import display
    from bench.report import packing
    from bench.report.wording import counted
    from bench.store.results import Results

    results = Results(folders or [options.RESULTS])
    runs = packing.pack(results, out)
    megabytes = sum(path.stat().st_size for path in out.rglob("*.*")) / 1e6
    print(f"Wrote {counted(runs, 'run')} to {out}, {megabytes:.1f} MB.")
    display.remark(results)
