"""Predicted fields and their error maps.

All tiles are pasted into one image: an axes for each would take seconds.
"""

import math
from collections.abc import Iterator

import numpy as np

from bench.core.trajectories import Array
from bench.report.figures.canvas import DPI, WIDTH, Chart, page
from bench.report.figures.files import file_name
from bench.report.figures.samples import Samples, upright
from bench.report.figures.style import decades, drawable
from bench.report.measures import diverged_share
from bench.report.scope import Contest, View
from bench.report.wording import percent

_TITLE, _GAP, _SEAM, _SIDE = 32, 18, 3, 44  # in pixels
_BARS = 0.55  # inches


def _tiles(painted: Array, frames: list[int]) -> list[Array]:
    """Chosen frames of a 2D field; a 1D field as one image over space and time."""
    return [painted[frame] for frame in frames] if frames else [painted.swapaxes(0, 1)]


def charts(view: View) -> Iterator[Chart]:
    """One for each problem."""
    return (_chart(contest, samples, view.scale) for contest in view.scored if (samples := Samples.of(contest)))


def _chart(contest: Contest, samples: Samples, scale: str) -> Chart:
    case, steps = contest.case, samples.steps
    nearest = int(np.abs(steps - case.window).argmin())
    frames = sorted({nearest, len(steps) - 1}) if len(case.grid) > 1 else []
    entries = [("Truth", [samples.field()])]
    for name in samples.errors:
        cell = contest.cells[name]
        share = diverged_share(cell, int(steps[-1]))
        label = f"{cell.model.label} ({percent(share)} diverged)" if share else cell.model.label
        entries.append((label, [samples.field(name), samples.error(name)]))

    columns, pixels = min(4 if frames else 3, len(entries)), round(WIDTH * DPI)
    across = (pixels - _SIDE) // columns
    wide = (across - _GAP - _SEAM) // 2
    tall = round(wide * (np.clip(case.lengths[1] / case.lengths[0], 0.25, 2) if frames else 0.7))
    labels = [f"step {steps[frame]}" for frame in frames] or [f"step 0 → {steps[-1]}"]
    down = _TITLE + len(labels) * (tall + _SEAM)
    mosaic = np.full((math.ceil(len(entries) / columns) * down, pixels, 4), 255, np.uint8)

    caption = "First channel of one test trajectory: each prediction, and its absolute error on the right."
    where = {1: " Space runs to the right and time upwards.", 3: " The plane through the middle of the third axis."}
    caption += where.get(len(case.grid), "") + " Grey is masked or not finite."
    body = len(mosaic) / DPI
    figure, height = page(body + _BARS, f"{case.label}. {scale} {caption}", {})
    ax = figure.add_axes((0, 1 - body / height, 1, body / height))
    for place, (label, images) in enumerate(entries):
        top, left = place // columns * down + _TITLE, place % columns * across + _SIDE
        ax.text(left, top - 6, drawable(label, across // 9), size=7)
        for side, painted in enumerate(images):
            for row, tile in enumerate(_tiles(painted, frames)):
                y, x = top + row * (tall + _SEAM), left + side * (wide + _SEAM)
                mosaic[y : y + tall, x : x + wide] = upright(tile, tall, wide)
                if x == _SIDE:
                    ax.text(x - 6, y + tall / 2, labels[row], rotation=90, ha="right", va="center", size=6.5)
    ax.imshow(mosaic, interpolation="none", aspect="auto")
    ax.set_axis_off()
    for start, colours, name in ((0.12, samples.field_colours, "field"), (0.6, samples.error_colours, "|error|")):
        bar = figure.add_axes((start, 1 - (body + 0.22) / height, 0.33, 0.09 / height))
        figure.colorbar(colours, bar, orientation="horizontal")
        bar.text(-0.03, 0.5, name, transform=bar.transAxes, ha="right", va="center", size=7)
        if bar.get_xscale() == "log":
            decades(bar.xaxis, *colours.get_clim())
        else:
            bar.xaxis.set_major_formatter("{x:.3g}")
            bar.locator_params("x", nbins=4)
    return Chart(file_name("fields", case.name), f"Fields and errors: {case.label}", caption, figure)
