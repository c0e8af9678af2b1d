"""2D rollouts as one sheet of frames, which the report's page plays by moving it behind small windows."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from bench.report.figures.files import small_png
from bench.report.figures.samples import Samples, upright
from bench.report.scope import Contest

_MOST_POINTS = 96  # an axis of a frame


@dataclass(frozen=True)
class Film:
    title: str
    labels: list[str]  # of the sheet's rows
    steps: list[int]  # of its columns
    aspect: float  # width over height of a frame
    png: bytes


def film(contest: Contest, samples: Samples) -> Film:
    case = contest.case
    columns, rows = (min(points, _MOST_POINTS) for points in case.grid)
    strips = [
        np.hstack([upright(frame, rows, columns) for frame in samples.field(model)])
        for model in (None, *samples.errors)
    ]
    sheet = small_png(Image.fromarray(np.vstack(strips)))
    labels = ["Truth", *(contest.cells[name].model.label for name in samples.errors)]
    return Film(case.label, labels, samples.steps.tolist(), case.lengths[0] / case.lengths[1], sheet)
