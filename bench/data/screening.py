"""One pass over all of a user's data, for the faults that would spoil training without stopping it."""

from collections import Counter
from pathlib import Path

import numpy as np

from bench.core.errors import UsageError
from bench.data import content
from bench.data.readers.numpy_arrays import release
from bench.data.readers.parts import steady
from bench.data.recording import Recording

VERSION = 1
SETTLED = 1e-4  # of a trajectory's largest change; a flow that slows to less may then stand still


def screen(recording: Recording, cache: Path) -> None:
    def answer() -> str:
        seen: Counter[Path] = Counter()
        for number, part in enumerate(recording.parts):
            _screen_part(recording, number, seen[part.path])
            seen[part.path] += part.count
        release()
        return "sound"

    content.remembered(cache, recording.files, (VERSION, recording.reading.axes, recording.reading.key), answer)


def _screen_part(recording: Recording, number: int, earlier: int) -> None:
    """`earlier` trajectories of the same file come before this part."""
    part = recording.parts[number]
    if part.frames < 2:
        raise steady(part.path, "it has one frame, which is too few")
    moves, sizes = np.zeros((part.count, part.frames - 1)), np.zeros(part.count)
    for rows, frames in part.pieces(range(part.count), range(part.frames)):
        values = recording.read(number, rows, frames).reshape(len(rows), len(frames), -1)
        largest = np.maximum(values.max(2), -values.min(2))
        for row, frame in np.argwhere(~np.isfinite(largest))[:1]:
            place = f"trajectory {earlier + rows[row]}, frame {frames[frame]}"
            raise UsageError(f"{part.path} holds NaN or infinite values, first seen in {place}")
        change = np.diff(values, axis=1)
        moves[rows.start : rows.stop, frames.start : frames.stop - 1] = np.abs(change, out=change).max(2)
        sizes[rows.start : rows.stop] = np.maximum(sizes[rows.start : rows.stop], largest.max(1))
    if not moves.any():
        raise steady(part.path, "no frame differs from the one before")
    for row in np.flatnonzero(~moves.any(1))[:1]:
        raise UsageError(f"{part.path} has repeated frames: trajectory {earlier + row} never changes")
    # A repeat is a fault only beside a real change, which is more than rounding.
    floor = np.maximum(SETTLED * moves.max(1), 8 * np.finfo(np.float32).eps * sizes * (recording.dtype.itemsize == 4))
    lively = np.pad(moves > floor[:, None], ((0, 0), (1, 1)))
    for row, step in np.argwhere((moves == 0) & (lively[:, :-2] | lively[:, 2:]))[:1]:
        raise UsageError(f"{part.path} has repeated frames: {step} and {step + 1} of trajectory {earlier + row}")
