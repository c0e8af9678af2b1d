"""One pass over all of a user's data: for what never changes, for masked cells, and for faults that spoil training."""

from collections import Counter
from pathlib import Path

import numpy as np

from bench.core.errors import UsageError
from bench.core.settings import Settings
from bench.core.trajectories import Array
from bench.data import content
from bench.data.readers.numpy_arrays import release
from bench.data.readers.parts import steady
from bench.data.recording import Recording

VERSION = 2
SETTLED = 1e-4  # of a trajectory's largest change; a flow that slows to less may then stand still


class _Findings(Settings):
    constant: tuple[str, ...] = ()  # the channels that would have been scored though they never change
    masked: bool = False
    bad_value: str = ""
    bad_motion: str = ""


def surveyed(recording: Recording, cache: Path, to_train: bool = True) -> Recording:
    """With the channels that never change as static inputs, and the cells that are always NaN as masked.

    Other NaN and infinite values are refused. So are steady data and repeated frames, if it is `to_train` on.
    """

    def answer() -> str:
        try:
            return _survey(recording).model_dump_json()
        finally:
            release()

    question = VERSION, recording.reading, recording.stored.names, recording.roles, len(recording.rows)
    found = _Findings.model_validate_json(content.remembered(cache, recording.files, question, answer))
    if fault := found.bad_value or (found.bad_motion if to_train else ""):
        raise UsageError(fault)
    return recording.with_inputs(found.constant, (), found.masked)


class _Motion:
    """How the channels of one part's trajectories change, as arrays of (trajectory, channel)."""

    def __init__(self, recording: Recording, number: int, earlier: int) -> None:
        """`earlier` trajectories of the same file come before this part."""
        self.part, self.earlier, self.masked = recording.parts[number], earlier, False
        part, channels = self.part, len(recording.roles)
        self.moves = np.zeros((part.count, part.frames, channels), recording.dtype)  # the largest change up to a frame
        self.sizes, self.spreads, self.drifts = np.zeros((3, part.count, channels))  # drift: from first to last frame
        for rows, frames in part.pieces(range(part.count), range(part.frames)):
            values = recording.stored.everything(part, rows, frames).reshape(len(rows), len(frames), channels, -1)
            these = slice(rows.start, rows.stop)
            if frames.start == 0:
                holes = np.isnan(values[:, :1])
            high, low = values.max(3), values.min(3)
            if holes.any() or not np.isfinite([high, low]).all():
                self._blank(values, holes, rows, frames)
                high, low = values.max(3), values.min(3)
            if frames.start == 0:
                first = last = values[:, 0].copy()
                self.spreads[these] = (high - low)[:, 0]
            change = np.empty_like(values)
            np.subtract(values[:, 1:], values[:, :-1], out=change[:, 1:])
            change[:, 0], last = values[:, 0] - last, values[:, -1].copy()
            self.moves[these, frames.start : frames.stop] = np.abs(change, out=change).max(3)
            self.sizes[these] = np.maximum(self.sizes[these], np.maximum(high, -low).max(1))
            self.drifts[these] = np.abs(last - first).max(2)

    def _blank(self, values: Array, holes: Array, rows: range, frames: range) -> None:
        """Cells that are NaN in the first frame must stay so, and no others may be. They take a value of the field."""
        for row, frame in np.argwhere(((np.isnan(values) != holes) | np.isinf(values)).any((2, 3)))[:1]:
            raise UsageError(
                f"{self.part.path} holds infinite values, or NaN or fill values that come and go, first seen in "
                f"trajectory {self.earlier + rows[row]}, frame {frames[frame]}; only cells that stay empty are masked"
            )
        empty = np.asarray(holes.any(2, keepdims=True))
        for row in np.flatnonzero(empty.all((1, 2, 3)))[:1]:
            raise UsageError(f"{self.part.path} holds only NaN or fill values in trajectory {self.earlier + rows[row]}")
        np.copyto(values, np.take_along_axis(values, empty.argmin(3, keepdims=True), 3), where=empty)
        self.masked = True

    def constant(self) -> Array:
        """For each channel, whether it changes by no more than rounding does."""
        rounding = np.minimum(4 * np.finfo(self.moves.dtype).eps * self.sizes, SETTLED * self.spreads)
        return np.asarray((np.maximum(self.moves.max(1), self.drifts) <= rounding).all(0))

    def check(self, scored: Array, forced: bool) -> None:
        path, moves = self.part.path, self.moves[:, 1:, scored].max(2)
        if not moves.any():
            raise steady(path, "no frame differs from the one before")
        for row in np.flatnonzero(~moves.any(1))[:1]:
            raise UsageError(f"{path} has repeated frames: trajectory {self.earlier + row} never changes")
        # A repeat is a fault only beside a real change, which is more than rounding.
        rounding = 8 * np.finfo(np.float32).eps * self.sizes[:, scored].max(1) if moves.itemsize == 4 else 0
        lively = np.pad(moves > np.maximum(SETTLED * moves.max(1), rounding)[:, None], ((0, 0), (1, 1)))
        repeats = (moves == 0) & (lively[:, :-2] | lively[:, 2:])
        # A flow may start at rest. Two equal frames of a field that is not flat are a start that was saved twice.
        resting = np.logical_and.accumulate(moves == 0, axis=1)
        resting[:, 0] &= ~self.spreads[:, scored].any(1)
        for row, step in [] if forced else np.argwhere(repeats & ~resting)[:1]:
            raise UsageError(f"{path} has repeated frames: {step} and {step + 1} of trajectory {self.earlier + row}")


def _survey(recording: Recording) -> _Findings:
    seen: Counter[Path] = Counter()
    motions, names, roles = [], np.array(recording.stored.names), np.array(recording.roles)
    try:
        for number, part in enumerate(recording.parts):
            motions.append(_Motion(recording, number, seen[part.path]))
            seen[part.path] += part.count
        constant = np.all([motion.constant() for motion in motions], axis=0)
        for name in names[(roles == "static") & ~constant][:1]:
            raise UsageError(
                f"{name} in {recording.path} changes in time, so it is not static; --forcing makes it an input"
            )
    except UsageError as error:
        return _Findings(bad_value=str(error))
    scored = (roles == "state") & ~constant
    found = _Findings(masked=any(motion.masked for motion in motions))
    if scored.any():
        found = found.replace(constant=tuple(names[(roles == "state") & constant].tolist()))
    try:
        for motion in motions:
            if motion.part.frames < 2:
                raise steady(motion.part.path, "it has one frame, which is too few")
            if not scored.any():
                raise steady(motion.part.path, "no frame differs from the one before")
            motion.check(scored, "forcing" in roles)
    except UsageError as error:
        return found.replace(bad_motion=str(error))
    return found
