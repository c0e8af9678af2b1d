"""Error against step."""

import numpy as np
from matplotlib.axes import Axes

from bench.core.trajectories import Array
from bench.evaluation.names import PER_ROLLOUT
from bench.report.figures.canvas import Chart, error_limits, model_legend, panels, staggered
from bench.report.figures.files import file_name
from bench.report.figures.style import Style, decades, drawable, line_style
from bench.report.measures import at_step, directed, label_of, learns
from bench.report.scope import Contest, View
from bench.store.results import Cell

CROSS: Style = {"marker": "x", "markersize": 6, "markeredgewidth": 1.3, "linestyle": "", "zorder": 5}


def before_divergence(cell: Cell, metric: str) -> Array:
    """The curve (seed, step), up to the step at which the first rollout diverges."""
    return cell.curve(metric)[:, : int((~(cell.curve("diverged") > 0).any(0)).sum())]


def _limits(contest: Contest, means: dict[str, Array], metric: str) -> tuple[float, float]:
    """A control that solves the equation can be exact to rounding, and room for it would squeeze all the others."""
    reach = 1e6 if metric == "mse" else 1e3
    cells = contest.cells
    kept = [mean for name, mean in means.items() if learns(cells[name]) or cells[name].model.role != "control"]
    high = error_limits(list(means.values()), reach)[1]
    return min(error_limits(kept or list(means.values()), reach)[0], high / 4), high


def _draw(ax: Axes, contest: Contest, metric: str, last: int) -> None:
    case = contest.case.replace(steps=min(last or contest.case.steps, contest.case.steps))
    curves = {name: before_divergence(cell, metric)[:, : case.steps] for name, cell in contest.cells.items()}
    means = {name: values.mean(0) for name, values in curves.items()}
    ax.set(xscale="log", xlim=(1, max(case.steps, 2)), xlabel="step", ylabel=drawable(label_of(metric)))
    ax.set_xticks([], minor=True)
    low, high = -np.inf, np.inf  # of such as a correlation, which can be negative
    if directed(at_step(metric), contest.cells.values()).ranked:
        low, high = _limits(contest, means, metric)
        ax.set(yscale="log", ylim=(low, high))
        decades(ax.yaxis, low, high)
    ticks = (1, 2, 5, 10) if case.steps <= 30 else (1, 10, 100, 1000, 10_000)
    shown = [*(tick for tick in ticks if 1.5 * tick <= case.steps), case.steps]
    ax.set_xticks(shown, list(map(str, shown)))
    below = []
    if case.window < case.steps:
        ax.axvspan(case.window, case.steps, color="0.95", linewidth=0, zorder=0)
    for place, (name, values) in enumerate(curves.items()):
        style, mean = line_style(name), means[name]
        known = np.flatnonzero(~np.isnan(mean))  # the scores in the package have most metrics at some steps only
        marked = np.flatnonzero(np.isin(known, staggered(case.steps, place / len(curves))))
        ax.plot(known + 1, mean[known], markevery=marked.tolist(), **style)
        if len(values) > 1:
            band = values[:, known].min(0), values[:, known].max(0)
            ax.fill_between(known + 1, *band, color=style["color"], alpha=0.15, linewidth=0)
        if len(mean) < case.steps:
            end = (len(mean), np.clip(mean[known[-1]], low, high)) if len(known) else (max(len(mean), 1), high)
            ax.plot(*end, color=style["color"], clip_on=False, **CROSS)
        elif len(known) and (peak := mean[known].max()) < low:
            below.append(f"{drawable(contest.cells[name].model.label, 24)} ↓ (peak {peak:.0e})")
    if below:  # room under the lowest curve
        ax.set_ylim(bottom=low * (low / high) ** (0.06 * len(below)))
    ax.text(0.98, 0.02, "\n".join(below), transform=ax.transAxes, ha="right", va="bottom", size=6, color="0.3")


def charts(view: View, name: str, title: str, metric: str) -> list[Chart]:
    """With a step among the filters, the curves end there."""
    contests = view.scored
    if not contests or metric in PER_ROLLOUT:
        return []
    legend = model_legend(contests)
    if any(cell.scalars("summary", "diverged").any() for cell in view.cells):
        legend[""] = "first rollout diverges", {"color": "0.2", **CROSS}
    seeds = max(contest.seeds for contest in contests)
    caption = f"Mean of {seeds} seeds; bands span the seeds." if seeds > 1 else "One seed."
    if any(contest.case.window < min(contest.case.steps, view.selection.step or np.inf) for contest in contests):
        caption += " Grey: past the training window."
    figure, axes = panels(contests, f"{view.scale} {caption}", legend)
    for ax, contest in zip(axes, contests, strict=True):
        _draw(ax, contest, metric, view.selection.step)
    return [Chart(name, title, caption, figure)]


def against_step(view: View, metric: str = "") -> list[Chart]:
    metric = metric or view.selection.metric or "rel_l2"
    name = "error-against-step" if metric == "rel_l2" else file_name("error-against-step", metric.replace("_", "-"))
    return charts(view, name, f"{label_of(metric)} against step", metric)
