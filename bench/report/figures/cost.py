"""Error against inference time, beside the classical solver's ladder."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from bench.report.breakeven import Point, ladder
from bench.report.figures.canvas import Chart, logarithmic, model_legend, panels
from bench.report.figures.curves import error_limits
from bench.report.figures.style import Style, line_style
from bench.report.paper import PAPER
from bench.report.scope import Contest

_LADDER: Style = line_style(PAPER.solver) | {"markersize": 6, "linewidth": 1.2}


def _dot(model: str) -> Style:
    style = line_style(model)
    return style | {"linestyle": "", "marker": style["marker"] or "o", "markersize": 2 * style["markersize"]}


def _draw(ax: Axes, contest: Contest) -> None:
    models = {name: Point.of(cell) for name, cell in contest.cells.items() if cell.model.base != PAPER.solver}
    rungs = ladder(contest)
    points = [*models.values(), *rungs]
    low, high = error_limits([np.array([point.error]) for point in points], reach=1e3)
    top = 3 * high if any(point.error > high for point in models.values()) else high
    times = error_limits([np.array([point.seconds for point in points])], reach=1)
    logarithmic(ax, times, (low, top), f"seconds for {contest.case.steps} steps", "Rel.L2 at the last step")
    seconds, errors = np.array([rung.seconds for rung in rungs]), np.maximum([rung.error for rung in rungs], low)
    useful = errors <= np.minimum.accumulate(errors)  # no faster rung is more accurate
    ax.plot(seconds[useful], errors[useful], **_LADDER)
    ax.plot(seconds[~useful], errors[~useful], **_LADDER)[0].set_linestyle("")
    for name, point in models.items():
        ax.plot(point.seconds, np.clip(point.error, low, math.sqrt(high * top)), **_dot(name))
    if top > high:
        ax.axhspan(high, top, color="0.93", linewidth=0, zorder=0)
        ax.text(0.01, 0.99, "diverged or off the scale", transform=ax.transAxes, va="top", size=5.5, color="0.3")


def chart(contests: Sequence[Contest], scale: str) -> Chart:
    solvers = {model.name for contest in contests for model in contest.models if model.base == PAPER.solver}
    legend = {name: (label, _dot(name)) for name, (label, _) in model_legend(contests).items() if name not in solvers}
    legend |= {"": ("solver's ladder", _LADDER)} if solvers else {}
    caption = "Lower left is better. The ladder is the classical solver on coarser grids and longer steps."
    figure, axes = panels(contests, f"{scale} {caption}", legend)
    for ax, contest in zip(axes, contests, strict=True):
        _draw(ax, contest)
    return Chart("error-against-time", "Error against inference time", caption, figure)
