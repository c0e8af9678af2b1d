"""The whole report: every table and figure as files, and one HTML page that holds them all."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from bench.report import provenance
from bench.report.figures import files, gallery
from bench.report.figures.style import themed
from bench.report.tables import catalogue, formats, summaries
from bench.report.verdicts import RULE, Verdict
from bench.report.wording import scale_line
from bench.store.results import Results
from bench.system.files import write_text

PAGE = "report.html"


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    caption: str
    png: bytes


def _data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _pictures(results: Results, folder: Path) -> dict[str, list[Picture]]:
    pictures: dict[str, list[Picture]] = {}
    with themed():
        for heading, chart in gallery.charts(results):
            png, _ = files.save(chart, folder)
            pictures.setdefault(heading, []).append(Picture(chart.name, chart.title, chart.caption, png.read_bytes()))
    return pictures


def write(results: Results, verdicts: Sequence[Verdict], folder: Path, paper: bool = False) -> Path:
    """Returns the page. `paper` puts the paper's printed figures into the tables."""
    ranking = summaries.ranking(results)
    listed = {name: catalogue.find(results, name, paper) for name in catalogue.TABLES}
    tables = list(filter(None, [*listed.values(), summaries.measured_theory(results)]))
    for table in filter(None, [ranking, *tables]):
        for suffix in formats.RENDERERS:
            formats.write(table, folder / f"{table.stem}{suffix}")
    environment = Environment(
        loader=PackageLoader("bench.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_url"] = _data_url
    text = environment.get_template(PAGE).render(
        scale=scale_line(results),
        meaningless=results.scale == "smoke",
        left_out=results.left_out,
        ranking=ranking,
        rule=RULE,
        verdicts=verdicts,
        tables=tables,
        absent={name: results.command(catalogue.TABLES[name].studies[0]) for name in listed if not listed[name]},
        pictures=_pictures(results, folder),
        films=gallery.films(results),
        accounts=provenance.accounts(results),
        origins=provenance.origins(results),
        problems=provenance.problems(results),
    )
    write_text(folder / PAGE, text + "\n")
    return folder / PAGE
