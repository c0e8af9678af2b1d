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
    if np.abs(line[0] - line[-1]).max() > SAME:
        return False
    if np.abs(line[1] - line[-2]).max() <= 10 * SAME:
        # A mirror-symmetric field leaves its end as a parabola. Two points on, it has moved 4 times as far as after
        # one if the end is the mirror, and 3 times if the mirror lies half a cell outside.
        near, far = line[1] - line[0], line[2] - line[0]
        on_mirror = np.linalg.norm(far - 4 * near) < np.linalg.norm(far - 3 * near) / 2
        return bool(
            periodic
            and on_mirror
            and np.abs(near).max() > 10 * SAME
            and np.abs(far - 4 * near).max() < np.abs(near).max()
        )
    moves = np.ptp(line[0], axis=0).max()
    leaving, arriving = line[1] - line[0], line[-1] - line[-2]
    kink = np.linalg.norm(leaving - arriving)
    # An odd field also runs on smoothly through two walls, but there it never moves.
    rounding = 16 * np.finfo(sample.dtype).eps
    smooth = moves > rounding and kink < 0.25 * np.linalg.norm(leaving + arriving)
    # Rough fields bend everywhere. Theirs is no wall if it moves and bends no more than its neighbours.
    nearby = max(np.linalg.norm(np.diff(side, 2, axis=0)) for side in (line[:3], line[-3:]))
    free = moves > 1e-3 and kink < 2 * nearby
    return bool(periodic or smooth or free)
