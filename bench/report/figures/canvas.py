"""Pages of panels, laid out in inches by arithmetic: matplotlib's layout engines would draw everything twice more."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bench.core.trajectories import Array
from bench.report.figures.style import Style, decades, drawable, line_style
from bench.report.scope import Contest

WIDTH = 7.2  # of two columns of a paper
DPI = 170
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.56, 0.13, 0.3, 0.38  # around each panel
_LINE = 0.16  # of the legend and the footer
_FOOTER_LETTERS = 140

Legend = Mapping[str, tuple[str, Style]]  # label and line style, by any unique key


@dataclass(frozen=True)
class Chart:
    name: str  # of its files
    title: str
    caption: str
    figure: Figure


def model_legend(contests: Sequence[Contest]) -> dict[str, tuple[str, Style]]:
    models = {name: cell.model for contest in contests for name, cell in contest.cells.items()}
    ordered = sorted(models.values(), key=lambda model: model.role == "control")
    return {model.name: (model.label, line_style(model.name)) for model in ordered}


def _legend_columns(labels: Sequence[str], width: float) -> int:
    """The most that fit, from an estimate of each column's longest label."""
    letters = np.array(list(map(len, labels)))
    for columns in range(len(labels), 1, -1):
        if sum(0.48 + 0.064 * part.max() for part in np.array_split(letters, columns)) <= width:
            return math.ceil(len(labels) / math.ceil(len(labels) / columns))
    return 1


def page(body: float, footer: str, legend: Legend, width: float = WIDTH) -> tuple[Figure, float]:
    """A figure with `body` inches free at the top, over a legend and a footer; and its height."""
    labels = [drawable(label, 36) for label, _ in legend.values()]
    columns = _legend_columns(labels, width)
    lines = textwrap.wrap(drawable(footer, 1000), int(_FOOTER_LETTERS * width / WIDTH))
    below = 0.08 + 0.12 * len(lines)
    height = body + below + _LINE * math.ceil(len(labels) / columns) + (0.08 if labels else 0)
    figure = Figure(figsize=(width, height))
    figure.text(0.5, 0.05 / height, "\n".join(lines), ha="center", va="bottom", size=6.2, color="0.3")
    if labels:
        handles = [Line2D([], [], **style) for _, style in legend.values()]
        # matplotlib hides a label that starts with an underscore.
        shown = [f" {label}" for label in labels]
        place: Style = {"loc": "lower center", "bbox_to_anchor": (0.5, below / height), "borderaxespad": 0}
        figure.legend(handles, shown, ncols=columns, handlelength=2.8, handletextpad=0.3, columnspacing=1.2, **place)
    return figure, height


def panels(contests: Sequence[Contest], footer: str, legend: Legend, columns: int = 0) -> tuple[Figure, list[Axes]]:
    """A panel for each case, under its name."""
    columns = columns or (2 if len(contests) == 4 else min(3, len(contests)))
    width = WIDTH if columns > 1 else 5.0
    across, down = width / columns, {1: 3.3, 2: 2.7 if len(contests) <= 4 else 2.0}.get(columns, 2.15)
    figure, height = page(down * math.ceil(len(contests) / columns), footer, legend, width)
    axes = []
    for place, contest in enumerate(contests):
        row, column = divmod(place, columns)
        corner = (column * across + _LEFT) / width, 1 - ((row + 1) * down - _BOTTOM) / height
        ax = figure.add_axes((*corner, (across - _LEFT - _RIGHT) / width, (down - _TOP - _BOTTOM) / height))
        group = drawable(contest.case.group, int(19 * across))
        ax.set_title(drawable(contest.case.label, int(12 * across)), pad=11 if group else 4)
        ax.text(0.5, 1.015, group, transform=ax.transAxes, ha="center", va="bottom", size=5.8, color="0.3")
        ax.xaxis.set_label_coords(0.5, -0.2 / (down - _TOP - _BOTTOM))
        ax.yaxis.set_label_coords(-0.4 / (across - _LEFT - _RIGHT), 0.5)
        axes.append(ax)
    return figure, axes


def error_limits(curves: Sequence[Array], reach: float) -> tuple[float, float]:
    """The range of a logarithmic axis, which a curve leaves once it is `reach` times higher than most ever get."""
    usable = [kept for values in curves if (kept := values[np.isfinite(values) & (values > 0)]).size]
    if not usable:
        return 1e-3, 1
    peaks = sorted(float(values.max()) for values in usable)
    return min(float(values.min()) for values in usable) / 2, 2 * min(peaks[-1], reach * median_low(peaks))


def logarithmic(ax: Axes, x: tuple[float, float], y: tuple[float, float], x_label: str, y_label: str) -> None:
    ax.set(xscale="log", yscale="log", xlim=x, ylim=y, xlabel=drawable(x_label), ylabel=drawable(y_label))
    decades(ax.xaxis, *x)
    decades(ax.yaxis, *y)


def staggered(points: int, phase: float) -> list[int]:
    """Where to put markers along a logarithmic axis. Each line has its own phase, so lines that coincide show."""
    return sorted({int(points ** ((part + phase + 0.1) / 4.1)) - 1 for part in range(4)})
