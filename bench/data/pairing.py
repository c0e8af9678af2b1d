"""A file of predictions beside a file of the truth, matched frame to frame so that no input frame is scored."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from bench.core.errors import UsageError, choose
from bench.core.problem import AXES
from bench.core.trajectories import Array
from bench.data.readers import own
from bench.data.readers.options import ReadOptions
from bench.data.recording import Recording, Row, cropped, open_dataset
from bench.data.screening import surveyed

PUBLIC = ("ntcx", "ntcxy", "ntcxyz")
# Which files start with the input frame -> the frames to leave out of the prediction and of the truth.
INPUT_FRAME = {"both": (1, 1), "truth": (0, 1), "prediction": (1, 0), "neither": (0, 0)}
COPY = 1e-6  # of the input's norm
NEAR = 0.1  # of a first step's error; an autoencoder's version of the input is no copy, but this near


@dataclass(frozen=True)
class Pair:
    """Two files that are read together.

    Attributes:
        channels: those of the prediction's that are scored, in the truth's order. The others are inputs in the truth.
        start: the frames at the front of the truth that come before the input frame.
        input_frame: which files, after those, start with it; a key of INPUT_FRAME.
    """

    prediction: Recording
    truth: Recording
    channels: list[int]
    start: int = 0
    input_frame: str = "neither"

    @cached_property
    def members(self) -> list[list[Row]]:
        """The prediction's trajectories, for each member of the ensemble."""
        found: dict[int, list[Row]] = {}
        for row in self.prediction.rows:
            found.setdefault(self.prediction.parts[row[0]].member, []).append(row)
        return list(found.values())

    @property
    def steps(self) -> int:
        return frames_of(self.prediction) - INPUT_FRAME[self.input_frame][0]

    @property
    def first_target(self) -> int:
        """The frame of the truth that step 1 is compared with."""
        return self.start + INPUT_FRAME[self.input_frame][1]

    def predicted(self, rows: range, start: int, end: int) -> Array:
        """Steps start + 1 to end, as (trajectory, member, time, channel, *grid)."""
        skip, grid = INPUT_FRAME[self.input_frame][0], self.truth.grid
        each = [
            _read(self.prediction, member[rows.start : rows.stop], start + skip, end + skip) for member in self.members
        ]
        values = np.stack([cropped(one, grid) for one in each], 1) if len(each) > 1 else cropped(each[0], grid)[:, None]
        return values if self.channels == list(range(values.shape[3])) else values[:, :, :, self.channels]

    def true(self, rows: range, start: int, end: int) -> Array:
        """The same steps, as (trajectory, time, channel, *grid), with zero in the masked cells."""
        return _read(
            self.truth, self.truth.rows[rows.start : rows.stop], start + self.first_target, end + self.first_target
        )

    def mask(self, rows: range) -> Array | None:
        """True where the truth holds data, (trajectory, *grid)."""
        if not self.truth.masked:
            return None
        return np.stack([self.truth.trajectory(self.truth.rows[row], 0, 1, "mask")[0, 0] for row in rows])


def _read(recording: Recording, rows: list[Row], start: int, end: int) -> Array:
    return np.stack([recording.trajectory(row, start, end) for row in rows])


def frames_of(recording: Recording) -> int:
    return min(part.frames for part in recording.parts)


def open_truth(path: Path, reading: ReadOptions, cache: Path) -> Recording:
    """With its inputs and masked cells, as `bench run --data` would find them."""
    try:
        opened = open_dataset(path, reading, PUBLIC)
    except UsageError as error:
        raise UsageError(re.sub(r"--(axes|key)\b", r"--truth-\1", str(error))) from error
    found = surveyed(opened, cache, to_train=False)
    # The project's own files say what is predicted, whether or not it changes in them.
    return opened.with_inputs((), (), found.masked) if opened.parts[0].layout == own.LAYOUT else found


