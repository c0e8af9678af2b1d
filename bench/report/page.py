"""The whole report: every table and figure as files, and one HTML page that needs none of them."""

import base64
import gzip
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files as package_files
from pathlib import Path

from plotly.offline import get_plotlyjs

from bench.report import explorer, films, findings, provenance
from bench.report.chapter import Chapter, templates
from bench.report.figures import files, gallery
from bench.report.figures.gallery import Drawing
from bench.report.figures.style import themed
from bench.report.outline import Outline
from bench.report.tables import formats
from bench.report.tables.layout import Table
from bench.system.files import write_text

PAGE = "report.html"
_SCRIPTS = ("common", "choice", "ranking", "details", "charts", "player", "start")


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    caption: str
    png: str  # in base 64


def _packed(content: bytes) -> str:
    """As text that the page inflates when it needs it, which keeps the file small and quick to open."""
    return base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()


def _tables(outline: Outline, folder: Path) -> list[Table]:
    tables = list(filter(None, map(outline.find_if_it_fits, outline.tables)))
    for table in tables:
        for suffix in formats.RENDERERS:
            formats.write(table, folder / f"{table.stem}{suffix}")
    return tables


def _pictures(outline: Outline, drawings: Mapping[str, Drawing], folder: Path) -> list[Picture]:
    pictures = []
    with themed():
        for drawing, chart in gallery.charts(outline, drawings):
            png, _ = files.save(chart, folder)
            if drawing.on_page:
                pictures.append(
                    Picture(chart.name, chart.title, chart.caption, base64.b64encode(png.read_bytes()).decode())
                )
    return pictures


def render(outline: Outline, tables: Sequence[Table], pictures: Sequence[Picture], chapters: Sequence[Chapter]) -> str:
    results, overall = outline.results, outline.overall
    reels = list(filter(None, map(films.film, outline.view().scored)))
    scripts = [package_files("bench.report").joinpath(f"templates/{name}.js").read_text("utf-8") for name in _SCRIPTS]
    template = templates("bench.report").get_template(PAGE)
    template.environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return template.render(
        scale=overall.scale,
        meaningless=results.scale == "smoke",
        compared=findings.compared(overall),
        budget=findings.budget(overall),
        measured=findings.measured(overall),
        found=findings.found(overall),
        glossary=findings.glossary(outline.view()),
        data=explorer.data(outline) | {"films": [film.description for film in reels]},
        films=[_packed(film.frames) for film in reels],
        plotly=_packed(get_plotlyjs().encode()),
        script="\n".join(scripts),
        chapters=chapters,
        tables=[table for table in tables if not outline.tables[table.name].overall],
        pictures=pictures,
        accounts=provenance.accounts(results, [name for chapter in chapters for name in chapter.studies]),
        origins=provenance.origins(results),
        left_out=results.left_out,
        problems=provenance.problems(results),
    )


def write(
    outline: Outline, folder: Path, drawings: Mapping[str, Drawing] = gallery.DRAWINGS, chapters: Sequence[Chapter] = ()
) -> Path:
    """Returns the page."""
    text = render(outline, _tables(outline, folder), _pictures(outline, drawings, folder), chapters)
    write_text(folder / PAGE, text + "\n")
    return folder / PAGE
