"""What `bench run` leaves behind: a table, a figure, and where to go next."""

from collections.abc import Set
from pathlib import Path

from bench.report.figures import curves, files, sweep
from bench.report.figures.style import themed
from bench.report.outline import SWEEP, Outline
from bench.report.tables import formats
from bench.store.results import command_line


def _own_table(outline: Outline, studies: Set[str]) -> str:
    """The table that has the name of one of these studies, and shows it alone."""
    return next((name for name, one in outline.tables.items() if name in studies and name in one.studies), "")


def next_commands(outline: Outline, studies: Set[str]) -> list[str]:
    """Those that show the errors of these studies."""
    results = outline.results
    if results.latest.sweep:
        tables = [["table", "--table", SWEEP, "--out", "sweep.csv"]]
    elif own := _own_table(outline, studies):
        tables = [["table", "--table", own]]
    elif studies.isdisjoint(outline.main):
        fed = [(name, one) for name, one in outline.tables.items() if one.errors and studies & set(one.studies)]
        names = [name for name, one in fed if outline.view(one.studies, one.without).contests]
        tables = [["table", "--table", name, "--out", f"table{name}.tex"] for name in names[:1]]
    else:
        tables = [["table", "--out", "table1.tex"]]
    return [f"`{command_line(words, results.folders[0])}`" for words in (*tables, ["report"])]


def write(outline: Outline, studies: Set[str], folder: Path) -> list[Path]:
    """The errors as a table and against step; after a sweep, against the swept value. Returns the files written.

    Nothing is written after a run of `studies` that have tables of their own.
    """
    swept = bool(outline.results.latest.sweep)
    if not swept and studies.isdisjoint(outline.main):
        return []
    if not (table := outline.find(SWEEP if swept else _own_table(outline, studies) or "1")):
        return []
    paths = [formats.write(table, folder / f"{table.stem}{suffix}") for suffix in (".tex", ".md")]
    with themed():
        for chart in (sweep.charts if swept else curves.against_step)(outline.view()):
            paths += files.save(chart, folder)
    return paths