def pair(
    path: Path,
    reading: ReadOptions,
    truth: Recording,
    input_frame: str | None = None,
    start: int | None = None,
    usual_start: int = 0,
) -> Pair:
    """The prediction in `path` beside the truth.

    Args:
        input_frame, start: as in `Pair`; by default they come from the files.
        usual_start: the start, where neither the caller nor the prediction's file gives one.
    """
    # The truth's shape settles whether a prediction has left out a single channel or a single trajectory.
    space, channel = AXES[: len(truth.grid)], "" if len(truth.channels) == 1 else "c"
    usual = [
        f"ntc{space}",
        f"nmtc{space}",
        f"nt{channel}{space}",
        *([f"t{channel}{space}"] if len(truth.rows) == 1 else []),
    ]
    opened = partial(open_dataset, path, reading.replace(periodic=False, static=("none",)), like=truth.parts[0])
    predicted = opened(usual)
    # The truth's own trajectories may be called members.
    if predicted.parts[-1].member and len(predicted.rows) == len(truth.rows):
        predicted = opened([order for order in usual if "m" not in order])
    if start is None:
        start = predicted.parts[0].input_frame if predicted.parts[0].layout == own.LAYOUT else usual_start or None
    matched = Pair(predicted, truth, _scored_channels(predicted, truth), start or 0)
    found = (len(matched.members[-1]), len(matched.channels), *predicted.grid)
    wanted = (len(truth.rows), len(truth.channels), *truth.grid)
    if found not in (wanted, (*wanted[:2], *truth.parts[0].grid)) or len(set(map(len, matched.members))) > 1:
        raise UsageError(
            f"as (trajectories, channels, *grid), {path} is {found} and {truth.path} is {wanted}; "
            "they must agree, so check --axes, in which m stands for the members of an ensemble"
        )
    if predicted.stated_dt and truth.stated_dt and not math.isclose(predicted.stated_dt, truth.stated_dt, rel_tol=1e-3):
        raise UsageError(f"frames are {predicted.stated_dt:g} apart in {path} and {truth.stated_dt:g} in {truth.path}")
    if matched.start >= frames_of(truth):
        raise UsageError(f"{truth.path} has {frames_of(truth)} frames, so frame {matched.start} cannot be the input")
    chosen = (
        choose("--input-frame", input_frame, INPUT_FRAME) if input_frame else _input_frame(matched, start is not None)
    )
    matched = replace(matched, input_frame=chosen)
    if not 1 <= matched.steps <= (room := frames_of(truth) - matched.first_target):
        raise UsageError(f"{path} has {matched.steps} steps after the input frame, and {truth.path} has {room}")
    return matched


def _scored_channels(prediction: Recording, truth: Recording) -> list[int]:
    """By name, or else in order. A prediction may repeat those of the truth's channels that turn out to be inputs."""
    names = set(truth.channels)
    # Names such as u_0 give only a place, which an input that the prediction leaves out would shift.
    telling = len(names) == len(truth.channels) and not any(re.search(r"_\d+$", name) for name in names)
    if telling and names <= set(prediction.channels) <= set(truth.stored.names):
        return [prediction.channels.index(name) for name in truth.channels]
    arrays = {array for array, role in zip(truth.stored.arrays, truth.stored.roles, strict=True) if role == "state"}
    roles = [role for array, role in zip(truth.stored.arrays, truth.roles, strict=True) if array in arrays]
    if len(prediction.channels) != len(roles):
        return list(range(len(prediction.channels)))
    return [place for place, role in enumerate(roles) if role == "state"]


def _input_frame(pair: Pair, start_is_given: bool) -> str:
    """Which files start with the input frame, if their times, lengths and first frames leave no doubt."""
    prediction, truth = pair.prediction, pair.truth
    frames, true_frames = frames_of(prediction), frames_of(truth) - pair.start
    # A data set's trajectory starts with its input. Of a bare array, that may have been cut off.
    whole = bool(pair.start) or (not truth.parts[0].bare and _start(truth) in (0, None))
    if (first := _start(prediction)) is not None and (whole or prediction.parts[0].input_frame):
        if first - pair.start not in (0, 1):
            raise _late(pair, first)
        return "truth" if first > pair.start else "both"
    if frames < true_frames - 1 and (late := _late_start(pair)):
        raise _late(pair, late)
    rows = range(min(len(truth.rows), 8))
    mask = True if (valid := pair.mask(rows)) is None else valid[:, None, None]
    predicted = np.where(mask, pair.predicted(rows, 0, min(2, frames)).mean(1, dtype=float), 0)
    true = pair.true(rows, 0, min(2, true_frames))
    # gaps[i, j] is from the prediction's frame i to the truth's frame j.
    gaps = np.array(
        [[np.linalg.norm(one - other) for other in true.swapaxes(0, 1)] for one in predicted.swapaxes(0, 1)]
    )
    if frames < true_frames - 1 and not start_is_given:
        # A model with a history leaves out frames at the front, and ends where the truth does.
        later = pair.true(rows, true_frames - frames - 1, true_frames - frames + 1).swapaxes(0, 1)
        from_input, from_target = (np.linalg.norm(predicted[:, 0] - frame) for frame in later)
        if from_target < gaps[0].min() or (from_input < gaps[0].min() and true_frames - frames > 2):
            raise _late(pair, pair.start + true_frames - frames, "seems to start")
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


def _late(pair: Pair, frame: float, verb: str = "starts") -> UsageError:
    return UsageError(
        f"{pair.prediction.path} {verb} at frame {frame:g} of the truth, and scoring starts at {pair.start + 1}; "
        "--start names the frame that it was predicted from"
    )


def _late_start(pair: Pair) -> float | None:
    """The frame at which its times start, if that is late counted from zero and from the truth's first time alike."""
    times, true_times, dt = pair.prediction.parts[0].times, pair.truth.parts[0].times, pair.truth.stated_dt
    if times is None or true_times is None or not dt:
        return None
    starts = [round(float(times.flat[0] - origin) / dt, 2) for origin in (true_times.flat[0], 0)]
    return None if {0, 1, pair.start, pair.start + 1} & set(starts) else next((s for s in starts if s > 0), None)


def _start(recording: Recording) -> float | None:
    """In the project's own format, the number of the first frame."""
    part = recording.parts[0]
    if part.layout != own.LAYOUT or part.times is None:
        return None
    return round(float(part.times[0]) / (recording.stated_dt or 1), 4)
