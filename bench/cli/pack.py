"""bench pack"""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import filters, options


def pack(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
    folders: options.ManyResults = None,
) -> None:
    """Copy the results that the report shows, small enough to commit."""
    from bench.cli import display
    from bench.report import packing
    from bench.report.wording import counted

    outline = filters.opened(folders)
    runs = packing.pack(outline, out)
    megabytes = sum(path.stat().st_size for path in out.rglob("*.*")) / 1e6
    print(f"Wrote {counted(runs, 'run')} to {out}, {megabytes:.1f} MB.")
    display.remark(outline.results)
