"""Error against the value of a swept setting."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from bench.core.trajectories import Array
from bench.report.figures.canvas import Chart, error_limits, model_legend, panels
from bench.report.figures.curves import CROSS
from bench.report.figures.style import decades, drawable, line_style
from bench.report.scope import Contest, Selection, View, error_in_words
from bench.report.sweeps import Sweep, last_sweep


def _draw(ax: Axes, sweep: Sweep, by_place: Mapping[int, Contest], selection: Selection) -> None:
    at = np.array(sweep.values if sweep.numeric else range(len(sweep.values)), float)
    lines: dict[str, Array] = {}  # by model: the mean, the lowest and the highest seed, at each value
    for place, contest in by_place.items():
        error = selection.error(contest)
        for name, cell in contest.cells.items():
            mean, seeds = error.mean(cell), error.read(cell)
            spread = (seeds.min(), seeds.max()) if math.isfinite(mean) else (math.nan, math.nan)
            lines.setdefault(name, np.full((3, len(at)), np.nan))[:, place] = mean, *spread
    if at[0] > 0 and at[-1] >= 4 * at[0]:
        ax.set_xscale("log")
    if error.ranked:
        low, high = error_limits([line[0] for line in lines.values()], 1e3)
        ax.set(yscale="log", ylim=(low, high))
        decades(ax.yaxis, low, high)
    for name, (mean, lowest, highest) in lines.items():
        style = line_style(name)
        ax.plot(at, mean, **style)
        ax.fill_between(at, lowest, highest, color=style["color"], alpha=0.15, linewidth=0)
        lost = at[np.isinf(mean)]
        ax.plot(lost, np.full(len(lost), 0.97), color=style["color"], transform=ax.get_xaxis_transform(), **CROSS)
    every = math.ceil(len(at) / 6)
    ax.set_xticks(at[::every], [drawable(label, 12) for label in sweep.labels[::every]])
    ax.set_xticks([], minor=True)
    ax.set(xlabel=drawable(sweep.key), ylabel=drawable(error.label))


def charts(view: View) -> list[Chart]:
    sweep = last_sweep(view.results)
    found = list(sweep.contests(view.selection).values()) if sweep else []
    contests = [contest for by_place in found for contest in by_place.values() if contest.cells]
    if not sweep or not contests:
        return []
    caption = (
        f"{error_in_words(contests, view.selection)}. Bands span the seeds, and a cross at the top is a divergence."
    )
    firsts = [next(iter(by_place.values())) for by_place in found]
    figure, axes = panels(firsts, f"{sweep.scale} {caption}", model_legend(contests))
    for ax, by_place in zip(axes, found, strict=True):
        _draw(ax, sweep, by_place, view.selection)
    return [Chart("sweep", f"Error against {sweep.key}", caption, figure)]
