"""What `bench run` leaves behind: a table, a figure, and where to go next."""

from collections.abc import Set
from pathlib import Path

from bench.report.figures import curves, files
from bench.report.figures.style import themed
from bench.report.scope import MAIN, contests, scored
from bench.report.tables import catalogue, formats
from bench.store.results import Results, command_line


def next_commands(results: Results, studies: Set[str]) -> list[str]:
    """Those that show the errors of these studies."""
    fed = {name: listing for name, listing in catalogue.TABLES.items() if studies & set(listing.studies)}
    name = next((name for name, one in fed.items() if one.errors and contests(results, one.studies, one.without)), None)
    tables = [["table", *["--table", name] * (name != "1"), "--out", f"table{name}.tex"]] if name else []
    return [f"`{command_line(words, results.folders[0])}`" for words in (*tables, ["report"])]


def write(results: Results, studies: Set[str], folder: Path) -> list[Path]:
    """Table I and error against step, if any of `studies` feeds them. Returns the files written."""
    if studies.isdisjoint(MAIN) or not (table := catalogue.find(results, "1")):
        return []
    paths = [formats.write(table, folder / f"{table.stem}{suffix}") for suffix in (".tex", ".md")]
    if found := scored(results, MAIN):
        with themed():
            paths += files.save(curves.against_step(found, "rel_l2", table.scale), folder)
    return paths
