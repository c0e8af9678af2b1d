"""The leaderboard as a picture: a row a model, with its score and its error on each problem."""

import math

import numpy as np

from bench.report.authorship import is_ours
from bench.report.figures.canvas import WIDTH, Chart, error_limits, page
from bench.report.figures.style import decades, drawable, line_style
from bench.report.intervals import geometric_spread
from bench.report.scope import View
from bench.report.standings import REFERENCE, WORST, geometric_mean, ratios, scores, unit_of
from bench.report.tables.sheet import Unfit

_ROW, _LEFT, _RIGHT, _TOP, _BOTTOM = 0.19, 1.7, 0.15, 0.1, 0.42  # inches


def charts(view: View) -> list[Chart]:
    """There is none for a single problem, or where the table has no unit."""
    contests = view.scored
    try:
        if len([unit_of(contest, view) for contest in contests]) < 2:
            return []
    except Unfit:
        return []
    models = {name: cell.model for contest in contests for name, cell in contest.cells.items() if name != REFERENCE}
    seeds = {name: scores(name, contests, view) for name in models}
    each = {name: np.array([geometric_mean([*ratios(name, c, view).values()]) for c in contests]) for name in models}
    score = {name: geometric_mean(values) for name, values in seeds.items()}
    places = {name: (m.role == "control", np.nan_to_num(score[name], nan=math.inf), name) for name, m in models.items()}
    order = sorted(models, key=places.__getitem__)
    ranked = [each[name] for name in order if models[name].role != "control"]
    if not ranked:
        return []
    caption = (
        f"Large dots: the geometric mean over {len(contests)} problems and the seeds, with its 95% interval if there"
        f" are several. Small ones: single problems; divergence by the scored step counts as {WORST:g}."
        " Controls are in italics, and their lowest errors are drawn at the edge."
        " A model that lacks a problem has no rank."
    )
    body = _TOP + _ROW * len(order) + _BOTTOM
    figure, height = page(body, f"{view.scale} {caption}", {})
    box = _LEFT / WIDTH, 1 - (body - _BOTTOM) / height, 1 - (_LEFT + _RIGHT) / WIDTH, _ROW * len(order) / height
    ax = figure.add_axes(box)
    low = error_limits([*ranked, np.array([1.0, *score.values()])], 1)[0]
    ax.set(xscale="log", xlim=(low, 1.5 * WORST), ylim=(len(order) - 0.5, -0.5))
    ax.set_xlabel(f"rollout error over that of {REFERENCE}; lower is better")
    decades(ax.xaxis, low, WORST)
    ax.axvline(1, color="0.5", linewidth=0.8)
    for row, name in enumerate(order):
        colour, factor = line_style(name)["color"], geometric_spread(seeds[name])
        shown = np.maximum(each[name], 1.05 * low)  # only a control can be off the scale
        ax.plot(shown, np.full(len(contests), row), "o", color=colour, alpha=0.4, markersize=2.6, mew=0)
        ax.plot([score[name] / factor, score[name] * factor], [row, row], color="black", linewidth=1.2, zorder=4)
        ax.plot(score[name], row, "o", color=colour, markersize=6.5, mew=0, zorder=3)
    marks = {name: f" (on {np.isfinite(each[name]).sum()})" if math.isnan(score[name]) else "" for name in order}
    marks |= {name: " (this project's)" for name in order if is_ours(models[name]) and not marks[name]}
    ax.set_yticks(range(len(order)), [drawable(models[name].label, 22) + marks[name] for name in order])
    for name, label in zip(order, ax.get_yticklabels(), strict=True):
        label.set_fontstyle("italic" if models[name].role == "control" else "normal")
    return [Chart("leaderboard", "Leaderboard", caption, figure)]
