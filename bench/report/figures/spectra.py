"""Energy spectra beside the truth's."""

import numpy as np
from matplotlib.axes import Axes

from bench.core.trajectories import Array
from bench.report.figures.canvas import Chart, logarithmic, model_legend, panels, staggered
from bench.report.figures.style import Style, drawable, line_style
from bench.report.measures import SPECTRUM_FLOOR, diverged_share, spectra_of
from bench.report.scope import Contest, View

_TRUTH: Style = {"color": "#F0E442", "linewidth": 4.5, "zorder": 2, "solid_capstyle": "butt"}


def _mean_spectra(contest: Contest) -> dict[str, Array]:
    """By model: the predicted and the true spectrum, as the mean over seeds."""
    found = {name: spectra_of(cell) for name, cell in contest.cells.items()}
    return {name: np.mean(pairs, 0) for name, pairs in found.items() if pairs and pairs[0][1].max(initial=0) > 0}


def _draw(ax: Axes, contest: Contest, spectra: dict[str, Array]) -> None:
    truth = next(iter(spectra.values()))[1]
    modes, peak = np.arange(1, len(truth) + 1), truth.max()
    limits = max(truth.min() / 1e3, peak * SPECTRUM_FLOOR), peak * 30
    logarithmic(ax, (1, max(len(truth), 2)), limits, "mode", f"energy at step {contest.case.window}")
    ax.plot(modes, truth, **_TRUTH)
    lost = [name for name in spectra if diverged_share(contest.cells[name], contest.case.window)]
    for place, (name, (prediction, _)) in enumerate(spectra.items()):
        if name not in lost:
            ax.plot(modes, prediction, markevery=staggered(len(modes), place / len(spectra)), **line_style(name))
    if lost:
        text = drawable(f"diverged: {', '.join(contest.cells[name].model.label for name in lost)}", 42)
        ax.text(0.02, 0.02, text, transform=ax.transAxes, size=5.5, color="0.3", zorder=6)


def charts(view: View, name: str = "spectra", where: str = "") -> list[Chart]:
    found = [(contest, spectra) for contest in view.scored if (spectra := _mean_spectra(contest))]
    if not found:
        return []
    shown = [contest for contest, _ in found]
    caption = "At the end of the training window, as the mean over test trajectories and seeds."
    figure, axes = panels(shown, f"{view.scale} {caption}", {"": ("truth", _TRUTH), **model_legend(shown)})
    for ax, (contest, spectra) in zip(axes, found, strict=True):
        _draw(ax, contest, spectra)
    return [Chart(name, f"Energy spectra{where}", caption, figure)]
