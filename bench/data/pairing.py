"""A file of predictions beside a file of the truth, matched frame to frame so that no input frame is scored."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.core.errors import UsageError, choose
from bench.core.trajectories import Array
from bench.data.readers import own
from bench.data.readers.options import ReadOptions
from bench.data.recording import Recording, cropped, open_dataset

PUBLIC = ("ntcx", "ntcxy")
# Which files start with the input frame -> the frames to leave out of the prediction and of the truth.
INPUT_FRAME = {"both": (1, 1), "truth": (0, 1), "prediction": (1, 0), "neither": (0, 0)}
COPY = 1e-6  # of the input's norm
NEAR = 0.1  # of a first step's error; an autoencoder's version of the input is no copy, but this near


@dataclass(frozen=True)
class Pair:
    prediction: Recording
    truth: Recording
    input_frame: str

    @property
    def steps(self) -> int:
        return _frames(self.prediction) - INPUT_FRAME[self.input_frame][0]

    def predicted(self, rows: range, start: int, end: int) -> Array:
        """Steps start + 1 to end, as (trajectory, time, channel, *grid)."""
        values = _read(self.prediction, rows, start, end, INPUT_FRAME[self.input_frame][0])
        return cropped(values, self.truth.grid)

    def true(self, rows: range, start: int, end: int) -> Array:
        return _read(self.truth, rows, start, end, INPUT_FRAME[self.input_frame][1])


def _read(recording: Recording, rows: range, start: int, end: int, skip: int = 0) -> Array:
    return np.stack([recording.trajectory(recording.rows[row], start + skip, end + skip) for row in rows])


def _frames(recording: Recording) -> int:
    return min(part.frames for part in recording.parts)


def pair(
    prediction: Path, truth: Path, of_prediction: ReadOptions, of_truth: ReadOptions, input_frame: str | None
) -> Pair:
    try:
        true = open_dataset(truth, of_truth, PUBLIC)
    except UsageError as error:
        raise UsageError(re.sub(r"--(axes|key)\b", r"--truth-\1", str(error))) from error
    # The truth's shape settles whether a prediction has left out a single channel or a single trajectory.
    space, single = "xy"[: len(true.grid)], len(true.channels) == 1
    usual = [f"ntc{space}", *[f"nt{space}"] * single, *[f"t{'c' * (not single)}{space}"] * (len(true.rows) == 1)]
    predicted = open_dataset(prediction, of_prediction.replace(periodic=False), usual)
    found, wanted = ((len(r.rows), len(r.channels), *r.grid) for r in (predicted, true))
    if found != wanted and found != (*wanted[:2], *true.parts[0].grid):
        raise UsageError(
            f"as (trajectories, channels, *grid), {prediction} is {found} and {truth} is {wanted}; "
            "they must agree, so check --axes"
        )
    if predicted.stated_dt and true.stated_dt and not math.isclose(predicted.stated_dt, true.stated_dt, rel_tol=1e-3):
        raise UsageError(f"frames are {predicted.stated_dt:g} apart in {prediction} and {true.stated_dt:g} in {truth}")
    chosen = choose("--input-frame", input_frame, INPUT_FRAME) if input_frame else _input_frame(predicted, true)
    matched = Pair(predicted, true, chosen)
    if not 1 <= matched.steps <= (room := _frames(true) - INPUT_FRAME[chosen][1]):
        raise UsageError(f"{prediction} has {matched.steps} steps after the input frame, and {truth} has {room}")
    return matched


def _input_frame(prediction: Recording, truth: Recording) -> str:
    """Which files start with the input frame, if their times, lengths and first frames leave no doubt."""
    frames, true_frames = _frames(prediction), _frames(truth)
    # A data set's trajectory starts with its input. Of a bare array, that may have been cut off.
    whole = not truth.parts[0].bare and _start(truth) in (0, None)
    if (start := _start(prediction)) is not None and whole:
        if start not in (0, 1):
            raise UsageError(f"{prediction.path} starts {start:g} frames after its input; scoring starts at 1")
        return "truth" if start else "both"
    if frames < true_frames - 1 and (late := _late_start(prediction, truth)):
        raise UsageError(f"{prediction.path} starts {late:g} frames after its input; scoring starts at 1")
    rows = range(min(len(truth.rows), 8))
    predicted = cropped(_read(prediction, rows, 0, min(2, frames)), truth.grid).astype(float)
    true = _read(truth, rows, 0, min(2, true_frames)).astype(float)
    # gaps[i, j] is from the prediction's frame i to the truth's frame j.
    gaps = np.array(
        [[np.linalg.norm(one - other) for other in true.swapaxes(0, 1)] for one in predicted.swapaxes(0, 1)]
    )
    copied = gaps[:, 0] <= COPY * np.linalg.norm(true[:, 0])
    if frames == true_frames:
        if copied[0] and (whole or gaps[0, 0] == 0):
            return "both"
        if not (whole or copied[0] or gaps[0, 0] < NEAR * gaps[-1, -1]):
            return "neither"
    elif frames == true_frames - 1:
        # A model that barely moves also starts near the input, but then stays behind.
        if copied.all() or not (copied[0] or (gaps[0, 0] < NEAR * gaps[0, 1] and gaps[-1, 1] < gaps[-1, 0])):
            return "truth"
    elif frames < true_frames and whole:
        if copied[0] and not copied.all():
            return "both"
        if gaps[0, 1] < gaps[0, 0]:
            return "truth"
    raise UsageError(
        f"cannot tell which of {prediction.path} ({frames} frames) and {truth.path} ({true_frames}) start with the "
        f"input frame; say so with --input-frame {'|'.join(INPUT_FRAME)}"
    )


def _late_start(prediction: Recording, truth: Recording) -> float | None:
    """The frames that its times leave out, if they do so counted from zero and from the truth's first time alike."""
    times, true_times = prediction.parts[0].times, truth.parts[0].times
    if times is None or true_times is None or not truth.stated_dt:
        return None
    starts = [round(float(times.flat[0] - origin) / truth.stated_dt, 2) for origin in (true_times.flat[0], 0)]
    return None if {0, 1} & set(starts) else next((start for start in starts if start > 0), None)


def _start(recording: Recording) -> float | None:
    """In the project's own format, how many frames after the input the first one is."""
    part = recording.parts[0]
    if part.layout != own.LAYOUT or part.times is None:
        return None
    return round(float(part.times[0]) / (recording.stated_dt or 1), 4)
