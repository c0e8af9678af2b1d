"""Each problem's sample rollouts as bytes, which the page plays side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.core.trajectories import Array
from bench.report.figures.samples import Samples
from bench.report.scope import Contest

NOT_FINITE = 255  # the other values of a byte span the film's range
_MOST_POINTS = {1: 128, 2: 64}  # an axis of a frame, by their number
_MARGIN = 0.15  # of the truth's range, so that a prediction that leaves it shows


@dataclass(frozen=True)
class Film:
    description: dict[str, Any]
    frames: bytes  # (truth and then each model, frame, x[, y])


def _bytes(field: Array, low: float, high: float) -> Array:
    for axis, points in enumerate(field.shape[1:], 1):
        kept = min(points, _MOST_POINTS[field.ndim - 1])
        field = field.take(((np.arange(kept) + 0.5) * points // kept).astype(int), axis)
    levels = (np.clip(field.astype(np.float64), low, high) - low) / (high - low) * (NOT_FINITE - 1)
    return np.where(np.isfinite(field), levels.round(), NOT_FINITE).astype(np.uint8)


def film(contest: Contest) -> Film | None:
    if not (samples := Samples.of(contest)):
        return None
    low, high = samples.field_colours.get_clim()
    low, high = low - _MARGIN * (high - low), high + _MARGIN * (high - low)
    frames = np.stack([_bytes(samples.truth + error, low, high) for error in (0, *samples.errors.values())])
    lengths = contest.case.lengths
    description = {
        "problem": contest.case.name,
        "models": list(samples.errors),
        "steps": samples.steps.tolist(),
        "shape": frames.shape[2:],
        "aspect": float(np.clip(lengths[0] / lengths[1], 0.5, 4)) if len(lengths) > 1 else 1.4,
        "range": [low, high],
        "sliced": len(lengths) > 2,
    }
    return Film(description, frames.tobytes())
