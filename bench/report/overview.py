"""The table and the figure that `bench run` leaves behind."""

from pathlib import Path

from bench.report.figures import canvas, curves
from bench.report.figures.style import themed
from bench.report.scope import MAIN, scored
from bench.report.tables import catalogue, formats
from bench.study.results import Results


def write(results: Results, folder: Path) -> list[Path]:
    """Table I and error against step, if their studies were run. Returns the files written."""
    if not (table := catalogue.find(results, "1")):
        return []
    paths = [formats.write(table, folder / f"{table.stem}{suffix}") for suffix in (".tex", ".md")]
    if found := scored(results, MAIN):
        with themed():
            paths += canvas.save(curves.against_step(found, "rel_l2", table.scale), folder)
    return paths
