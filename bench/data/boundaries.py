"""Whether an axis wraps, and whether its last point repeats its first."""

import numpy as np

from bench.core.trajectories import Array

SAME = 1e-6  # of a channel's range


def repeats_end(sample: Array, axis: int, periodic: bool | None) -> bool:
    """Whether (frame, channel, *grid) values show an axis that is periodic and stored with both ends.

    Equal ends alone do not: walls hold both at one value, and so do mirror symmetry and a quiet margin.
    """
    spans = np.ptp(sample, axis=(0, *range(2, sample.ndim)), keepdims=True)
    varying = spans.ravel() > 0
    if not varying.any():
        return False
    ends = sample.take([0, 1, 2, -3, -2, -1], 2 + axis)
    line = np.moveaxis(ends[:, varying] / spans[:, varying].astype(float), 2 + axis, 0)
    if np.abs(line[0] - line[-1]).max() > SAME or np.abs(line[1] - line[-2]).max() <= 10 * SAME:
        return False
    leaving, arriving = line[1] - line[0], line[-1] - line[-2]
    kink = np.linalg.norm(leaving - arriving)
    smooth = kink < 0.25 * np.linalg.norm(leaving + arriving)
    # Rough fields bend everywhere. Theirs is no wall if it moves and bends no more than its neighbours.
    nearby = max(np.linalg.norm(np.diff(side, 2, axis=0)) for side in (line[:3], line[-3:]))
    free = np.ptp(line[0], axis=0).max() > 1e-3 and kink < 2 * nearby
    return bool(periodic or smooth or free)
