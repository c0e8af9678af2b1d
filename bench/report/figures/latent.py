"""A latent model's path beside the path of the encoded truth."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bench.core.trajectories import Array
from bench.report.figures.canvas import Chart, panels
from bench.report.figures.files import file_name
from bench.report.figures.style import Style, line_style
from bench.report.scope import Contest, View
from bench.store.records import MethodRecord

_ENCODED: Style = {"color": "0.25", "linewidth": 1, "linestyle": "--", "marker": ".", "markersize": 2.5}
_START: Style = {"color": "black", "marker": "s", "markersize": 4, "linestyle": "", "zorder": 6}
_NAMES = ("latent_encoded", "latent_predicted")


def _draw(ax: Axes, model: str, encoded: Array, predicted: Array) -> None:
    ax.plot(*encoded.T, **_ENCODED)
    ax.plot(*predicted.T, markevery=max(1, len(predicted) // 10), **line_style(model))
    ax.plot(*encoded[0], **_START)
    # A path that runs away leaves the panel, instead of shrinking the encoded one to a dot.
    reach = 2 * np.abs(encoded).max() or 1
    shown = np.concatenate([encoded, np.clip(np.nan_to_num(predicted), -reach, reach)])
    margin = 0.08 * np.ptp(shown, axis=0) + 1e-3 * reach
    across, up = zip(shown.min(0) - margin, shown.max(0) + margin, strict=True)
    ax.set(xlim=across, ylim=up, xlabel="first component", ylabel="second component")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(3))
    for label in ax.get_yticklabels():  # small coordinates have many digits
        label.set(rotation=90, verticalalignment="center")


def charts(view: View, prefix: str = "latent", where: str = "") -> Iterator[Chart]:
    """One for each model that has a latent space."""
    paths: dict[MethodRecord, list[tuple[Contest, dict[str, Array]]]] = {}
    for contest in view.scored:
        for cell in contest.cells.values():
            if np.isfinite(cell.scalars("diagnostics", "latent_spread")).any() and (found := cell.arrays(*_NAMES)[0]):
                paths.setdefault(cell.model, []).append((contest, found))
    for model, cases in paths.items():
        caption = "One test trajectory over the training window, in the principal plane of its encoded frames."
        legend = {
            "encoded": ("encoded truth", _ENCODED),
            "predicted": (f"predicted by {model.label}", line_style(model.name)),
            "start": ("start", _START),
        }
        figure, axes = panels([contest for contest, _ in cases], f"{view.scale} {caption}", legend)
        for ax, (_, found) in zip(axes, cases, strict=True):
            _draw(ax, model.name, *(found[name] for name in _NAMES))
        yield Chart(file_name(prefix, model.name), f"Latent paths of {model.label}{where}", caption, figure)
