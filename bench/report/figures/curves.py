"""Error against step (the paper's Figs. 2 and 7 to 9)."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from bench.core.trajectories import Array
from bench.report.figures.canvas import Chart, logarithmic, model_legend, panels
from bench.report.figures.style import drawable, line_style
from bench.report.measures import LABELS
from bench.report.paper import PAPER
from bench.report.scope import Contest
from bench.study.results import Cell

_CROSS = {"marker": "x", "markersize": 6, "markeredgewidth": 1.3, "linestyle": "", "zorder": 5}


def before_divergence(cell: Cell, metric: str) -> Array:
    """The curve (seed, step), up to the step at which the first rollout diverges."""
    return cell.curve(metric)[:, : int((~(cell.curve("diverged") > 0).any(0)).sum())]


def error_limits(curves: dict[str, Array], metric: str) -> tuple[float, float]:
    """The range of an axis. The solver, which can be exact, may leave it at the bottom, and a blow-up at the top."""
    usable = {name: values[np.isfinite(values) & (values > 0)] for name, values in curves.items()}
    usable = {name: values for name, values in usable.items() if values.size}
    if not usable:
        return 1e-3, 1
    others = [values for name, values in usable.items() if name != PAPER.solver] or list(usable.values())
    reach = 1e4 if metric == "mse" else 1e2
    low = max(min(values.min() for values in usable.values()), min(values.min() for values in others) / reach)
    typical = np.median([values.max() for values in others])
    high = min(max(values.max() for values in usable.values()), typical * reach)
    return low / 2, high * 2


def _draw(ax: Axes, contest: Contest, metric: str) -> None:
    case = contest.case
    curves = {name: before_divergence(cell, metric) for name, cell in contest.cells.items()}
    means = {name: values.mean(0) for name, values in curves.items()}
    low, high = error_limits(means, metric)
    logarithmic(ax, (1, max(case.steps, 2)), (low, high), "step", LABELS[metric])
    if case.window < case.steps:
        ax.axvspan(case.window, case.steps, color="0.95", linewidth=0, zorder=0)
    for place, (name, values) in enumerate(curves.items()):
        style, mean = line_style(name), means[name]
        steps = np.arange(1, len(mean) + 1)
        # Markers are staggered, so that models which coincide can still be seen.
        marked = np.unique((case.steps ** ((np.arange(4) + (place + 0.5) / len(curves)) / 4)).astype(int)) - 1
        ax.plot(steps, mean, markevery=marked[marked < len(mean)].tolist(), **style)
        if len(values) > 1:
            ax.fill_between(steps, values.min(0), values.max(0), color=style["color"], alpha=0.15, linewidth=0)
        if len(mean) < case.steps:
            end = (len(mean), np.clip(mean[-1], low, high)) if len(mean) else (1, high)
            ax.plot(*end, color=style["color"], clip_on=False, **_CROSS)
        elif mean.max() < low:
            ax.text(0.98, 0.02, f"{contest.cells[name].model.label} ↓", transform=ax.transAxes, ha="right", size=6)


def chart(name: str, title: str, contests: Sequence[Contest], metric: str, scale: str) -> Chart:
    legend = model_legend(contests)
    cells = [cell for contest in contests for cell in contest.cells.values()]
    if any(cell.scalars("summary", "diverged").any() for cell in cells):
        legend[""] = "first rollout diverges", {"color": "0.2", **_CROSS}
    seeds = max(contest.seeds for contest in contests)
    caption = f"Mean of {seeds} seeds; bands span the seeds." if seeds > 1 else "One seed."
    caption += " Grey: past the training window." * any(c.case.window < c.case.steps for c in contests)
    figure, axes = panels([contest.case.label for contest in contests], f"{scale} {caption}", legend)
    for ax, contest in zip(axes, contests, strict=True):
        _draw(ax, contest, metric)
        if contest.case.group:
            ax.text(0.02, 0.97, drawable(contest.case.group, 40), transform=ax.transAxes, va="top", size=5.5, zorder=6)
    return Chart(name, title, caption, figure)


def against_step(contests: Sequence[Contest], metric: str, scale: str) -> Chart:
    name = "error-against-step" + f"-{metric.replace('_', '-')}" * (metric != "rel_l2")
    return chart(name, f"{LABELS[metric]} against step", contests, metric, scale)
