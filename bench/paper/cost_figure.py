"""Error against inference time, beside the classical solver's ladder."""

import numpy as np
from matplotlib.axes import Axes

from bench.paper.breakeven import Point, ladder
from bench.paper.printed import PAPER
from bench.report.figures.canvas import Chart, error_limits, model_legend, panels
from bench.report.figures.style import Style, line_style
from bench.report.figures.training import dot, scatter
from bench.report.scope import Contest, View

_LADDER: Style = line_style(PAPER.solver) | {"markersize": 6, "linewidth": 1.2}


def _draw(ax: Axes, contest: Contest) -> None:
    models = {name: Point.of(cell) for name, cell in contest.cells.items() if cell.model.base != PAPER.solver}
    rungs = ladder(contest)
    points = [*models.values(), *rungs]
    low, high = error_limits([np.array([point.error]) for point in points], reach=1e3)
    times = error_limits([np.array([point.seconds for point in points])], reach=1)
    ax.set(xlabel=f"seconds for {contest.case.steps} steps", ylabel="Rel.L2 at the last step")
    scatter(ax, {name: (point.seconds, point.error) for name, point in models.items()}, times, (low, high))
    seconds, errors = np.array([rung.seconds for rung in rungs]), np.maximum([rung.error for rung in rungs], low)
    useful = errors <= np.minimum.accumulate(errors)  # no faster rung is more accurate
    ax.plot(seconds[useful], errors[useful], **_LADDER)
    ax.plot(seconds[~useful], errors[~useful], **_LADDER)[0].set_linestyle("")


def charts(view: View) -> list[Chart]:
    if not (contests := view.scored):
        return []
    solvers = {model.name for contest in contests for model in contest.models if model.base == PAPER.solver}
    legend = {name: (label, dot(name)) for name, (label, _) in model_legend(contests).items() if name not in solvers}
    legend |= {"": ("solver's ladder", _LADDER)} if solvers else {}
    caption = "Lower left is better. The ladder is the classical solver on coarser grids and longer steps."
    figure, axes = panels(contests, f"{view.scale} {caption}", legend)
    for ax, contest in zip(axes, contests, strict=True):
        _draw(ax, contest)
    return [Chart("error-against-time", "Error against inference time", caption, figure)]
