"""Learning curves, and the error that an amount of training buys."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from bench.core.trajectories import Array
from bench.report import learning
from bench.report.figures.canvas import Chart, error_limits, logarithmic, model_legend, panels
from bench.report.figures.style import Style, decades, line_style
from bench.report.scope import Contest, View, error_in_words

EFFORTS = {"flops": ("train_flops", "training FLOPs"), "time": ("train_seconds", "training time (s)")}


def _draw_histories(ax: Axes, runs: Mapping[str, list[Array]], column: int, label: str) -> None:
    """Every seed is a line of its own, since an average would hide a run that went astray."""
    histories = [history for seeds in runs.values() for history in seeds]
    low, high = error_limits([history[:, column] for history in histories], 1e3)
    last = max(history[-1, 0] for history in histories)
    ax.set(yscale="log", xlim=(0, max(last, 1)), ylim=(low, high), xlabel="optimiser step", ylabel=label)
    ax.locator_params("x", nbins=4)
    decades(ax.yaxis, low, high)
    for name, seeds in runs.items():
        for history in seeds:
            known = history[~np.isnan(history[:, column])]
            style: Style = line_style(name) | {"linewidth": 0.7, "markevery": max(1, len(known) // 5)}
            ax.plot(known[:, 0], known[:, column], **style)


def learning_curves(view: View) -> list[Chart]:
    """For each problem, the training loss beside the validation error."""
    found = []
    for contest in view.scored:
        runs = {
            name: list(seeds.values()) for name, cell in contest.cells.items() if (seeds := learning.histories(cell))
        }
        if runs:
            found.append((contest, runs))
    if not found:
        return []
    trained = {name for _, runs in found for name in runs}
    legend = {name: entry for name, entry in model_legend([pair[0] for pair in found]).items() if name in trained}
    caption = "A line for each seed. Losses of different objectives cannot be compared; validation errors can."
    twice = [contest for contest, _ in found for _ in range(2)]
    figure, axes = panels(twice, f"{view.scale} {caption}", legend, columns=2)
    for (_, runs), left, right in zip(found, axes[::2], axes[1::2], strict=True):
        _draw_histories(left, runs, 1, "training loss")
        _draw_histories(right, runs, 2, "validation Rel.L2")
    return [Chart("learning-curves", "Learning curves", caption, figure)]


def dot(model: str) -> Style:
    style = line_style(model)
    return style | {"linestyle": "", "marker": style["marker"] or "o", "markersize": 2 * style["markersize"]}


def scatter(
    ax: Axes, points: Mapping[str, tuple[float, float]], x: tuple[float, float], y: tuple[float, float]
) -> None:
    """A dot for each model, on axes that span `x` and `y`. Errors above `y` go into a grey band at the top."""
    low, high = y
    top = high * (high / low) ** 0.12 if any(error > high for _, error in points.values()) else high
    logarithmic(ax, x, (low, top), ax.get_xlabel(), ax.get_ylabel())
    for name, (cost, error) in points.items():
        ax.plot(cost, np.clip(error, low, math.sqrt(high * top)), **dot(name))
    if top > high:
        ax.axhspan(high, top, color="0.93", linewidth=0, zorder=0)
        ax.text(0.01, 0.99, "off the scale", transform=ax.transAxes, va="top", size=5.5, color="0.3")


def _points(contest: Contest, view: View, key: str) -> dict[str, tuple[float, float]]:
    error = view.selection.error(contest)
    pairs = {name: (float(cell.scalars("cost", key).mean()), error.mean(cell)) for name, cell in contest.cells.items()}
    return {name: pair for name, pair in pairs.items() if error.ranked and pair[0] > 0 and not math.isnan(pair[1])}


def against_effort(view: View, effort: str) -> list[Chart]:
    """`effort` is a key of `EFFORTS`."""
    key, label = EFFORTS[effort]
    found = [(contest, points) for contest in view.scored if (points := _points(contest, view, key))]
    if not found:
        return []
    contests, shown = [contest for contest, _ in found], {name for _, points in found for name in points}
    legend = {name: (text, dot(name)) for name, (text, _) in model_legend(contests).items() if name in shown}
    caption = f"{error_in_words(contests, view.selection)}, as the mean over seeds. Lower left is better."
    figure, axes = panels(contests, f"{view.scale} {caption}", legend)
    for ax, (contest, points) in zip(axes, found, strict=True):
        costs, errors = np.array(list(points.values())).T
        ax.set(xlabel=label, ylabel=view.selection.error(contest).label)
        scatter(ax, points, error_limits([costs], 1), error_limits(list(errors[:, None]), 1e3))
    return [Chart(f"error-against-training-{effort}", f"Error against {label}", caption, figure)]
