"""Time steps and box sizes from a file's coordinates, which must be evenly spaced."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from bench.core.errors import UsageError
from bench.core.problem import AXES
from bench.core.trajectories import Array
from bench.data.readers.parts import Part

JITTER = 0.01  # of a step; adaptive solvers and printed numbers are rarely exact
SAME = 1e-3  # steps or boxes that differ by less count as one


def _resolution(line: Array) -> float:
    """The gap between neighbouring numbers of this type, at the far end of the line."""
    return float(np.spacing(np.abs(line).max())) if line.dtype.kind == "f" else 0.0


def _differences(line: Array) -> Array:
    return np.diff(line.astype(np.int64 if line.dtype.kind in "biu" else float))


def _step(line: Array) -> float | None:
    """The step that all rows of `line` keep, or None if they keep none."""
    if not np.isfinite(line).all():
        return None
    steps = _differences(line)
    step = float(steps.mean())
    rounding = min(4 * _resolution(line), abs(step) / 4)  # more could hide a missing frame
    return step if step and (np.abs(steps - step) <= JITTER * abs(step) + rounding).all() else None


def _tidy(value: float, doubt: float, like: Array) -> float:
    """Without the digits that are only the rounding of `like`, which leaves this much doubt about the value."""
    most = 6 if like.dtype.kind == "f" and like.dtype.itemsize <= 4 else 12
    short = [float(f"{value:.{digits}g}") for digits in range(1 if doubt > 1e-5 * value else most, most + 1)]
    return next((number for number in short if abs(number - value) <= doubt), short[-1])


def _spans(part: Part, line: Array, steps: int, fault: str, flag: str) -> Array:
    """The distance that so many steps cover: one for all trajectories, or one for each."""
    rows = [line] if _step(line) or line.shape[:-1] != (part.count,) else list(line)
    spans = []
    for row in rows:
        step, gaps = _step(row), _differences(row)
        doubt = _resolution(row) / gaps.shape[-1]
        if step and doubt > SAME * abs(step) and np.ptp(gaps) > 0 and flag == "--dt":
            step = None
        if step and step < 0 and flag == "--dt":
            raise UsageError(f"{part.path} has times that run backwards; sort its frames by time")
        if step is None:
            coarse = f" (as {row.dtype}, too coarse for them)" if 8 * _resolution(row) > np.abs(gaps).max() else ""
            raise UsageError(
                f"{part.path} has {fault}, from {gaps.min():.4g} to {gaps.max():.4g}{coarse}; {flag} takes them as even"
            )
        spans.append(_tidy(abs(step) * steps, doubt * steps * bool(np.ptp(gaps) or doubt < SAME * abs(step)), row))
    return np.array(spans)


def _stated(part: Part, axis: str) -> Array | None:
    """The dt or dx that is stored as such: one number, or one for each trajectory."""
    if part.spacings.get(axis) is None or not (steps := np.abs(np.ravel(part.spacings[axis]).astype(float))).any():
        return None
    if np.allclose(steps, steps[0], rtol=SAME, atol=0):
        return steps[:1]
    if len(steps) != part.count:
        flag = "--dt" if axis == "t" else "--length"
        raise UsageError(
            f"{part.path} has an uneven d{axis}, from {min(steps):g} to {max(steps):g}; {flag} overrides it"
        )
    return steps


def time_step(part: Part) -> Array | None:
    """One for all trajectories, or one for each; None if the file does not say."""
    if part.times is None or part.frames < 2 or part.times.shape[-1] < 2:
        return _stated(part, "t")
    if abs(part.times.shape[-1] - part.frames) > 1:
        raise UsageError(f"{part.path} has {part.times.shape[-1]} times for {part.frames} frames; check --axes")
    steps = _spans(part, part.times[..., : part.frames], 1, "uneven time steps", "--dt")
    # Whole numbers without a unit, one apart, only count frames.
    counted = part.times.dtype.kind in "iu" and not part.clock and (steps == 1).all()
    with suppress(UsageError):  # a dt that varies beside even times is the solver's own, and so is a smaller one
        if (stated := _stated(part, "t")) is not None and (counted or _same_step(steps[0], stated[0], part.frames)):
            return stated
    return steps


def _same_step(measured: float, stated: float, points: int) -> bool:
    """Some writers spread their coordinates over both ends of a range, and so state another step than they used."""
    return any(math.isclose(measured * (points + more) / points, stated, rel_tol=JITTER) for more in (-1, 0, 1))


def length(part: Part, axis: int, points: int) -> Array | None:
    """The size of a box that holds the first `points` of an axis, each with one spacing of room."""
    if part.lengths:
        return np.array([part.lengths[axis % len(part.lengths)]], float)
    name, stored = AXES[axis], part.grid[axis]
    stated, spans = _stated(part, name), None
    if (line := part.coordinates.get(name)) is not None:
        if line.shape[-1] not in (stored, stored + 1):  # one more: the edges of cells
            raise UsageError(f"{part.path} has {line.shape[-1]} values of {name} for {stored} points; check --axes")
        spans = _spans(part, line, points, f"an irregular grid, with spacings in {name}", "--length")
    if stated is None or spans is None:
        return spans if stated is None else stated * points
    # A smaller dx is the solver's own, before the output was thinned, unless the coordinates only count points.
    thinned = spans[0] != points and spans[0] > 1.5 * stated[0] * points
    return spans if thinned else stated * points


def agreed(
    parts: Sequence[Part], measure: Callable[[Part], Array | None], given: float | None, notes: list[str]
) -> tuple[float | None, list[Array] | None]:
    """What the user gave, else what the parts state; and each part's values if they differ between trajectories."""
    try:
        values = [measure(part) for part in parts]
    except UsageError as error:
        if given is None:
            raise
        notes.append(f"an option overrides this: {str(error).partition(';')[0]}")
        return given, None
    if not (stated := [found for found in values if found is not None]):
        return given, None
    every = np.concatenate(stated)
    if math.isclose(every.min(), every.max(), rel_tol=SAME) or (given and len(stated) < len(parts)):
        return given or float(every[0]), None
    if len(stated) < len(parts):
        silent = next(part for part, found in zip(parts, values, strict=True) if found is None)
        raise UsageError(
            f"{silent.path} states no dt or box, and those of the other files differ; give --dt or --length"
        )
    return given or float(np.median(every)), stated
