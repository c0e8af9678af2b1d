"""Time steps and box sizes from a file's coordinates, which must be evenly spaced."""

import numpy as np

from bench.core.errors import UsageError
from bench.core.trajectories import Array
from bench.data.readers.parts import Part

JITTER = 0.01  # of a step; adaptive solvers and printed numbers are rarely exact


def _step(line: Array) -> float | None:
    """The step that all rows of `line` keep, or None if they keep none."""
    steps = np.diff(line.astype(float))
    step = float(steps.mean())
    rounding = 2 * np.finfo(np.float32).eps * float(np.abs(line).max()) if line.dtype.itemsize <= 4 else 0
    return step if step and (np.abs(steps - step) <= JITTER * abs(step) + rounding).all() else None


def _spread(line: Array) -> str:
    steps = np.diff(line.astype(float))
    return f"from {steps.min():.4g} to {steps.max():.4g}"


def tidy(value: float, like: Array) -> float:
    """Without the digits that are only the rounding of `like`."""
    return float(f"{value:.{6 if like.dtype.itemsize <= 4 else 12}g}")


def time_step(part: Part) -> float | None:
    if part.times is None or part.frames < 2 or part.times.shape[-1] < 2:
        return None if part.dt is None else float(part.dt)
    times, apart = part.times[..., : part.frames], part.fields[0].start is not None
    if not part.frames - apart <= part.times.shape[-1] <= part.frames + 1:
        raise UsageError(f"{part.path} has {part.times.shape[-1]} times for {part.frames} frames; check --axes")
    if (step := _step(times)) is None or step < 0:
        raise UsageError(f"{part.path} has uneven time steps, {_spread(times)}; frames must follow at one spacing")
    return tidy(step, times) if part.dt is None else float(part.dt)


def length(part: Part, axis: int, points: int) -> float | None:
    """The size of a box that holds the first `points` of an axis, each with one spacing of room."""
    if part.lengths:
        return float(part.lengths[axis])
    stated = abs(part.spacings[axis] or 0) * points
    if (line := part.coordinates[axis]) is None:
        return stated or None
    name, stored = "xy"[axis], part.grid[axis]
    if line.shape[-1] not in (stored, stored + 1):  # one more: the edges of cells
        raise UsageError(f"{part.path} has {line.shape[-1]} values of {name} for {stored} points; check --axes")
    if (step := _step(line)) is None:
        raise UsageError(f"{part.path} has an irregular grid: the spacing of {name} goes {_spread(line)}")
    return stated or tidy(abs(step) * points, line)
