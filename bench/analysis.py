"""Stored results in Python: one DataFrame, and the tables, comparisons and figures of the commands."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from bench.core.errors import choose
from bench.paper.outline import outline_of
from bench.report.comparison import Comparison
from bench.report.outline import SWEEP, Outline
from bench.report.scope import Selection
from bench.report.tables import formats
from bench.report.tables.layout import Table
from bench.store.folder import DEFAULT
from bench.store.results import Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from bench.report.figures.canvas import Chart

Folders = str | Path | Sequence[str | Path]
Names = str | Sequence[str]


def open_results(
    results: Folders, selection: Selection, published: bool = False, quoting: bool = False, wanted: str = ""
) -> Outline:
    """What the commands and the calls below start from. `wanted` names the table or figure that is asked for."""
    folders = [Path(results)] if isinstance(results, str | Path) else list(map(Path, results))
    if published:
        from bench.report.published import join

        found, notes = join(folders)
        for note in notes:
            print(note, file=sys.stderr)
    else:
        found = Results(folders)
    return outline_of(found, quoting).select(selection, swept=wanted.lower() == SWEEP)


def comparison_of(outline: Outline, first: str, second: str) -> Comparison:
    view = outline.overall
    if not view.contests:  # the last run was a study with tables of its own
        view = replace(view, studies=[outline.results.latest.study])
    names = [model.name for contest in view.contests for model in contest.models]
    return Comparison(view, *(choose("model in these results", name, names) for name in (first, second)))


def chart_of(outline: Outline, name: str) -> Chart:
    """It must be made and saved under `style.themed`."""
    from bench.paper.figures import DRAWINGS
    from bench.report.figures import gallery

    return gallery.require(outline, name, gallery.DRAWINGS | DRAWINGS)


def _selection(models: Names, pdes: Names, metric: str = "", step: int = 0) -> Selection:
    return Selection(
        [models] if isinstance(models, str) else models, [pdes] if isinstance(pdes, str) else pdes, metric, step
    )


def _frame(made: Table, out: str | Path | None) -> DataFrame:
    from pandas import DataFrame

    if out is not None:
        formats.check_target(Path(out))
        formats.write(made, Path(out))
    return DataFrame(made.records())


def load_results(
    results: Folders = DEFAULT, *, models: Names = (), pdes: Names = (), published: bool = False
) -> DataFrame:
    """All rollout errors, with a row for each study, pde, model, seed and step.

    The other columns are the metrics at that step, and the run's `role`, `rank_step` and costs, so
    `frame.query("step == rank_step").groupby(["pde", "model"]).rel_l2.mean()` is what the ranking shows.

    Args:
        results: a folder of results, or several to merge. The scale and settings are those of the last run.
        models, pdes: only these; by default all.
        published: whether the published scores of the same protocol join them.
    """
    from bench.report.tidy import tidy

    outline = open_results(results, _selection(models, pdes), published)
    return tidy(outline.results, outline.selection)


def table(
    name: str = "summary",
    *,
    out: str | Path | None = None,
    results: Folders = DEFAULT,
    models: Names = (),
    pdes: Names = (),
    metric: str = "",
    step: int = 0,
    deviation: bool = False,
    published: bool = False,
) -> DataFrame:
    """`bench table --table NAME`: the rows of its CSV file. It is also written to `out`, as .tex, .csv or .md.

    `metric` and `step` replace the table's own, and `deviation` shows mean ± standard deviation over seeds.
    The other arguments are those of `load_results`.
    """
    outline = open_results(results, _selection(models, pdes, metric, step), published, wanted=str(name))
    return _frame(outline.require(str(name), deviation), out)


def compare(
    a: str,
    b: str,
    *,
    out: str | Path | None = None,
    results: Folders = DEFAULT,
    pdes: Names = (),
    metric: str = "",
    step: int = 0,
    published: bool = False,
) -> DataFrame:
    """`bench compare`: the error of model `a` over that of `b`, with a row for each problem and a last one for "all".

    The columns are pde, ratio, ratio_ci_low, ratio_ci_high, p, error_a and error_b, and `attrs["sentence"]` says
    what they amount to. The other arguments are those of `table`.
    """
    made = comparison_of(open_results(results, _selection((), pdes, metric, step), published), a, b)
    frame = _frame(made.table(), out)
    frame.attrs["sentence"] = made.sentence
    return frame


def figure(
    name: str = "error-against-step",
    *,
    out: str | Path | None = None,
    results: Folders = DEFAULT,
    models: Names = (),
    pdes: Names = (),
    metric: str = "",
    step: int = 0,
    published: bool = False,
) -> Figure:
    """`bench figure NAME`, as a matplotlib figure. It is also written to `out`, as .pdf, .svg or .png.

    The other arguments are those of `table`.
    """
    from bench.report.figures import files
    from bench.report.figures.style import themed

    if out is not None:
        files.check_target(Path(out))
    outline = open_results(results, _selection(models, pdes, metric, step), published, wanted=name)
    with themed():
        chart = chart_of(outline, name)
        if out is not None:
            files.write(chart, Path(out))
    return chart.figure
