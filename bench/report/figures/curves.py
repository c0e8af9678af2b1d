"""Error against step (the paper's Figs. 2 and 7 to 9)."""

from collections.abc import Sequence
from statistics import median_low

import numpy as np
from matplotlib.axes import Axes

from bench.core.trajectories import Array
from bench.report.figures.canvas import Chart, logarithmic, model_legend, panels, staggered
from bench.report.figures.style import Style, drawable, line_style
from bench.report.measures import LABELS
from bench.report.paper import PAPER
from bench.report.scope import Contest
from bench.store.results import Cell

_CROSS: Style = {"marker": "x", "markersize": 6, "markeredgewidth": 1.3, "linestyle": "", "zorder": 5}


def before_divergence(cell: Cell, metric: str) -> Array:
    """The curve (seed, step), up to the step at which the first rollout diverges."""
    return cell.curve(metric)[:, : int((~(cell.curve("diverged") > 0).any(0)).sum())]


def error_limits(curves: Sequence[Array], reach: float) -> tuple[float, float]:
    """The range of an axis, which a curve leaves once it is `reach` times higher than most ever get."""
    usable = [kept for values in curves if (kept := values[np.isfinite(values) & (values > 0)]).size]
    if not usable:
        return 1e-3, 1
    peaks = sorted(float(values.max()) for values in usable)
    return min(float(values.min()) for values in usable) / 2, 2 * min(peaks[-1], reach * median_low(peaks))


def _draw(ax: Axes, contest: Contest, metric: str) -> None:
    case = contest.case
    curves = {name: before_divergence(cell, metric) for name, cell in contest.cells.items()}
    means = {name: values.mean(0) for name, values in curves.items()}
    # The solver can be exact to rounding; giving it room would squeeze all the others into a corner.
    others = [mean for name, mean in means.items() if contest.cells[name].model.base != PAPER.solver]
    low, high = error_limits(others or list(means.values()), 1e6 if metric == "mse" else 1e3)
    logarithmic(ax, (1, max(case.steps, 2)), (low, high), "step", LABELS[metric])
    ticks = (1, 2, 5, 10) if case.steps <= 30 else (1, 10, 100, 1000, 10_000)
    shown = [*(tick for tick in ticks if 1.5 * tick <= case.steps), case.steps]
    ax.set_xticks(shown, list(map(str, shown)))
    below = []
    if case.window < case.steps:
        ax.axvspan(case.window, case.steps, color="0.95", linewidth=0, zorder=0)
    for place, (name, values) in enumerate(curves.items()):
        style, mean = line_style(name), means[name]
        steps = np.arange(1, len(mean) + 1)
        marked = [at for at in staggered(case.steps, place / len(curves)) if at < len(mean)]
        ax.plot(steps, mean, markevery=marked, **style)
        if len(values) > 1:
            ax.fill_between(steps, values.min(0), values.max(0), color=style["color"], alpha=0.15, linewidth=0)
        if len(mean) < case.steps:
            end = (len(mean), np.clip(mean[-1], low, high)) if len(mean) else (1, high)
            ax.plot(*end, color=style["color"], clip_on=False, **_CROSS)
        elif mean.max() < low:
            below.append(f"{drawable(contest.cells[name].model.label, 24)} ↓ (peak {mean.max():.0e})")
    if below:  # room under the lowest curve
        ax.set_ylim(bottom=low * (low / high) ** (0.06 * len(below)))
    ax.text(0.98, 0.02, "\n".join(below), transform=ax.transAxes, ha="right", va="bottom", size=6, color="0.3")


def chart(name: str, title: str, contests: Sequence[Contest], metric: str, scale: str) -> Chart:
    legend = model_legend(contests)
    cells = [cell for contest in contests for cell in contest.cells.values()]
    if any(cell.scalars("summary", "diverged").any() for cell in cells):
        legend[""] = "first rollout diverges", {"color": "0.2", **_CROSS}
    seeds = max(contest.seeds for contest in contests)
    caption = f"Mean of {seeds} seeds; bands span the seeds." if seeds > 1 else "One seed."
    caption += " Grey: past the training window." * any(c.case.window < c.case.steps for c in contests)
    figure, axes = panels(contests, f"{scale} {caption}", legend)
    for ax, contest in zip(axes, contests, strict=True):
        _draw(ax, contest, metric)
    return Chart(name, title, caption, figure)


def against_step(contests: Sequence[Contest], metric: str, scale: str) -> Chart:
    name = "error-against-step" + f"-{metric.replace('_', '-')}" * (metric != "rel_l2")
    return chart(name, f"{LABELS[metric]} against step", contests, metric, scale)
